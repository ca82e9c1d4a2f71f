package analysis

import (
	"math"
	"slices"

	"brokerfit/internal/loadtest/result"
)

// OfRepeat picks out the trials of one repeat.
func OfRepeat(trials []result.Trial, repeat int) []result.Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t result.Trial) bool { return t.Repeat != repeat })
}

// lowerMedian is always one of the values, so that it is a rate that was really tried.
func lowerMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

// Conclude brings a series' findings up to date with its trials.
func Conclude(s *result.Series, trials []result.Trial, estimatedWirePerByte float64) {
	concludeLimits(s, trials)
	s.MinSaturated = 0
	if s.Obstacle == "" {
		s.MinSaturated = lowestSaturated(s, trials)
	}
	if s.Model != nil {
		// The model speaks of wire bytes, so its limit is converted back to the bytes of record values.
		s.Predicted = s.Model.Sustained / wirePerByteNear(s.Model.Sustained, trials, estimatedWirePerByte)
	}
}

// concludeLimits sets each repeat's limit, and the medians of the rates that held and failed.
// The series has an obstacle only if every repeat met one.
func concludeLimits(s *result.Series, trials []result.Trial) {
	var held, failed []float64
	// Of a repeat that met an obstacle, it is only known that the limit is at least what held.
	var heldBeforeObstacle []float64
	s.Limits = nil
	s.Obstacle = ""
	for repeat := range repeatsIn(trials) {
		own := OfRepeat(trials, repeat)
		b := bracketOf(own)
		if obstacle := obstacleOf(own, b); obstacle != "" {
			s.Obstacle = obstacle
			heldBeforeObstacle = append(heldBeforeObstacle, b.held)
			continue
		}
		held = append(held, b.held)
		failed = append(failed, b.failed)
		s.Limits = append(s.Limits, limitOf(own, b))
	}
	if len(held) > 0 {
		s.Obstacle = ""
	} else {
		held = heldBeforeObstacle
	}
	s.MaxHeld = lowerMedian(held)
	s.MinFailed = lowerMedian(failed)
	if math.IsInf(s.MinFailed, 1) {
		s.MinFailed = 0
	}
}

// repeatsIn counts the repeats that have begun. Trials are in the order in which they ran.
func repeatsIn(trials []result.Trial) int {
	if len(trials) == 0 {
		return 0
	}
	return trials[len(trials)-1].Repeat + 1
}

// limitOf is what one repeat acked flat out, if the user asked for such a trial, or else the highest rate that held.
func limitOf(trials []result.Trial, b bracket) float64 {
	for _, t := range trials {
		if t.Verdict == result.Measured && !t.InSearch() {
			return t.Acked
		}
	}
	return b.held
}

// lowestSaturated is the lowest rate above the series' limit that saturated the cluster, or 0.
func lowestSaturated(s *result.Series, trials []result.Trial) (lowest float64) {
	for _, t := range trials {
		aboveTheLimit := t.Offered >= s.MinFailed && t.Offered > s.MaxHeld
		if t.Verdict != result.Saturated || !aboveTheLimit {
			continue
		}
		if lowest == 0 || t.Offered < lowest {
			lowest = t.Offered
		}
	}
	return lowest
}

// wirePerByteNear is the ratio in the trial that came nearest to a rate on the wire, or the estimate if none came near.
// Batches are smaller at low rates, so a trial far below the rate says little about the ratio there.
func wirePerByteNear(wireRate float64, trials []result.Trial, estimate float64) float64 {
	ratio := estimate
	smallestGap := wireRate * 0.75
	for _, t := range trials {
		gap := math.Abs(t.AckedWire - wireRate)
		if t.WirePerByte() > 0 && gap < smallestGap {
			ratio = t.WirePerByte()
			smallestGap = gap
		}
	}
	return ratio
}
