package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"brokerfit/internal/config/snapshot"
)

func observedTopic(t testing.TB, s snapshot.Snapshot, name string) *snapshot.Topic {
	t.Helper()
	i := slices.IndexFunc(s.Topics, func(topic snapshot.Topic) bool { return topic.Name == name })
	if i < 0 || s.Topics[i].ReadFactor == nil {
		t.Fatalf("topic %s or its read factor is missing; not seen: %q", name, s.NotSeen)
	}
	return &s.Topics[i]
}

// wantRatesOfWitness returns a table of the two, in Markdown.
func wantRatesOfWitness(t testing.TB, s snapshot.Snapshot, witness meters) string {
	t.Helper()
	var table strings.Builder
	table.WriteString("| Topic | Ingress, kB/s | Exporter | Error | Read factor | Exporter |\n")
	for _, loaded := range mixedLoad {
		topic := observedTopic(t, s, loaded.name)
		ingress, _ := topic.Ingress()
		in := witness.ofTopic("BytesIn", topic.Name)
		readFactor := witness.ofTopic("BytesOut", topic.Name) / in
		wantNear(t, topic.Name+": ingress", ingress, in, 0.05)
		wantNear(t, topic.Name+": read factor", *topic.ReadFactor, readFactor, 0.05)
		fmt.Fprintf(&table, "| `%s` | %.1f | %.1f | %+.1f%% | %.2f | %.2f |\n",
			topic.Name, ingress/1e3, in/1e3, (ingress/in-1)*100, *topic.ReadFactor, readFactor)
	}
	return table.String()
}

func TestObserveAgreesWithTheBrokersOwnMeters(t *testing.T) {
	l := newUser(t).loadedLab()
	s, witness := l.observe()
	t.Log("\n" + wantRatesOfWitness(t, s, witness))
	wantEqual(t, "not seen", strings.Join(s.NotSeen, "\n"), "")
	for _, loaded := range mixedLoad {
		topic := observedTopic(t, s, loaded.name)
		wantEqual(t, topic.Name+": codec", topic.Compression, loaded.codec)
		wantNear(t, topic.Name+": record bytes", topic.RecordBytes, float64(loaded.recordBytes), 0.01)
		wantEqual(t, topic.Name+": basis of the read factor", s.EvidenceOf(snapshot.ReadFactor, topic).Basis, snapshot.Observed)
	}
	for _, name := range []string{"accounts", "logs"} {
		wantText(t, name+": source of ingress", s.EvidenceOf(snapshot.Ingress, observedTopic(t, s, name)).Source, "shrank")
	}
	wantNear(t, "the hot partition's share", hotShare(observedTopic(t, s, "clicks")), 0.6+0.4/6, 0.1)
	wantEqual(t, "cleanup.policy of an internal topic", observedTopic(t, s, "__consumer_offsets").Config["cleanup.policy"], "compact")
	wantEqual(t, "groups", len(s.Groups), 2)
	for _, g := range s.Groups {
		wantEqual(t, g.Name+": members", g.Members, 1)
		for _, r := range g.Topics {
			wantAtMost(t, g.Name+": seconds behind in "+r.Topic, *r.LagSec, 8)
		}
	}
	dir := s.Brokers[0].LogDirs[0]
	wantAbove(t, "bytes of logs", dir.LogBytes, 1e6)
	wantAbove(t, "the filesystem's bytes in use", dir.FilesystemBytes-dir.FreeBytes, 2*dir.LogBytes)

	stopped := l.Brokers[3]
	l.stop(stopped.ID, stopped.PID)
	summary := l.start("observe", on(l.State), "--window=2s", "--out=cluster.json").exits(0).stdout.String()
	t.Log("\n" + summary)
	wantText(t, "summary", summary, "4 brokers (1 down) in 2 racks", "- the log directories of broker 4: it is down")
}

// BenchmarkObserveManyPartitions has one real broker with 1,000 topics of ten partitions,
// a record in each partition, and 100 groups that have each committed in ten topics.
func BenchmarkObserveManyPartitions(b *testing.B) {
	const topics, partitions, groups = 1000, 10, 100
	u := newUser(b)
	l := u.ownLab("--brokers=1", "--heap=1GiB", "--config=log.index.size.max.bytes=4096",
		"--config=log.retention.check.interval.ms=300000")
	client := u.client(l, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	admin := kadm.NewClient(client)
	for group := range groups {
		var names []string
		var batch []*kgo.Record
		var offsets kadm.Offsets
		for i := range topics / groups {
			name := fmt.Sprintf("topic-%d-%d", group, i)
			names = append(names, name)
			for partition := range int32(partitions) {
				batch = append(batch, &kgo.Record{Topic: name, Partition: partition, Value: make([]byte, 1000)})
				offsets.AddOffset(name, partition, 0, -1)
			}
		}
		if _, err := admin.CreateTopics(b.Context(), partitions, 1, nil, names...); err != nil {
			b.Fatal(err)
		}
		if err := client.ProduceSync(b.Context(), batch...).FirstErr(); err != nil {
			b.Fatal(err)
		}
		if err := admin.CommitAllOffsets(b.Context(), fmt.Sprint("group-", group), offsets); err != nil {
			b.Fatal(err)
		}
	}
	began := time.Now()
	observing := u.start("observe", on(l), "--out=cluster.json", "--json").exits(0)
	beyond := time.Since(began).Seconds() - 30
	b.ReportMetric(beyond, "s-beyond-the-window")
	b.ReportMetric(observing.peakMBOnLinux(), "MB-peak-on-Linux")
	s := decode[snapshot.Snapshot](observing)
	b.Logf("not seen: %q", s.NotSeen)
	wantAtMost(b, "seconds beyond the window", beyond, 10)
	wantEqual(b, "topics, with __consumer_offsets", len(s.Topics), topics+1)
	wantEqual(b, "groups", len(s.Groups), groups)
}
