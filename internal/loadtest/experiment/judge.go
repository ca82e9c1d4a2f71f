package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"brokerfit/internal/core/units"
	"brokerfit/internal/kafka/cluster"
	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
	"brokerfit/internal/loadtest/worker"
)

// The values of the producers' acks setting.
const (
	allReplicas = -1
	noAcks      = 0
)

// judge gathers from the cluster what the timeline lacks, and has the trial judged.
func (s *seriesRun) judge(
	ctx context.Context, plan result.Plan, st *stage, timeline *result.Timeline,
) (*result.Outcome, error) {
	w, admin := s.workload, s.target.admin
	evidence := analysis.Evidence{
		Plan: plan, Timeline: timeline, Objective: w.Objective, Patience: st.generator.Patience(),
		Durable: w.producer().Acks == allReplicas, NoAcks: w.producer().Acks == noAcks,
		Transactional: w.Producers.Transactions != nil, LogAppendTime: slices.ContainsFunc(st.configs, stampedByBrokers),
		Host: s.host(plan), EndOffsets: -1,
	}
	for i, topicPlan := range w.topicPlans(plan.Offered, plan.DurationSec) {
		loaded := w.clients.Topics[i]
		evidence.Topics = append(evidence.Topics, analysis.TopicEvidence{
			TopicPlan: topicPlan,
			Readers:   loaded.Readers,
			Paced:     loaded.Paced,
		})
	}
	var warnings []string
	if timeline.CutShort() == "" {
		evidence.EndOffsets = admin.EndOffsets(ctx, st.topics, analysis.OffsetsOf(timeline, 0).Acked)
		evidence.Quotas = s.quotas(ctx, result.Sum(timeline.Span()).Effort)
	}
	if evidence.EndOffsets > 0 {
		if err := s.measureStoredSizes(ctx, st, &evidence); err != nil {
			warnings = append(warnings, fmt.Sprintf("the stored batches could not be read (%v), "+
				"so wire bytes are those that the producers sent", err))
		}
	}
	if w.Verify && evidence.EndOffsets >= 0 {
		s.Host.Say("reading the records back")
		verification, err := st.generator.Verify(ctx)
		switch {
		case errors.Is(err, worker.ErrLost):
			timeline.Lost = err.Error()
		case err != nil:
			return nil, err
		default:
			evidence.Verification = verification
		}
	}
	outcome := analysis.Judge(evidence)
	farOutOfReach := !plan.InSearch() && plan.MeanOffered() > 4*outcome.Acked
	if farOutOfReach && outcome.Verdict != result.Invalid && !outcome.Verdict.Obstructed() {
		warnings = append(warnings, units.FormatRate(plan.Offered)+" is far out of reach, so the latencies show only "+
			"the backlog; "+
			"if it means flat out, use --rate max, or --rate search for the limit")
	}
	outcome.Warnings = append(outcome.Warnings, warnings...)
	outcome.Engine = string(w.clients.Engine)
	outcome.TopicNames = st.topics.Names()
	return outcome, ctx.Err()
}

// measureStoredSizes reads some batches of each topic that the brokers compress anew.
func (s *seriesRun) measureStoredSizes(ctx context.Context, st *stage, evidence *analysis.Evidence) error {
	for _, i := range s.workload.distinctTopics() {
		if !s.workload.recompressed(i, st.configs[i]) {
			continue
		}
		perRecord, err := s.target.admin.StoredBytesPerRecord(ctx, st.topics[i].Name)
		if err != nil {
			return err
		}
		if evidence.Topics == nil {
			evidence.StoredBytesPerRecord = perRecord
		} else {
			evidence.Topics[i].StoredBytesPerRecord = perRecord
		}
	}
	return nil
}

// host describes this machine, so that other work on it can be blamed for a failed trial.
// It is nil where the other work may be the cluster's own, or the trial's.
func (s *seriesRun) host(plan result.Plan) *analysis.Host {
	t := s.target
	switch {
	case t.fleet != nil:
		return nil // each worker's node is judged with the worker
	case s.workload.Drill != nil:
		return nil // starting a broker takes all the CPU that there is
	case t.lab != nil:
		return &analysis.Host{Capacity: t.lab.Limits.Capacity, PinnedCores: len(t.lab.PinnedCPUs)}
	case t.localLab != nil:
		return &analysis.Host{}
	case plan.FlatOut || t.admin.Connection.OnLoopback():
		return nil // the other work may be brokers that run on this machine
	}
	return &analysis.Host{}
}

// quotas looks up the quotas of the clients that were throttled.
func (s *seriesRun) quotas(ctx context.Context, effort result.Effort) (quotas []string) {
	admin, clients := s.target.admin, s.workload.clients
	if effort.ProduceThrottleSec > 0 {
		quotas = admin.Quotas(ctx, s.workload.producer().ClientID, cluster.ProducerByteRate, cluster.RequestPercentage)
	}
	if effort.FetchThrottleSec > 0 {
		ofConsumers := admin.Quotas(ctx, clients.Consumer.ClientID, cluster.ConsumerByteRate, cluster.RequestPercentage)
		quotas = append(quotas, ofConsumers...)
	}
	slices.Sort(quotas)
	return slices.Compact(quotas)
}

func stampedByBrokers(topicConfig map[string]string) bool {
	return topicConfig["message.timestamp.type"] == "LogAppendTime"
}

// recompressed reports whether the brokers store batches with another codec than the producers send.
func (w *workload) recompressed(topic int, topicConfig map[string]string) bool {
	switch stored := topicConfig["compression.type"]; stored {
	case "", "producer":
		return false
	case "uncompressed":
		return w.flowOf(topic).Producer.Compression != "none"
	default:
		return w.flowOf(topic).Producer.Compression != stored
	}
}
