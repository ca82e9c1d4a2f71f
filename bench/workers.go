package main

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/replay"
	"brokerfit/internal/core/units"
	"brokerfit/internal/kafka/clientconfig"
	"brokerfit/internal/loadtest/generator"
)

// The settings that all contenders share.
const (
	batchBytes       = 256 << 10
	fetchBytes       = 1 << 20
	producerSettings = "acks=all\nbatch.size=262144\nlinger.ms=5"
	// A consumer waits for a full fetch, so that the fast ones are not charged for small fetches.
	consumerSettings = "fetch.min.bytes=1048576\nauto.offset.reset=earliest\ncheck.crcs=true"
	// longestSec ends a worker whose parent has gone.
	longestSec = 120
)

// job is the work of a process that prints, each second, how many records it has done.
type job struct {
	Contender      contender
	Address, Topic string
	Consuming      bool
	RecordSize     int
	// Keys is the number of distinct keys, or 0 for none.
	Keys int
	// RecordsPerSec is 0 for flat out.
	RecordsPerSec float64
	Settings      string
}

// work is the main function of a process that job.command has started.
func work(ctx context.Context, text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, longestSec*time.Second)
	defer cancel()
	if j.Contender == batchEngine || j.Contender == recordEngine {
		return j.engine(ctx)
	}
	var done atomic.Int64
	go func() {
		for range time.Tick(time.Second) {
			fmt.Println(done.Load())
		}
	}()
	switch {
	case j.Contender == floor:
		return j.floor(ctx, &done)
	case j.Consuming:
		return j.consumeLoop(ctx, &done)
	}
	return j.produceLoop(ctx, &done)
}

// engine is what "brokerfit run" does, with producers or consumers alone.
func (j job) engine(ctx context.Context) error {
	debug.SetGCPercent(50)
	settings, err := clientconfig.ParseProperties("bench", 1, j.Settings)
	if err != nil {
		return err
	}
	plan, err := j.plan(settings)
	if err != nil {
		return err
	}
	clients, err := generator.Start(ctx, plan, generator.Local())
	if err != nil {
		return err
	}
	var bytes int64
	offer := generator.Offer{RecordsPerSec: j.RecordsPerSec, DurationSec: longestSec}
	_, err = clients.Run(ctx, offer, func(p generator.Progress) bool {
		bytes += p.AckedBytes + p.ConsumedBytes
		fmt.Println(bytes / int64(j.RecordSize))
		return false
	})
	return err
}

func (j job) plan(settings clientconfig.Settings) (plan generator.Plan, err error) {
	plan = generator.Plan{
		Engine:     generator.Batch,
		Connection: clientconfig.Connection{Seeds: []string{j.Address}},
		Topics:     []generator.Topic{{Name: j.Topic, Partitions: topicPartitions}},
		Leaders:    []int32{1},
	}
	if j.Contender == recordEngine {
		plan.Engine = generator.Record
	}
	flow := generator.Flow{Share: 1, Producers: 1}
	if j.Consuming {
		flow.Producers = 0
		plan.Readers = 1
		plan.Topics[0].Readers = 1
		plan.Groups = []generator.Group{{Name: j.Topic, Members: 1, Role: generator.AtTip, Topics: []int{0}}}
	}
	if plan.Consumer, err = clientconfig.NewConsumer(settings); err != nil {
		return plan, err
	}
	if flow.Producer, err = clientconfig.NewProducer(settings); err != nil {
		return plan, err
	}
	records := spec.Producers{RecordSize: spec.RecordSize{Mean: units.Bytes(j.RecordSize)}, Keys: j.Keys}
	flow.Payload, err = generator.NewPayload(records, flow.Producer, 0)
	plan.Flows = []generator.Flow{flow}
	return plan, err
}

func letters(n int) []byte {
	value := make([]byte, n)
	for i := range value {
		value[i] = byte('A' + rand.IntN(26))
	}
	return value
}

// produceLoop is franz-go at its cheapest: one value, reused records, no clock and no histogram.
func (j job) produceLoop(ctx context.Context, done *atomic.Int64) error {
	buffered := min(100_000, 32<<20/j.RecordSize)
	client, err := kgo.NewClient(
		kgo.SeedBrokers(j.Address),
		kgo.DefaultProduceTopic(j.Topic),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.ProducerLinger(5*time.Millisecond),
		kgo.MaxBufferedRecords(buffered),
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(batchBytes, false, j.Keys > 0, nil)),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	value := letters(j.RecordSize)
	records := sync.Pool{New: func() any { return &kgo.Record{Value: value} }}
	promise := func(r *kgo.Record, err error) {
		records.Put(r)
		if err == nil {
			done.Add(1)
		}
	}
	keys := make([][]byte, max(j.Keys, 1000))
	for i := range j.Keys {
		keys[i] = letters(replay.KeyBytes)
	}
	for ctx.Err() == nil {
		for _, key := range keys {
			r, _ := records.Get().(*kgo.Record)
			r.Key = key
			client.Produce(ctx, r, promise)
		}
	}
	return nil
}

func (j job) consumeLoop(ctx context.Context, done *atomic.Int64) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(j.Address),
		kgo.ConsumeTopics(j.Topic),
		kgo.ConsumerGroup(j.Topic),
		kgo.FetchMinBytes(fetchBytes),
		kgo.FetchMaxWait(500*time.Millisecond),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	// With next to nothing live, the default would collect after every fetch.
	debug.SetGCPercent(400)
	for ctx.Err() == nil {
		done.Add(int64(client.PollFetches(ctx).NumRecords()))
	}
	return nil
}

// floor checksums a batch's bytes and writes them to a socket that another process empties.
func (j job) floor(ctx context.Context, done *atomic.Int64) error {
	// framing is what a batch adds to each record's value, in bytes.
	const framing = 10
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", j.Address)
	if err != nil {
		return err
	}
	batch := letters(batchBytes)
	table := crc32.MakeTable(crc32.Castagnoli)
	for ctx.Err() == nil {
		batch[0] = byte(crc32.Checksum(batch, table))
		if _, err := conn.Write(batch); err != nil {
			return err
		}
		done.Add(int64(batchBytes / (j.RecordSize + framing)))
	}
	return nil
}
