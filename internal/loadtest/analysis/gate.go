package analysis

import (
	"fmt"
	"math"
	"slices"

	"brokerfit/internal/core/stats"
	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
)

// Standing is how B stands against A.
type Standing string

// The standings. Same means that B is not worse beyond the tolerance, and was not shown to be better beyond it.
const (
	Better  Standing = "better"
	Same    Standing = "same"
	Unknown Standing = "unknown"
	Worse   Standing = "worse"
)

// Fails reports whether a gate stays shut.
func (s Standing) Fails() bool { return s == Worse || s == Unknown }

// Gravest is the standing of several checks together. With none, it is unknown.
func Gravest(standings ...Standing) Standing {
	for _, s := range []Standing{Worse, Unknown, Better, Same} {
		if slices.Contains(standings, s) {
			return s
		}
	}
	return Unknown
}

// Gate says what counts as a regression.
type Gate struct {
	// Tolerance is the share by which a figure may be worse.
	Tolerance float64
	// Figures has the names of those that count. Without any, all do.
	Figures []string
}

// Check is one thing by which B is judged.
type Check struct {
	Name       string   `json:"name"`
	Conclusion Standing `json:"conclusion"`
	Reason     string   `json:"reason"`
	// RepeatsNeeded estimates how many on each side would tell, if the conclusion is unknown for want of them.
	RepeatsNeeded int `json:"repeats_needed,omitempty"`
}

// gatedFigure is a metric as a gate sees it.
type gatedFigure struct {
	name, label    string
	higherIsBetter bool
}

var gatedFigures = map[string]gatedFigure{
	LimitMetric:                {"limit", "the limit", true},
	"acked_bytes_per_sec":      {"acked", "throughput", true},
	"produce_p50_ms":           {"p50", "produce p50", false},
	"produce_p99_ms":           {"p99", "produce p99", false},
	"produce_from_send_p50_ms": {"p50", "produce p50 from send", false},
	"produce_from_send_p99_ms": {"p99", "produce p99 from send", false},
	"end_to_end_p99_ms":        {"end-to-end-p99", "end-to-end p99", false},
	"broker_cpu_cores":         {"cpu", "the brokers' CPU", false},
}

// FigureNames are those that Gate.Figures may have.
var FigureNames = []string{"limit", "acked", "p50", "p99", "end-to-end-p99", "cpu"}

func (g Gate) counts(f gatedFigure) bool {
	return len(g.Figures) == 0 || slices.Contains(g.Figures, f.name)
}

// Judge compares two series, and concludes.
func (g Gate) Judge(a, b Side) Comparison {
	c := Compare(a, b)
	c.VerdictsA, c.VerdictsB = a.verdicts(), b.verdicts()
	c.BusyTrials = a.busyTrials() + b.busyTrials()
	c.Checks = []Check{}
	isImported := a.Imported != nil || b.Imported != nil
	if !isImported {
		for _, rate := range a.givenRates() {
			if check, applies := checkHeld(a, b, rate); applies {
				c.Checks = append(c.Checks, check)
			}
		}
		if slices.ContainsFunc(a.Trials, result.Trial.InSearch) {
			g.judgeLimit(&c, a, b)
		}
	}
	for i, d := range c.Differences {
		figure, isGated := gatedFigures[d.Metric]
		if !isGated || d.Metric == LimitMetric || (!isImported && !tells(d, figure, a, b)) {
			continue
		}
		if !g.counts(figure) {
			c.leaveOut(figure)
			continue
		}
		check := g.checkFigure(d, figure)
		c.Checks = append(c.Checks, check)
		c.Differences[i].Standing = check.Conclusion
	}
	var standings []Standing
	for _, check := range c.Checks {
		standings = append(standings, check.Conclusion)
	}
	c.Conclusion = Gravest(standings...)
	return c
}

func (g Gate) judgeLimit(c *Comparison, a, b Side) {
	figure := gatedFigures[LimitMetric]
	if !g.counts(figure) {
		c.leaveOut(figure)
		return
	}
	check := g.checkLimit(a, b, c.Differences)
	c.Checks = append(c.Checks, check)
	for i, d := range c.Differences {
		if d.Metric == LimitMetric {
			c.Differences[i].Standing = check.Conclusion
		}
	}
}

func (c *Comparison) leaveOut(figure gatedFigure) {
	if !slices.Contains(c.LeftOut, figure.name) {
		c.LeftOut = append(c.LeftOut, figure.name)
	}
}

// tells reports whether a figure says something of the cluster. Flat out only throughput does,
// and at a given rate only the others, as long as both sides held it.
func tells(d Difference, figure gatedFigure, a, b Side) bool {
	if d.Offered == 0 || figure.name == "acked" {
		return d.Offered == 0 && figure.name == "acked"
	}
	heldByA, _ := a.passesAt(d.Offered)
	heldByB, _ := b.passesAt(d.Offered)
	return heldByA > 0 && heldByB > 0
}

func (s Side) verdicts() map[result.Verdict]int {
	counts := map[result.Verdict]int{}
	for _, t := range s.Trials {
		if t.Verdict != "" {
			counts[t.Verdict]++
		}
	}
	return counts
}

// busyTrials leaves out those that are meant to overload: a search's, and those that run flat out.
func (s Side) busyTrials() (count int) {
	for _, t := range s.Trials {
		if t.HostCPU >= hostBoundShare && !t.InSearch() && !t.FlatOut {
			count++
		}
	}
	return count
}

// passesAt counts the trials at a given rate that passed, and those that the cluster failed. The others show neither.
func (s Side) passesAt(rate float64) (passed, failed int) {
	for _, t := range s.trialsAt(rate) {
		switch {
		case t.Passed() || t.Verdict == result.Measured:
			passed++
		case t.Verdict == result.Held || t.Verdict == result.Saturated:
			failed++
		}
	}
	return passed, failed
}

// checkHeld asks whether B holds a rate that A does. One trial that fails among many may be the machine's doing,
// so it takes most of them to be worse.
func checkHeld(a, b Side, rate float64) (check Check, applies bool) {
	passedA, failedA := a.passesAt(rate)
	passedB, failedB := b.passesAt(rate)
	check = Check{
		Name: "holding " + units.FormatRate(rate),
		Reason: fmt.Sprintf("at %s, A held %d of %s, and B %d of %d",
			units.FormatRate(rate), passedA, units.Plural(passedA+failedA, "trial"), passedB, passedB+failedB),
	}
	switch {
	case passedA > 0 && passedB+failedB == 0:
		check.Conclusion = Unknown
		check.Reason = "B has no usable trial " + rateText(rate) + ", where A has " + units.Count(int64(passedA))
		if rate == 0 {
			check.Name = "running flat out"
		}
		return check, true
	case rate == 0 || passedA+failedA == 0 || passedA+passedB == 0:
		return check, false
	case failedA == 0 && failedB > passedB:
		check.Conclusion = Worse
	case failedB == 0 && failedA > passedA:
		check.Conclusion = Better
	case failedB*(passedA+failedA) > failedA*(passedB+failedB):
		check.Conclusion = Unknown
		check.RepeatsNeeded = 2 * max(passedA+failedA, passedB+failedB)
	default:
		check.Conclusion = Same
	}
	return check, true
}

func rateText(rate float64) string {
	if rate == 0 {
		return "flat out"
	}
	return "at " + units.FormatRate(rate)
}

// foundLimit reports whether the series' search ended at a rate that the cluster itself failed.
func (s Side) foundLimit() bool {
	byGenerator := func(t result.Trial) bool {
		return t.Offered == s.Series.MinFailed && t.Verdict == result.GeneratorLimited
	}
	return s.Series.Obstacle == "" && s.Series.MinFailed > 0 && !slices.ContainsFunc(s.Trials, byGenerator)
}

// checkLimit judges two searches. Near its limit a cluster passes or fails by chance,
// so only a failure that lies more than the tolerance below what A held is worse by itself.
func (g Gate) checkLimit(a, b Side, differences []Difference) Check {
	figure := gatedFigures[LimitMetric]
	check := Check{Name: figure.label}
	i := slices.IndexFunc(differences, func(d Difference) bool { return d.Metric == LimitMetric })
	switch {
	case b.foundLimit() && b.Series.MinFailed < a.Series.MaxHeld*(1-g.Tolerance):
		check.Conclusion = Worse
		check.Reason = fmt.Sprintf("B failed at %s, and A held %s", units.FormatRate(b.Series.MinFailed), units.FormatRate(a.Series.MaxHeld))
	case !a.foundLimit() || !b.foundLimit() || i < 0:
		check.Conclusion = Unknown
		check.Reason = "a search did not find the cluster's limit; its report says why"
	default:
		return g.checkFigure(differences[i], figure)
	}
	return check
}

// checkFigure works with logarithms of the ratio of B to A, turned so that more is worse.
func (g Gate) checkFigure(d Difference, figure gatedFigure) Check {
	check := Check{Name: figure.label}
	if d.Metric != LimitMetric {
		check.Name += " " + rateText(d.Offered)
	}
	check.Reason = fmt.Sprintf("%s is %s times A's", check.Name, units.Number(1+d.Change))
	sign, worseFrom, betterFrom := 1.0, math.Log1p(g.Tolerance), math.Log1p(-g.Tolerance)
	if figure.higherIsBetter {
		sign, worseFrom, betterFrom = -1, -betterFrom, -worseFrom
	}
	check.Conclusion = Unknown
	if d.Interval != nil {
		check.Reason += fmt.Sprintf(" (95%% interval %s to %s)", units.Number(1+d.Interval[0]), units.Number(1+d.Interval[1]))
		one, other := sign*math.Log1p(d.Interval[0]), sign*math.Log1p(d.Interval[1])
		switch atBest, atWorst := min(one, other), max(one, other); {
		case atBest > worseFrom:
			check.Conclusion = Worse
		case atWorst < betterFrom:
			check.Conclusion = Better
		case atWorst <= worseFrom:
			check.Conclusion = Same
		}
	}
	if check.Conclusion == Unknown {
		margin := math.Abs(worseFrom-sign*math.Log1p(d.Change)) - d.logResolution
		check.RepeatsNeeded = repeatsNeeded(d, margin)
		if check.RepeatsNeeded == 0 {
			check.Reason += ", too noisy or too near the tolerance for any likely number of repeats to tell"
		}
	}
	return check
}

// repeatsNeeded estimates the repeats on each side at which an interval would, four times in five, be
// within the margin. It takes the scatter so far as the true one, and is 0 if a run may not have that many.
func repeatsNeeded(d Difference, margin float64) int {
	const (
		leastForAnInterval, mostRepeats = 4, 1000
		// These are the normal quantiles of 97.5% and 80%, and how many more values a rank test needs than a t-test.
		zOfInterval, zOfPower, rankPenalty = 1.96, 0.84, math.Pi / 3
	)
	noiseInMargins := (zOfInterval + zOfPower) * d.logDeviation / margin
	repeats := math.Ceil(2 * rankPenalty * noiseInMargins * noiseInMargins)
	if margin <= 0 || repeats > mostRepeats {
		return 0
	}
	return max(int(repeats), leastForAnInterval, min(d.RepeatsA, d.RepeatsB)+1)
}

// pooledDeviation is the standard deviation within two samples, or 0 if neither has two values.
func pooledDeviation(a, b []float64) float64 {
	var squares float64
	for _, sample := range [][]float64{a, b} {
		deviation := stats.Deviation(sample)
		squares += deviation * deviation * float64(len(sample))
	}
	return math.Sqrt(squares / float64(max(1, len(a)+len(b)-2)))
}
