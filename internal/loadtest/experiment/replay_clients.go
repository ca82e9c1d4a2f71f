package experiment

import (
	"fmt"
	"math"
	"time"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/model"
	"brokerfit/internal/core/replay"
	"brokerfit/internal/core/units"
	"brokerfit/internal/kafka/clientconfig"
	"brokerfit/internal/loadtest/generator"
)

// These choose the clients of a topic that does not give its own. All are assumed.
const (
	// One producer, or one member of a group, gets up to this rate at 1x.
	rateOfAProducer = 20 * units.MB
	rateOfAConsumer = 50 * units.MB
	// Producers linger for as long as the topic's batch takes to fill, within these bounds.
	shortestLinger = 5 * time.Millisecond
	longestLinger  = 100 * time.Millisecond
	// usualLinger is for a topic whose batch is not known either.
	usualLinger = 20 * time.Millisecond
)

// makeFlows gives each topic producers of its own.
func (r *replayer) makeFlows() error {
	r.clients.Flows = nil
	var allRecords float64
	for i, producers := range r.producerCounts() {
		t := &r.mix.Topics[i]
		f := generator.Flow{Producers: producers, Shape: r.shapeOf(r.Shape.Steps)}
		if r.Shape.Day {
			f.Shape = r.shapeOf(t.Daily)
		}
		var err error
		f.Producer, err = r.newProducer(r.settingsOf(t, producers))
		if err != nil {
			return err
		}
		f.Payload, err = r.newPayload(r.recordsOf(t), f.Producer, recordGapOf(t, producers))
		if err != nil {
			return err
		}
		for _, warning := range f.Payload.Warnings {
			r.remarks.add(t.Name, "%s", warning)
		}
		f.Share = t.Ingress / f.Payload.MeanSize
		allRecords += f.Share
		r.clients.Flows = append(r.clients.Flows, f)
	}
	for i := range r.clients.Flows {
		r.clients.Flows[i].Share /= allRecords
	}
	return nil
}

func (r *replayer) producerCounts() (counts []int) {
	for i := range r.mix.Topics {
		t := &r.mix.Topics[i]
		forTheRate := int(math.Ceil(t.Ingress / rateOfAProducer))
		forTheWorkers := int(math.Round(t.Ingress / r.ingress * float64(r.clients.Workers)))
		switch {
		case t.Producers > 0:
			counts = append(counts, r.scaledClients(t.Producers))
		case r.Given("producers.count"):
			counts = append(counts, r.Producers.Count)
		default:
			counts = append(counts, max(1, forTheRate, forTheWorkers))
		}
	}
	r.cutToLimit(counts, spec.MaxProducers, "producers")
	return counts
}

// scaledClients gives each client of a scaled lab the rate that it has at full size, and so the same batches.
func (r *replayer) scaledClients(count int) int {
	if l := r.Cluster.Lab; l != nil && l.Scale < 1 {
		return max(1, int(math.Round(float64(count)*l.Scale)))
	}
	return count
}

// cutToLimit lowers all counts in proportion, but none below 1.
func (r *replayer) cutToLimit(counts []int, perWorker int, clients string) {
	limit := perWorker * max(1, r.clients.Workers)
	asked := 0
	for _, count := range counts {
		asked += count
	}
	if asked <= limit {
		return
	}
	kept := 0
	for i, count := range counts {
		counts[i] = max(1, count*limit/asked)
		kept += counts[i]
	}
	r.mix.Notes = append(r.mix.Notes, fmt.Sprintf("%s %s stand in for %s, so their requests are fewer, and cost less CPU",
		units.Count(int64(kept)), clients, units.Count(int64(asked))))
}

// settingsOf are those that a topic's keys stand for.
func (r *replayer) settingsOf(t *replay.Topic, producers int) clientconfig.Settings {
	const javasRequestBytes, framingBytes = 1 << 20, 1024
	settings := clientconfig.Settings{}
	set := func(key string, value any) {
		settings[key] = clientconfig.Setting{Value: fmt.Sprint(value), Errorf: func(format string, args ...any) error {
			return r.Errorf(r.SourceKey(), "topic %s: %s: %s", t.Name, key, fmt.Sprintf(format, args...))
		}}
	}
	set("compression.type", t.Compression)
	// The partitions keep their shares, even where Java's producer would spare a slow broker.
	set("partitioner.adaptive.partitioning.enable", false)
	set("linger.ms", lingerOf(t, producers).Milliseconds())
	largest := t.RecordSize
	for _, part := range t.RecordMix {
		largest = max(largest, part.Size)
	}
	if !t.BatchSizeAssumed {
		set("batch.size", int64(t.BatchSize))
		largest = max(largest, t.BatchSize)
	}
	if largest+framingBytes > javasRequestBytes {
		set("max.request.size", int64(largest+framingBytes))
	}
	return settings
}

func lingerOf(t *replay.Topic, producers int) time.Duration {
	switch {
	case t.Producers > 0:
		return t.Linger.Std()
	case t.BatchSizeAssumed:
		return usualLinger
	}
	fillSec := float64(t.BatchSize) * openBatchesOf(t, producers) / (t.Ingress * model.WirePerByte(t.Workload))
	return max(shortestLinger, time.Duration(min(fillSec, longestLinger.Seconds())*float64(time.Second)))
}

// openBatchesOf is how many batches a topic's records are spread over at any moment.
func openBatchesOf(t *replay.Topic, producers int) float64 {
	if isKeyed(t) {
		return float64(producers * t.Partitions)
	}
	return float64(producers)
}

// recordGapOf is the time between the records of one batch, at the topic's own rate.
func recordGapOf(t *replay.Topic, producers int) time.Duration {
	gapSec := float64(t.RecordSize) * openBatchesOf(t, producers) / t.Ingress
	return time.Duration(min(gapSec, lingerOf(t, producers).Seconds()) * float64(time.Second))
}

// recordsOf describes a topic's keys and values. The experiment's own payload keys lie over the topic's ratio.
func (r *replayer) recordsOf(t *replay.Topic) spec.Producers {
	const leastKeys, keysPerPartition, mostKeys, highestRatio = 1000, 32, 1_000_000, 100
	records := spec.Producers{RecordSize: spec.RecordSize{Mean: t.RecordSize, Mix: t.RecordMix}, Payload: r.Producers.Payload}
	if p := &records.Payload; p.File == "" && p.RandomShare == nil && p.CompressionRatio == 0 {
		p.CompressionRatio = min(t.CompressionRatio, highestRatio)
	}
	keys := float64(max(leastKeys, r.Producers.Keys))
	if t.IsCompacted() {
		keys = t.Ingress / float64(t.RecordSize) * r.compactionSec()
	}
	if isKeyed(t) {
		records.Keys = int(min(max(keys, float64(keysPerPartition*t.Partitions)), mostKeys))
	}
	return records
}

// makeGroups gives a topic that says how many consumers it has groups of its own.
// The other topics share theirs: the first reader of each is one group, the second another, and so on.
func (r *replayer) makeGroups() {
	type sharedGroup struct {
		role   generator.Role
		reader int
	}
	var groups []generator.Group
	indexOf := map[sharedGroup]int{}
	r.clients.Readers = 0
	add := func(topic int, role generator.Role, reader int) {
		group := generator.Group{Role: role, Reader: reader, Topics: []int{topic}}
		index, exists := indexOf[sharedGroup{role, reader}]
		switch t := &r.mix.Topics[topic]; {
		case t.Consumers > 0:
			group.Members = min(r.scaledClients(t.Consumers), t.Partitions)
			groups = append(groups, group)
		case exists:
			groups[index].Topics = append(groups[index].Topics, topic)
		default:
			indexOf[sharedGroup{role, reader}] = len(groups)
			groups = append(groups, group)
		}
	}
	for i, t := range r.clients.Topics {
		r.clients.Readers = max(r.clients.Readers, t.Readers)
		for reader := range t.Readers {
			add(i, generator.AtTip, reader)
		}
		for reader := range t.Paced {
			add(i, generator.Paced, reader)
		}
	}
	groups = append(groups, r.groupsOverAll(generator.Late, r.LateGroups(), 0)...)
	members := make([]int, len(groups))
	for i, g := range groups {
		members[i] = g.Members
		if g.Members == 0 {
			members[i] = r.membersOfSharedGroup(g.Topics)
		}
	}
	r.cutToLimit(members, spec.MaxConsumers, "consumers")
	for i := range groups {
		groups[i].Members = members[i]
	}
	r.clients.Groups = groups
}

func (r *replayer) membersOfSharedGroup(topics []int) int {
	if r.Given("consumers.size") {
		return max(1, r.Consumers.Size)
	}
	var ingress float64
	var mostPartitions int
	for _, i := range topics {
		ingress += r.mix.Topics[i].Ingress
		mostPartitions = max(mostPartitions, r.mix.Topics[i].Partitions)
	}
	return min(max(int(math.Ceil(ingress/rateOfAConsumer)), r.clients.Workers), mostPartitions)
}
