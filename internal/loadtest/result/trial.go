package result

import (
	"cmp"
	"time"

	"brokerfit/internal/core/stats"
	"brokerfit/internal/diagnose/profile"
)

// Verdict is what a trial found.
type Verdict string

// The verdicts. docs/method.md has their rules.
const (
	Held             Verdict = "held"
	Saturated        Verdict = "saturated"
	GeneratorLimited Verdict = "generator_limited"
	Invalid          Verdict = "invalid"
	// Throttled means that a client quota held the load back.
	Throttled Verdict = "throttled"
	// HostLimited means that the machine that brokerfit runs on had no CPU to spare.
	HostLimited Verdict = "host_limited"
	// Measured is the verdict of a flat-out trial, which has no rate to hold.
	Measured Verdict = "measured"
)

// Obstructed reports whether something outside the cluster and the generator decided the trial,
// so that the trial is neither an upper nor a lower bound on the cluster's limit.
func (v Verdict) Obstructed() bool { return v == Throttled || v == HostLimited }

// Purpose is a trial's part in a search.
type Purpose string

// The purposes.
const (
	Probe   Purpose = "probe"
	Bracket Purpose = "bracket"
	Confirm Purpose = "confirm"
	// Curve trials come after the search, and show latency below the limit.
	Curve Purpose = "curve"
)

// Plan is what a trial sets out to do.
type Plan struct {
	Series int `json:"series"`
	// Repeat counts from 0.
	Repeat  int     `json:"repeat"`
	Purpose Purpose `json:"purpose,omitempty"`
	// Offered is 0 when the trial runs flat out.
	Offered        float64 `json:"offered_bytes_per_sec"`
	OfferedRecords float64 `json:"offered_records_per_sec"`
	FlatOut        bool    `json:"flat_out,omitempty"`
	// Times is Offered as a multiple of a replay's own rate.
	Times float64 `json:"times,omitempty"`
	// With a shape, the rate is Offered times MeanFactor on average, and times PeakFactor at its highest.
	MeanFactor float64 `json:"shape_mean_factor,omitempty"`
	PeakFactor float64 `json:"shape_peak_factor,omitempty"`
	RecordSize float64 `json:"record_size_bytes"`
	Topics     int     `json:"topics"`
	// Partitions is the number in each topic. For a replay, it, Replication and Groups are the most that any topic has.
	Partitions  int `json:"partitions"`
	Replication int `json:"replication"`
	Producers   int `json:"producers"`
	Groups      int `json:"consumer_groups"`
	WarmupSec   int `json:"warmup_sec"`
	DurationSec int `json:"duration_sec"`
}

// InSearch reports whether a search chose the trial, and not the user.
func (p Plan) InSearch() bool { return p.Purpose != "" }

// MeanOffered allows for a shape.
func (p Plan) MeanOffered() float64 { return p.Offered * cmp.Or(p.MeanFactor, 1) }

// Trial is a plan and, once it has run, its outcome.
type Trial struct {
	Plan
	*Outcome
}

// BrokerCores is the mean number of cores that all brokers together used, or 0 if that was not measured.
// It leaves out what the JIT compiler is known to have taken, since that falls away on a broker that runs for days.
func (t Trial) BrokerCores() float64 {
	var cores float64
	for _, broker := range t.Brokers {
		cores += (broker.CPUSec - broker.CompilerSec) / float64(t.DurationSec)
	}
	return cores
}

// Outcome sums up a trial's measured span.
type Outcome struct {
	Verdict   Verdict   `json:"verdict"`
	Reason    string    `json:"reason"`
	StartedAt time.Time `json:"started_at"`

	// Acked counts the acknowledgements that arrived during the span. With acks=0 there are
	// none, and it is what was written to the sockets, or what reached the logs if that was less.
	Acked        float64 `json:"acked_bytes_per_sec"`
	AckedRecords float64 `json:"acked_records_per_sec"`
	AckedWire    float64 `json:"acked_wire_bytes_per_sec"`
	OfferedWire  float64 `json:"offered_wire_bytes_per_sec"`
	// Consumed is summed over all groups.
	Consumed float64 `json:"consumed_bytes_per_sec"`
	// ConsumedRecords is given only for another tool's results.
	ConsumedRecords float64 `json:"consumed_records_per_sec,omitempty"`
	// Total is produced plus consumed.
	Total float64 `json:"total_bytes_per_sec"`

	// Records follows the records that were due during the span to their end.
	Records  Records  `json:"records"`
	Produce  Latency  `json:"produce_latency_ms"`
	FromSend Latency  `json:"produce_latency_from_send_ms"`
	EndToEnd *Latency `json:"end_to_end_latency_ms,omitempty"`
	// ClockErrorMs bounds the error of the end-to-end latency between two workers' clocks.
	ClockErrorMs float64 `json:"end_to_end_error_ms,omitempty"`
	// Negative counts the records, warm-up included, that were read before they were due by those clocks.
	Negative int64    `json:"negative_latency_records,omitempty"`
	Workers  []Worker `json:"workers,omitempty"`

	LatencyGrowth Growth      `json:"latency_growth"`
	LagGrowth     []Growth    `json:"lag_growth,omitempty"`
	Steadiness    *Steadiness `json:"steady_state,omitempty"`
	// EndLag is the furthest that any group was behind in the span's last second.
	EndLag float64 `json:"end_lag_records"`

	MeanBatchBytes  float64 `json:"mean_batch_wire_bytes"`
	RequestsPerSec  float64 `json:"produce_requests_per_sec"`
	FetchesPerSec   float64 `json:"fetch_requests_per_sec,omitempty"`
	GeneratorCPU    float64 `json:"generator_cpu_seconds"`
	GeneratorMemory int64   `json:"generator_peak_memory_bytes"`
	// HostCPU is the share of the generator's machine that was busy, with a lab's brokers too.
	HostCPU float64 `json:"host_cpu_share"`
	Engine  string  `json:"engine"`

	// ByTopic is there for a replay.
	ByTopic []TopicOutcome `json:"by_topic,omitempty"`

	Offsets Offsets `json:"offsets"`
	// Throttle is there if the brokers throttled any client during the span.
	Throttle *Throttle `json:"throttle,omitempty"`
	// These are there if the experiment asked for them.
	Objective    *Objective    `json:"objective,omitempty"`
	Depletion    *Depletion    `json:"depletion,omitempty"`
	Backfill     *Backfill     `json:"backfill,omitempty"`
	Drill        *Drill        `json:"drill,omitempty"`
	Verification *Verification `json:"verify,omitempty"`
	// Profile is of all brokers together. Its stacks are in a file beside the trial's.
	Profile *profile.Summary `json:"profile,omitempty"`
	// Metrics are an existing cluster's own, if the run was given a source of them.
	Metrics []BrokerMetrics `json:"broker_metrics,omitempty"`
	// Brokers is what each broker of a lab did during the span. With Metrics, it has their CPU.
	Brokers []BrokerUse `json:"brokers,omitempty"`

	// TopicNames are deleted when the trial ends, unless they were to be kept.
	TopicNames []string `json:"topic_names"`
	// Errors counts failed records and failed fetches by kind, warm-up included.
	Errors   map[string]int64 `json:"errors,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

// Passed reports whether the rate held, and met any objective.
func (o *Outcome) Passed() bool { return o.Verdict == Held && (o.Objective == nil || o.Objective.Met) }

// WirePerByte is the number of wire bytes for each byte of record values, or 0 if nothing was acked.
func (o *Outcome) WirePerByte() float64 {
	if o.Acked == 0 {
		return 0
	}
	return o.AckedWire / o.Acked
}

// Records accounts for due records: Due is the sum of the other four.
type Records struct {
	Due    int64 `json:"due"`
	Acked  int64 `json:"acked"`
	Failed int64 `json:"failed"`
	// Unsent records never reached the client, whose buffer was full or whose turn came too late.
	Unsent int64 `json:"unsent"`
	// Pending records were in the client or on the way when the trial ended.
	Pending int64 `json:"pending"`
}

// Add adds other's counts to r.
func (r *Records) Add(other Records) {
	r.Due += other.Due
	r.Acked += other.Acked
	r.Failed += other.Failed
	r.Unsent += other.Unsent
	r.Pending += other.Pending
}

// Latency is a distribution in milliseconds.
type Latency struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P95  float64 `json:"p95"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// LatencyOf reads the percentiles off a histogram.
func LatencyOf(h stats.Histogram) Latency {
	return Latency{
		Mean: h.MeanMs(),
		P50:  h.PercentileMs(50),
		P95:  h.PercentileMs(95),
		P99:  h.PercentileMs(99),
		P999: h.PercentileMs(99.9),
		Max:  h.PercentileMs(100),
	}
}

// Growth is the test of whether a delay kept growing.
type Growth struct {
	Growing bool `json:"growing"`
	// MsPerSec is the slope: 10 means that the delay grew by 1% of the time that passed.
	MsPerSec float64 `json:"ms_per_sec"`
	Tau      float64 `json:"kendall_tau"`
}

// Offsets checks the generator's count against the cluster's, warm-up included.
type Offsets struct {
	Acked int64 `json:"acked_records"`
	// InDoubt records failed or were pending, and may have been written all the same.
	InDoubt int64 `json:"in_doubt_records"`
	// End is the sum of the partitions' end offsets, or -1 if the cluster did not give them.
	End int64 `json:"end_offsets"`
}
