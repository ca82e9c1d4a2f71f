package generator

import (
	"bytes"
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/units"
	"brokerfit/internal/kafka/clientconfig"
	"brokerfit/internal/loadtest/result"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantBetween[T cmp.Ordered](t testing.TB, what string, got, low, high T) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

// wantNear allows got to be off by a share of want.
func wantNear(t testing.TB, what string, got, want, share float64) {
	t.Helper()
	wantBetween(t, what, got, want*(1-share), want*(1+share))
}

func neverStop(Progress) bool { return false }

func producerWith(t testing.TB, properties string) clientconfig.Producer {
	t.Helper()
	settings, _ := clientconfig.ParseProperties("test", 1, properties)
	p, err := clientconfig.NewProducer(settings)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheCompressionRatioHoldsForWholeBatchesOfAnySize(t *testing.T) {
	for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
		for _, size := range []units.Bytes{200, 8192} {
			for _, target := range []float64{1, 3} {
				name := fmt.Sprintf("%s, %s records", codec, size)
				producer := producerWith(t, "batch.size=65536\ncompression.type="+codec)
				producers := spec.Producers{RecordSize: spec.RecordSize{Mean: size}, Payload: spec.Payload{CompressionRatio: target}}
				p, err := NewPayload(producers, producer, 0)
				if err != nil {
					t.Fatal(err)
				}
				p.fillPool(largestPool)
				compressor, _ := kgo.DefaultCompressor(producer.Codec)
				raw, wire, _ := p.encode(compressor, units.MiB)
				wantNear(t, name+": ratio", float64(raw)/float64(wire), target, 0.06)
				if len(p.Warnings) > 0 {
					t.Errorf("%s: got warnings %q, want none", name, p.Warnings)
				}
			}
		}
	}
}

func TestSmallRecordsKeepTheirRatioWhenTheirTimestampsDiffer(t *testing.T) {
	const records, gapMs, target = 35, 2, 1.5
	producer := producerWith(t, "batch.size=2500\ncompression.type=zstd")
	producers := spec.Producers{RecordSize: spec.RecordSize{Mean: 100}, Payload: spec.Payload{CompressionRatio: target}}
	p, err := NewPayload(producers, producer, gapMs*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	p.fillPool(largestPool)
	var batch []byte
	for n := range int64(records) {
		batch = appendRecord(batch, kmsg.Record{TimestampDelta64: n * gapMs, OffsetDelta: int32(n), Value: p.value(n)})
	}
	compressor, _ := kgo.DefaultCompressor(producer.Codec)
	compressed, _ := compressor.Compress(new(bytes.Buffer), batch)
	wantNear(t, "ratio", float64(len(batch))/float64(len(compressed)), target, 0.015)
}

// fakePlan is a small load on an in-process fake of Kafka.
func fakePlan(t *testing.T, properties string, opts ...kfake.Opt) (Plan, *kfake.Cluster) {
	t.Helper()
	fake, err := kfake.NewCluster(append(opts, kfake.NumBrokers(2), kfake.SeedTopics(4, "a", "b"))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	plan := Plan{
		Engine:     Batch,
		Connection: clientconfig.Connection{Seeds: fake.ListenAddrs()},
		Topics:     []Topic{{Name: "a", Partitions: 4, Readers: 2}, {Name: "b", Partitions: 4, Readers: 2}},
		Flows:      []Flow{flowOf(t, 3, properties, spec.Producers{RecordSize: spec.RecordSize{Mean: 100}})},
		Readers:    2,
		Groups: []Group{
			{Name: "g1", Members: 1, Role: AtTip, Topics: []int{0, 1}},
			{Name: "g2", Members: 1, Role: AtTip, Reader: 1, Topics: []int{0, 1}},
		},
	}
	plan.Consumer, _ = clientconfig.NewConsumer(nil)
	return plan, fake
}

func flowOf(t testing.TB, producers int, properties string, records spec.Producers) Flow {
	t.Helper()
	f := Flow{Share: 1, Producers: producers, Producer: producerWith(t, properties)}
	var err error
	if f.Payload, err = NewPayload(records, f.Producer, 0); err != nil {
		t.Fatal(err)
	}
	return f
}

// setReaders leaves a plan with so many readers at the tip.
func (p *Plan) setReaders(readers int) {
	p.Readers = readers
	for i := range p.Topics {
		p.Topics[i].Readers = readers
	}
}

func offer(t *testing.T, plan Plan, o Offer) *result.Timeline {
	t.Helper()
	g, err := Start(t.Context(), plan, Local())
	if err != nil {
		t.Fatal(err)
	}
	timeline, err := g.Run(t.Context(), o, neverStop)
	if err != nil {
		t.Fatal(err)
	}
	return timeline
}

func TestEveryDueRecordIsAckedAndReadByEachGroup(t *testing.T) {
	for _, engine := range []Engine{Batch, Record} {
		t.Run(fmt.Sprint(engine), func(t *testing.T) {
			plan, _ := fakePlan(t, "")
			plan.Engine = engine
			timeline := offer(t, plan, Offer{RecordsPerSec: 1001, WarmupSec: 1, DurationSec: 1})
			span := result.Sum(timeline.Span())
			wantEqual(t, "records in the span", span.Records, result.Records{Due: 1001, Acked: 1001})
			all := result.Sum(timeline.Seconds)
			wantEqual(t, "records sent", all.Sent, 2002)
			wantEqual(t, "records timed end to end", all.EndToEnd.Count(), 2*2002)
			wantEqual(t, "bytes read", all.ConsumedBytes, 2*2002*100)
		})
	}
}

func TestWaitingRecordsAreTimedFromWhenTheyWereDue(t *testing.T) {
	plan := &Plan{Topics: []Topic{{Readers: 1}}, Flows: []Flow{{Producers: 1}}, Readers: 1}
	r := newRecorder(plan, Offer{})
	r.ended(ending{outcome: acked, due: 0, sent: 900 * time.Millisecond, at: time.Second, records: 1})
	r.ended(ending{outcome: unsent, due: 0, at: 5 * time.Second, records: 2})
	r.ended(ending{outcome: failed, due: 0, at: time.Millisecond, records: 7})
	all := newTally(&result.Timeline{Workers: make([]result.Worker, 1)}, plan)
	all.add(0, r.Report)
	all.end(5 * time.Second)
	all.Seconds[0].Shrink()
	s := all.Seconds[0]
	wantNear(t, "fastest produce latency", s.Produce.PercentileMs(1), 1000, 0.01)
	wantNear(t, "median produce latency", s.Produce.PercentileMs(50), 5000, 0.01)
	wantNear(t, "latency from send", s.FromSend.PercentileMs(100), 100, 0.01)
	wantNear(t, "end-to-end latency of unread records", s.EndToEnd.PercentileMs(50), 4000, 0.01)
	wantEqual(t, "records due", s.Records.Due, 10)
}

func TestAnAuditCountsDuplicatesAndReorderingInLittleMemory(t *testing.T) {
	a := audit{read: make([]numberSet, 2), latest: map[stream]uint64{}}
	for _, r := range []struct {
		producer  int
		partition int32
		number    int64
	}{
		{0, 0, 0},
		{0, 0, 2},
		{0, 1, 1}, // lower, but in another partition
		{1, 0, 0},
		{0, 0, 2}, // duplicated
		{0, 0, 5},
		{0, 0, 3}, // reordered
	} {
		a.see(&kgo.Record{Headers: identity(r.producer, r.number), Partition: r.partition})
	}
	a.see(&kgo.Record{}) // another client's
	wantEqual(t, "findings", a.Verification, result.Verification{Read: 7, Duplicated: 1, Reordered: 1})

	var set numberSet
	for n := range int64(8 << 20) {
		set.add(n, 1)
	}
	wantBetween(t, "bytes for 8 million numbers in a row", set.bitmap.GetSizeInBytes(), 0, 10_000)
}
