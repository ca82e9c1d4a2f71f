package generator

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/replay"
	"brokerfit/internal/core/units"
	"brokerfit/internal/core/workload"
	"brokerfit/internal/kafka/clientconfig"
)

const (
	keyBytes = replay.KeyBytes
	// recordFraming is the most that a record takes in a batch besides its key and value.
	recordFraming = 21
)

// Payload is the keys and values that producers send. Records point into it; nothing is copied.
type Payload struct {
	values
	content  content
	keys     []byte
	fillOnce sync.Once
	// recordGap is the time between the records of a batch. Timestamps that differ take a few bytes each, even compressed.
	recordGap time.Duration

	// MeanSize and MaxSize are those of the values.
	MeanSize float64
	MaxSize  int
	// Ratio is how much a full batch shrinks under the producer's codec.
	Ratio float64
	// WirePerByte estimates wire bytes for each byte of values, in full batches.
	WirePerByte float64
	Warnings    []string
}

func seeded() *rand.ChaCha8 { return rand.NewChaCha8([32]byte{}) }

// alphabets has the bytes that each kind of content is made of. Any other kind uses all bytes.
var alphabets = map[spec.Content]string{
	spec.ContentLetters: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
	spec.ContentHex:     "0123456789abcdef",
}

// NewPayload builds the same records for the same settings, every time.
// The time between the records of a batch is 0 where the rate is not known.
func NewPayload(s spec.Producers, producer clientconfig.Producer, recordGap time.Duration) (*Payload, error) {
	p := &Payload{
		keys:      makeKeys(s.Keys),
		recordGap: recordGap,
		content:   content{RandomShare: 1, Alphabet: alphabets[s.Payload.Content], Distinct: s.Payload.Distinct},
	}
	if s.Payload.File == "" {
		p.mix = s.RecordSize.Sizes()
	} else if err := p.readSamples(s.Payload); err != nil {
		return nil, err
	}
	p.layOut()
	p.MeanSize, p.MaxSize = p.meanAndMaxSize()
	compressor, err := kgo.DefaultCompressor(producer.Codec)
	if err != nil {
		return nil, err
	}
	target := s.Payload.CompressionRatio
	switch {
	case s.Payload.RandomShare != nil:
		p.content.RandomShare = float64(*s.Payload.RandomShare)
	case target > 1 && compressor == nil:
		p.content.RandomShare = 1 / target
		p.warn("the payload has a compression_ratio, but the producers' compression.type is none")
	case target > 1:
		p.tuneRandomShare(target, compressor, producer.BatchSize)
	}
	p.measure(compressor, producer.BatchSize)
	if compressor == nil {
		return p, nil
	}
	if target > 1 && math.Abs(p.Ratio/target-1) > 0.05 {
		p.warn(fmt.Sprintf("%s reaches a compression ratio of %s on records of this size, not %s",
			producer.Compression, units.Number(p.Ratio), units.Number(target)))
	}
	sampleBytes := p.MeanSize * float64(len(p.samples))
	rawBatchBytes := float64(producer.BatchSize) * p.Ratio
	if len(p.samples) > 0 && sampleBytes < rawBatchBytes {
		p.warn("the sample file is smaller than a batch, so samples repeat and compress better than real data; " +
			"give more samples")
	}
	return p, nil
}

func (p *Payload) warn(warning string) { p.Warnings = append(p.Warnings, warning) }

// fillPool makes the full pool of values, which a plan that is only checked never needs.
func (p *Payload) fillPool(size int) {
	p.fillOnce.Do(func() { p.fill(size, p.content) })
}

func makeKeys(n int) []byte {
	random := make([]byte, n*keyBytes)
	_, _ = seeded().Read(random)
	return base64.RawURLEncoding.AppendEncode(nil, random)[:n*keyBytes]
}

// tuneRandomShare finds by bisection the share of random bytes at which the real codec gives the target ratio.
func (p *Payload) tuneRandomShare(target float64, compressor kgo.Compressor, batchSize int) {
	low, high := 0.0, 1/target
	size := min(int(float64(batchSize)*target), units.MiB)
	for range 12 {
		p.content.RandomShare = (low + high) / 2
		p.fill(size, p.content)
		raw, wire, _ := p.encode(compressor, size)
		if float64(raw)/float64(wire) > target {
			low = p.content.RandomShare
		} else {
			high = p.content.RandomShare
		}
	}
	p.content.RandomShare = (low + high) / 2
}

// measure encodes a batch twice: how many records fit depends on the ratio.
func (p *Payload) measure(compressor kgo.Compressor, batchSize int) {
	p.Ratio = 1
	for range 2 {
		size := min(int(float64(batchSize)*p.Ratio), 4*units.MiB)
		p.fill(size, p.content)
		raw, wire, values := p.encode(compressor, size)
		p.Ratio = float64(raw) / float64(wire)
		p.WirePerByte = float64(wire+clientconfig.BatchHeaderBytes) / float64(values)
	}
}

// encode lays records out as in a batch of about the given size.
func (p *Payload) encode(compressor kgo.Compressor, size int) (raw, wire, values int) {
	var batch []byte
	for n := int64(0); n == 0 || len(batch)+int(p.MeanSize) < size; n++ {
		afterMs := (time.Duration(n) * p.recordGap).Milliseconds()
		batch = appendRecord(batch, kmsg.Record{TimestampDelta64: afterMs, OffsetDelta: int32(n), Key: p.key(n), Value: p.value(n)})
		values += len(p.value(n))
	}
	wire = len(batch)
	if compressor != nil {
		compressed, _ := compressor.Compress(new(bytes.Buffer), batch)
		wire = min(wire, len(compressed))
	}
	return len(batch), wire, values
}

// appendRecord supplies the length, which kmsg leaves to its caller.
func appendRecord(batch []byte, r kmsg.Record) []byte {
	sized := func(n int) int { return kbin.VarintLen(int32(n)) + n }
	const attributes = 1
	length := attributes + kbin.VarlongLen(r.TimestampDelta64) + kbin.VarintLen(r.OffsetDelta)
	length += sized(len(r.Key)) + sized(len(r.Value))
	length += kbin.VarintLen(int32(len(r.Headers)))
	for _, h := range r.Headers {
		length += sized(len(h.Key)) + sized(len(h.Value))
	}
	r.Length = int32(length)
	return r.AppendTo(batch)
}

// HasKeys reports whether the records have keys.
func (p *Payload) HasKeys() bool { return len(p.keys) > 0 }

func (p *Payload) keyCount() int64 { return int64(len(p.keys) / keyBytes) }

func (p *Payload) key(n int64) []byte {
	if len(p.keys) == 0 {
		return nil
	}
	at := n * keyBytes % int64(len(p.keys))
	return p.keys[at : at+keyBytes]
}

func (p *Payload) largestBatchOfOne() int {
	return clientconfig.BatchHeaderBytes + recordFraming + len(p.key(0)) + p.MaxSize
}

// sentPayload is what a worker needs to make the same records.
type sentPayload struct {
	Samples            [][]byte
	Sizes              []int64
	Shares             []float64
	Content            content
	Keys               int64
	Ratio, WirePerByte float64
}

// MarshalJSON leaves out what can be made again.
func (p *Payload) MarshalJSON() ([]byte, error) {
	sent := sentPayload{Samples: p.samples, Content: p.content, Keys: p.keyCount(), Ratio: p.Ratio, WirePerByte: p.WirePerByte}
	for _, part := range p.mix {
		sent.Sizes = append(sent.Sizes, int64(part.Size))
		sent.Shares = append(sent.Shares, part.Share)
	}
	return json.Marshal(sent)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Payload) UnmarshalJSON(data []byte) error {
	var s sentPayload
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*p = Payload{
		values:      values{samples: s.Samples},
		content:     s.Content,
		keys:        makeKeys(int(s.Keys)),
		Ratio:       s.Ratio,
		WirePerByte: s.WirePerByte,
	}
	for i, size := range s.Sizes {
		p.mix = append(p.mix, workload.SizeShare{Size: units.Bytes(size), Share: s.Shares[i]})
	}
	p.layOut()
	p.MeanSize, p.MaxSize = p.meanAndMaxSize()
	return nil
}
