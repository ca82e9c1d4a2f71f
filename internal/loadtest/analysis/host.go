package analysis

import (
	"fmt"

	"brokerfit/internal/core/model"
	"brokerfit/internal/loadtest/result"
)

// Host is the machine that the generator runs on, along with any lab.
type Host struct {
	// Capacity is what a lab allows each broker. It is all zeros for a cluster with no known limits.
	Capacity model.Flows
	// PinnedCores is the number of processors that a lab's brokers have to themselves, or 0 if they share all.
	PinnedCores int
}

// processorUse is one second of a set of processors, in shares of the set.
type processorUse struct {
	busy float64
	// ours is what the generator and the lab used.
	ours float64
}

// processorUses has one entry for the whole machine. If the brokers are pinned it has one for their processors
// and one for the rest, since neither side can borrow what the other leaves idle.
func (j judgement) processorUses(s result.Second) []processorUse {
	cores := float64(j.Timeline.HostCores)
	pinned := float64(j.Host.PinnedCores)
	oursSec := s.CPUSec + s.LabCPUSec
	if pinned == 0 || pinned >= cores {
		return []processorUse{{busy: s.HostBusySec, ours: oursSec / cores}}
	}
	var brokersSec float64
	for _, use := range s.Brokers {
		brokersSec += use.CPUSec
	}
	rest := cores - pinned
	return []processorUse{
		{busy: s.PinnedBusySec / pinned, ours: brokersSec / pinned},
		{busy: (s.HostBusySec*cores - s.PinnedBusySec) / rest, ours: (oursSec - brokersSec) / rest},
	}
}

// busyHost describes a machine that was too busy for the trial to show the cluster's limit.
// A lab with limits is there to show those, so any shortage of CPU counts, unless a limit was reached all the same.
// In a lab without limits the brokers are meant to use up the CPU, so only other work counts.
func (j judgement) busyHost() string {
	if j.Host == nil || j.Timeline.HostCores == 0 || j.reachedALabLimit() {
		return ""
	}
	limited := j.Host.Capacity != model.Flows{}
	var hostBoundSec, otherWork float64
	for _, s := range j.Timeline.Span() {
		for _, use := range j.processorUses(s) {
			others := max(0, use.busy-use.ours)
			if use.busy >= hostBoundShare && (limited || others >= leastOtherWork) {
				hostBoundSec++
				otherWork += others
				break
			}
		}
	}
	if hostBoundSec < leastHostBoundShare*j.seconds {
		return ""
	}
	what := "this machine's CPU"
	if j.Host.PinnedCores > 0 {
		what = "the brokers' or the generator's part of this machine's CPU"
	}
	text := fmt.Sprintf("%s was over %s busy in %.0f of %.0f seconds", what, percent(hostBoundShare), hostBoundSec, j.seconds)
	if share := otherWork / hostBoundSec; share >= leastOtherWork {
		return fmt.Sprintf("%s, and other programs took %.0f%% of it (stop them)", text, 100*min(1, share))
	}
	return text + ", and the lab reached none of its limits " +
		"(use a larger or quieter machine, or lower them with cluster.lab.scale, and a rate in bytes or records by as much)"
}

func (j judgement) reachedALabLimit() bool {
	reached := func(gauge result.Gauge, r model.Resource) bool {
		allowed := j.Host.Capacity[r] * j.seconds
		return allowed > 0 && gauge.ThrottledSec > 0 && float64(gauge.Bytes) >= reachedShare*allowed
	}
	for _, use := range j.Brokers {
		if reached(use.Network, model.NetworkOut) || reached(use.Volume, model.Volume) {
			return true
		}
	}
	return false
}
