package experiment

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/config/yamldoc"
	"brokerfit/internal/core/model"
	"brokerfit/internal/core/replay"
	"brokerfit/internal/core/units"
	"brokerfit/internal/kafka/clientconfig"
	"brokerfit/internal/loadtest/generator"
	"brokerfit/internal/loadtest/result"
)

// workload is a cell with its topics, client settings and payloads worked out.
type workload struct {
	*spec.Cell
	topics []plannedTopic
	// clients lacks the names of a trial's topics and groups, and a lab's addresses.
	clients generator.Plan
	// mix and replayed are nil unless the cell is a replay.
	mix          *replay.Mix
	replayed     *result.Replay
	engineReason string
	// versionLack says why the batch engine cannot talk to the cluster, if that is known.
	versionLack error
	warnings    []string
}

// prepare checks all that can be checked before anything is started or contacted.
func prepare(cell *spec.Cell, workers int) (*workload, error) {
	w := &workload{Cell: cell, clients: generator.Plan{
		Poisson: cell.Arrivals == spec.Poisson,
		Sync:    cell.Producers.Mode == spec.SendSync,
		Verify:  cell.Verify,
		Workers: workers,
	}}
	clients := &w.clients
	if t := cell.Producers.Transactions; t != nil {
		clients.Transactions = &generator.Transactions{Duration: t.Duration.Std(), Records: t.Records}
	}
	if _, err := clientconfig.ParseBootstrap(cell.Cluster.Bootstrap); err != nil {
		return nil, cell.Errorf("cluster.bootstrap", "%v", err)
	}
	if err := cell.CheckWorkers(max(1, workers)); err != nil {
		return nil, err
	}
	err := w.connect()
	if err != nil {
		return nil, err
	}
	if cell.Replay == nil {
		if err := w.makeOneFlow(); err != nil {
			return nil, err
		}
	}
	consumerSettings := clients.Connection.Settings.With(w.settings("consumers.config", cell.Consumers.Config))
	if clients.Consumer, err = clientconfig.NewConsumer(consumerSettings); err != nil {
		return nil, err
	}
	var brokers []model.Broker
	if l := cell.Cluster.Lab; l != nil {
		brokers = replay.NumberedBrokers(l.Brokers, l.Zones)
	} else if cell.Replay != nil {
		brokers = w.assumedBrokers()
	}
	if err := w.layOut(brokers); err != nil {
		return nil, err
	}
	if producers := clients.ProducerCount(); producers < workers {
		w.warn("only %d of the %d workers have a producer; raise producers.count to use them all", producers, workers)
	}
	if len(clients.Groups) > 0 {
		w.warnOfEach(clients.Consumer.Warnings)
	}
	if err := cell.CheckRates(w.recordSize(), w.replayedRate()); err != nil {
		return nil, err
	}
	return w, w.checkScenario()
}

// layOut plans the topics and their clients for some brokers, and checks them.
func (w *workload) layOut(brokers []model.Broker) error {
	if w.Replay == nil {
		w.layOutAlike()
	} else if err := w.layOutReplay(brokers); err != nil {
		return err
	}
	if err := w.chooseEngine(); err != nil {
		return err
	}
	return w.checkTopics()
}

// makeOneFlow plans the producers of alike topics.
func (w *workload) makeOneFlow() (err error) {
	f := generator.Flow{Share: 1, Shape: w.shapeOf(w.Shape.Steps), Producers: w.AllProducers(), OneTopicEach: w.Producers.PerTopic}
	if f.Producer, err = w.newProducer(nil); err != nil {
		return err
	}
	// The payload serves trials at any rate, so the time between its records is not known.
	const recordGap = 0
	f.Payload, err = w.newPayload(w.Producers, f.Producer, recordGap)
	if err != nil {
		return err
	}
	w.warnOfEach(f.Payload.Warnings)
	w.clients.Flows = []generator.Flow{f}
	return nil
}

// newProducer lays the experiment's settings over a topic's, and those over the client properties.
func (w *workload) newProducer(ofTopic clientconfig.Settings) (clientconfig.Producer, error) {
	settings := w.clients.Connection.Settings.With(ofTopic).With(w.settings("producers.config", w.Producers.Config))
	producer, err := clientconfig.NewProducer(settings)
	w.warnOfEach(producer.Warnings)
	return producer, err
}

func (w *workload) newPayload(
	records spec.Producers, producer clientconfig.Producer, recordGap time.Duration,
) (*generator.Payload, error) {
	payload, err := generator.NewPayload(records, producer, recordGap)
	if err != nil {
		return nil, w.Errorf("producers.payload.file", "%v", err)
	}
	return payload, nil
}

// producer is that of the busiest flow. All flows have its acks, idempotence and client ID.
func (w *workload) producer() *clientconfig.Producer {
	busiest := 0
	for i, t := range w.topics {
		if t.share > w.topics[busiest].share {
			busiest = i
		}
	}
	return &w.flowOf(busiest).Producer
}

// replayedRate is that of 1x, or 0 if the cell is no replay.
func (w *workload) replayedRate() float64 {
	if w.replayed == nil {
		return 0
	}
	return w.replayed.Ingress
}

// connect reads the client properties. A lab has addresses and credentials of its own, so it takes only the rest.
func (w *workload) connect() (err error) {
	file := w.Cluster.ClientConfig
	switch {
	case w.Cluster.Lab == nil:
		w.clients.Connection, err = clientconfig.Connect(w.Cluster.Bootstrap, file)
		w.warnOfEach(w.clients.Connection.Warnings())
	case file != "":
		w.clients.Connection.Settings, err = clientconfig.ReadProperties(file)
		w.warn("this runs on a lab, so the connection settings in %s are not used; "+
			"name the cluster with --bootstrap-server", file)
	}
	return err
}

func (w *workload) checkScenario() error {
	if err := w.checkTransactions(); err != nil {
		return err
	}
	if w.Verify && isCompacted(w.Topic.Config) {
		return w.Errorf("verify", "compaction removes acked records on purpose; turn off one of the two")
	}
	if err := w.checkReplay(); err != nil {
		return err
	}
	if w.Cluster.Lab == nil {
		return nil
	}
	if err := w.checkBrokersDown(w.Cluster.Lab); err != nil {
		return err
	}
	return w.checkLabDisk(w.Cluster.Lab)
}

// checkReplay has the checks that, for alike topics, the file's own keys allow.
func (w *workload) checkReplay() error {
	if w.Replay == nil {
		return nil
	}
	if w.Objective != nil && w.Objective.EndToEndP99 > 0 && w.clients.Readers == 0 {
		return w.Errorf("objective.end_to_end_p99", "no group reads every record as it comes; give a topic consumer_groups")
	}
	var drilled []int32
	for _, id := range w.drilledBrokers() {
		drilled = append(drilled, int32(id))
	}
	if names := w.mix.Unavailable(drilled); len(names) > 0 {
		w.warn("during the drill, some partitions of %s are below min.insync.replicas, so their producers will stall", units.Some(names))
	}
	return nil
}

func (w *workload) checkTransactions() error {
	transactions := w.Producers.Transactions
	switch {
	case transactions == nil:
		return nil
	case !w.producer().Idempotent:
		return w.Errorf("producers.transactions", "transactions need an idempotent producer; "+
			"use acks=all, and leave enable.idempotence on")
	case transactions.Duration.Std() >= w.producer().TransactionTimeout:
		return w.Errorf("producers.transactions.duration",
			"%s is not below transaction.timeout.ms; lower it, or raise that", transactions.Duration)
	}
	return nil
}

// checkBrokersDown refuses a lab whose stopped brokers would leave a partition below min.insync.replicas.
func (w *workload) checkBrokersDown(l *spec.Lab) error {
	if l.Down <= 0 || w.Replay != nil {
		return nil
	}
	minInSync, _ := strconv.Atoi(w.Topic.Config["min.insync.replicas"])
	replicasLeft := w.Topic.Replication - l.CopiesDown(w.Topic.Replication)
	if replicasLeft < max(1, minInSync) {
		return w.Errorf("cluster.lab.down", "%d leaves some partitions too few of their %s, "+
			"so they would be unavailable; raise topic.replication", l.Down, units.Plural(w.Topic.Replication, "replica"))
	}
	return nil
}

// checkLabDisk refuses a trial that reads its records back, if retention would delete them first.
func (w *workload) checkLabDisk(l *spec.Lab) error {
	if !w.Verify && w.Backfill == nil {
		return nil
	}
	// Retention starts to delete at three quarters of the lab's disk.
	retained := 0.75 * float64(l.Disk)
	copies, _ := w.copiesAndReadFactor()
	for _, plan := range w.plans(0, 0) {
		sec := float64(plan.WarmupSec) + w.estimateSec(plan)
		need := plan.MeanOffered() * w.wirePerByte() * sec * copies
		if need > retained {
			return w.Errorf("cluster.lab.disk", "the trial has to keep about %s to read it back, "+
				"and the lab keeps %s; raise cluster.lab.disk to twice that, or lower the rate",
				units.FormatBytes(need), l.Disk)
		}
	}
	return nil
}

func (w *workload) settings(path string, config map[string]string) clientconfig.Settings {
	settings := clientconfig.Settings{}
	for key, value := range config {
		settings[key] = clientconfig.Setting{Value: value, Errorf: func(format string, args ...any) error {
			return w.Errorf(yamldoc.Join(path, key), format, args...)
		}}
	}
	return settings
}

func (w *workload) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(w.warnings, text) {
		w.warnings = append(w.warnings, text)
	}
}

func (w *workload) warnOfEach(warnings []string) {
	for _, warning := range warnings {
		w.warn("%s", warning)
	}
}

// describe lists the settings as they apply, with no secrets.
func (w *workload) describe(series *result.Series) {
	series.Settings = yamldoc.Flatten(w.Experiment)
	maps.DeleteFunc(series.Settings, func(key, _ string) bool {
		return strings.HasPrefix(key, "producers.config.") || strings.HasPrefix(key, "consumers.config.")
	})
	for key, value := range series.Settings {
		if key == "cluster.lab.jvm_flags" {
			// The flags may set secret properties, so the value is checked as a key.
			series.Settings[key] = clientconfig.Redact(value, value)
		} else {
			series.Settings[key] = clientconfig.Redact(key, value)
		}
	}
	series.Settings["producers.record_size"] = w.Producers.RecordSize.Describe()
	if w.Producers.Payload.File != "" {
		series.Settings["producers.record_size"] = units.Number(w.recordSize()) + "B on average"
	}
	if w.Replay != nil {
		series.Replay = new(*w.replayed)
		// Each topic has its own, so the defaults would mislead.
		maps.DeleteFunc(series.Settings, func(key, _ string) bool {
			section, _, _ := strings.Cut(key, ".")
			return slices.Contains([]string{"topic", "producers", "consumers"}, section) && !w.Given(key)
		})
	}
	series.Machine = w.Machine
	series.ProducerConfig = w.producer().Used
	series.ConsumerConfig = w.clients.Consumer.Used
	if !w.Rate.Search {
		delete(series.Settings, "precision")
	}
	series.Engine = string(w.clients.Engine)
	series.EngineReason = w.engineReason
	series.Warnings = w.warnings
}
