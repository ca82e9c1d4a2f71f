package analysis

import (
	"fmt"
	"math"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
)

// warnings lists what qualifies the trial's figures, and is not already the reason for its verdict.
func (j judgement) warnings() []string {
	if j.Timeline.CutShort() != "" {
		return nil // every count is short
	}
	var found []string
	warn := func(text string) { found = append(found, text) }
	valid := j.Verdict != result.Invalid
	measured := j.Verdict == result.Measured
	held := j.Verdict == result.Held
	atLabLimit, onCredits := j.labSigns()

	if j.Negative > 0 && len(j.Workers) > 1 {
		warn(fmt.Sprintf("by the workers' clocks, %s records were read before they were due; they are timed as 0",
			units.Count(j.Negative)))
	}
	if cause := j.generatorLimit(); measured && cause != "" {
		warn(cause + ", so the cluster may take more than this")
	}
	if onCredits {
		warn("the brokers were spending burst credits, so they cannot keep this up; use deplete: auto")
	}
	if v := j.Outcome.Verification; valid && v != nil && v.Lost+v.Duplicated+v.Reordered > 0 {
		warn(j.describeVerification())
	}
	if measured && !j.Plan.InSearch() && math.Abs(j.Steadiness.Drift) > steadyDrift {
		warn("this was no steady state: " + j.Steadiness.Reason)
	}
	if names := topicsOffTheirShare(j.Outcome); measured && !j.Plan.InSearch() && len(names) > 0 {
		warn("flat out, " + units.Some(names) + " did not keep their share of the mix; use rate: search for its limit")
	}
	if cause := j.throttling(); cause != "" && j.Verdict != result.Throttled {
		warn(cause)
	}
	if valid && j.Timeline.LeaderChange != "" {
		warn(j.Timeline.LeaderChange + ", which may have added to the latency")
	}
	if pause, paused := j.lonePause(); valid && paused {
		warn(describePause(pause))
	}
	blamedAlready := j.Verdict == result.GeneratorLimited || j.Verdict.Obstructed()
	if j.HostCPU >= hostBoundShare && !blamedAlready && !atLabLimit {
		warn(j.busyHostWarning())
	}
	sendDelayMs := j.Produce.P99 - j.FromSend.P99
	if held && sendDelayMs > leastRiseMs && j.sum.BlockedSec == 0 {
		warn("the generator paused, which added up to " + units.FormatSeconds(sendDelayMs/1e3) +
			" to the p99; the latency from send leaves that out")
	}
	if held && j.seconds < leastSeconds {
		warn(fmt.Sprintf("a trial of under %d s is too short to show growing latency or lag", leastSeconds))
	}
	if text := j.offsetsWarning(); text != "" {
		warn(text)
	}
	if valid && len(j.Errors) > 0 {
		commonest := j.commonestError()
		warn(fmt.Sprintf("errors occurred, most often (%s times): %s", units.Count(j.Errors[commonest]), commonest))
	}
	return found
}

func (j judgement) busyHostWarning() string {
	machine := "this machine"
	if len(j.Workers) > 0 {
		machine = "a worker's node"
	}
	return machine + "'s CPU was over " + percent(hostBoundShare) + " busy, " +
		"so it, and not a limit of the cluster, may be the bottleneck; " +
		"a lower rate costs less, and so do fewer, larger batches (raise linger.ms and batch.size)"
}

// offsetsWarning is "" if the end offsets agree with the producers' counts.
func (j judgement) offsetsWarning() string {
	o := j.Offsets
	surplus := o.End - o.Acked - o.InDoubt
	switch {
	case o.End < 0:
		return "the cluster did not give its end offsets, so the acked count is unchecked"
	case o.End < o.Acked && !j.Durable:
		return j.describeMissingRecords() + "; without acks=all, the rest may be unreplicated or lost"
	case surplus > 0 && !j.Transactional:
		return fmt.Sprintf("the topics hold %s more records than were sent: "+
			"retries made duplicates, or another client wrote to them", units.Count(surplus))
	}
	return ""
}

// labSigns reads a lab's gauges: whether any limit held something back for more
// than half the time, and whether a broker spent more than 1% of its bytes from credits.
func (j judgement) labSigns() (atLimit, onCredits bool) {
	if len(j.Brokers) == 0 {
		return false, false
	}
	atStart := j.Timeline.Span()[0].Brokers
	if len(atStart) != len(j.Brokers) {
		return false, false
	}
	read := func(first, total result.Gauge) {
		if total.ThrottledSec > j.seconds/2 {
			atLimit = true
		}
		if spent := first.Credits - total.Credits; spent > 0.01*float64(total.Bytes) {
			onCredits = true
		}
	}
	for i, use := range j.Brokers {
		read(atStart[i].Network, use.Network)
		read(atStart[i].Volume, use.Volume)
	}
	return atLimit, onCredits
}
