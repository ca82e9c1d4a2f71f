package analysis

import (
	"math"
	"slices"

	"brokerfit/internal/core/stats"
	"brokerfit/internal/loadtest/result"
)

// Side is one series in a comparison.
type Side struct {
	Label  string
	Series result.Series
	Trials []result.Trial
	Host   result.Machine
	// Imported is set for another tool's results.
	Imported *result.Imported
}

// Conclusion is what a difference amounts to.
type Conclusion string

// The conclusions.
const (
	Higher      Conclusion = "higher"
	Lower       Conclusion = "lower"
	WithinNoise Conclusion = "within_noise"
	TooFew      Conclusion = "too_few_repeats"
)

// Difference is one figure in two series. Change and Interval are the ratio of B to A, less 1.
type Difference struct {
	Metric string `json:"metric"`
	// Offered is the rate of the trials compared; it is 0 for the limit, and flat out.
	Offered    float64     `json:"offered_bytes_per_sec,omitempty"`
	A          float64     `json:"a"`
	B          float64     `json:"b"`
	RepeatsA   int         `json:"a_repeats"`
	RepeatsB   int         `json:"b_repeats"`
	Change     float64     `json:"change"`
	Interval   *[2]float64 `json:"interval_95,omitempty"`
	Conclusion Conclusion  `json:"conclusion"`
	// Standing is what a gate made of the figure, at its tolerance. It is empty if the gate did not judge it.
	Standing Standing `json:"standing,omitempty"`

	// These are how much the values' logarithms scatter, and how finely they are known.
	logDeviation, logResolution float64
}

// Comparison sets series B against series A.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// These six are set by a gate.
	Conclusion Standing               `json:"conclusion"`
	Checks     []Check                `json:"checks"`
	VerdictsA  map[result.Verdict]int `json:"a_verdicts"`
	VerdictsB  map[result.Verdict]int `json:"b_verdicts"`
	// BusyTrials counts the trials of both sides in which the generator's machine had no CPU to spare.
	BusyTrials int `json:"busy_host_trials,omitempty"`
	// LeftOut has the names of the figures that the gate could have judged, and was told not to.
	LeftOut []string `json:"figures_left_out,omitempty"`

	Differences []Difference `json:"differences"`
	// Settings has each setting that differs, with both values.
	Settings map[string][2]string `json:"settings_that_differ"`
	// Notes say how other tools' figures differ from ours.
	Notes []string `json:"notes,omitempty"`
}

// LimitMetric names the difference in the highest rate that held.
const LimitMetric = "max_held_bytes_per_sec"

// metric is a figure that trials are compared by. It is 0 in a trial that did not measure it.
type metric struct {
	name string
	of   func(result.Trial) float64
}

func endToEndP99(t result.Trial) float64 {
	if t.EndToEnd == nil {
		return 0
	}
	return t.EndToEnd.P99
}

func brokerCores(t result.Trial) (cores float64) {
	for _, b := range t.Brokers {
		cores += b.CPUSec / float64(t.DurationSec)
	}
	return cores
}

var metrics = []metric{
	{"acked_bytes_per_sec", func(t result.Trial) float64 { return t.Acked }},
	{"produce_p50_ms", func(t result.Trial) float64 { return t.Produce.P50 }},
	{"produce_p99_ms", func(t result.Trial) float64 { return t.Produce.P99 }},
	{"end_to_end_p99_ms", endToEndP99},
	{"broker_cpu_cores", brokerCores},
}

// Compare gives the differences in the limit, and at each rate that both tried.
func Compare(a, b Side) Comparison {
	c := Comparison{A: a.Label, B: b.Label, Differences: []Difference{}, Settings: map[string][2]string{}}
	if a.Imported != nil || b.Imported != nil {
		return compareImported(c, a, b)
	}
	if a.Series.MinFailed > 0 && b.Series.MinFailed > 0 {
		// A limit is known only to within the step to the next rate that was tried.
		c.add(Difference{Metric: LimitMetric}, a.limits(), b.limits(), max(a.limitStep(), b.limitStep()))
	}
	for _, rate := range a.givenRates() {
		for _, m := range metrics {
			c.add(Difference{Metric: m.name, Offered: rate}, a.values(rate, m.of), b.values(rate, m.of), 1)
		}
	}
	c.noteSettings("", a.Series.Settings, b.Series.Settings)
	c.noteSettings("producers.config.", a.Series.ProducerConfig, b.Series.ProducerConfig)
	c.noteSettings("consumers.config.", a.Series.ConsumerConfig, b.Series.ConsumerConfig)
	return c
}

// givenRates are those that the user chose. Flat out is 0.
func (s Side) givenRates() (rates []float64) {
	for _, t := range s.Trials {
		if !t.InSearch() && !slices.Contains(rates, t.Offered) {
			rates = append(rates, t.Offered)
		}
	}
	return rates
}

// limitStep is the factor between the rate that held and the one that failed, or 1 if none held.
func (s Side) limitStep() float64 {
	if s.Series.MaxHeld == 0 {
		return 1
	}
	return s.Series.MinFailed / s.Series.MaxHeld
}

func (s Side) limits() []float64 {
	if len(s.Series.Limits) == 0 {
		return []float64{s.Series.MaxHeld}
	}
	return s.Series.Limits
}

// unusable reports whether a trial's figures say nothing about the cluster.
func unusable(t result.Trial) bool { return t.Verdict == result.Invalid || t.Verdict.Obstructed() }

// trialsAt returns the usable trials at a given rate.
func (s Side) trialsAt(rate float64) (trials []result.Trial) {
	for _, t := range s.Trials {
		sameRate := math.Abs(t.Offered-rate) <= rate*1e-9
		if sameRate && !t.InSearch() && !unusable(t) {
			trials = append(trials, t)
		}
	}
	return trials
}

// values returns one figure of each repeat at a rate.
func (s Side) values(rate float64, of func(result.Trial) float64) []float64 {
	return metric{of: of}.measuredIn(s.trialsAt(rate))
}

// add completes d from both sides' values and appends it, unless a side has none. The values are known only to
// within a factor, which widens the interval. It is found for their logarithms, and so is one of ratios.
func (c *Comparison) add(d Difference, a, b []float64, resolution float64) {
	d.A, d.B = stats.Median(a), stats.Median(b)
	d.RepeatsA, d.RepeatsB = len(a), len(b)
	if d.A == 0 || len(b) == 0 {
		return
	}
	logsOf := func(values []float64) (logs []float64) {
		for _, value := range values {
			logs = append(logs, math.Log(max(value/d.A, 1e-6))) // a limit is 0 where no rate held
		}
		return logs
	}
	logsA, logsB := logsOf(a), logsOf(b)
	shift := stats.ShiftOf(logsA, logsB)
	d.Change = math.Expm1(shift.Estimate)
	d.logDeviation = pooledDeviation(logsA, logsB)
	d.logResolution = math.Log(resolution)
	if shift.Bounded {
		d.Interval = &[2]float64{math.Expm1(shift.Low - d.logResolution), math.Expm1(shift.High + d.logResolution)}
	}
	d.Conclusion = conclusionOf(d.Interval)
	c.Differences = append(c.Differences, d)
}

func conclusionOf(interval *[2]float64) Conclusion {
	switch {
	case interval == nil:
		return TooFew
	case interval[0] > 0:
		return Higher
	case interval[1] < 0:
		return Lower
	}
	return WithinNoise
}

func (c *Comparison) noteSettings(prefix string, a, b map[string]string) {
	for _, side := range []map[string]string{a, b} {
		for key := range side {
			if a[key] != b[key] {
				c.Settings[prefix+key] = [2]string{a[key], b[key]}
			}
		}
	}
}
