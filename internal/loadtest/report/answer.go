package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
)

// Answer is the sentence with which the runs' report opens.
func Answer(folders []result.Folder) string { return answer(seriesOf(folders)) }

func answer(all []series) string {
	switch len(all) {
	case 0:
		return "No trial has ended yet."
	case 1:
		return "The cluster " + all[0].answer()
	}
	if text := priceAnswer(rank(all)); text != "" {
		return text
	}
	best := slices.MaxFunc(all, func(a, b series) int { return cmp.Compare(a.bestRate(), b.bestRate()) })
	bestAnswer := best.answer()
	if slices.ContainsFunc(all, func(s series) bool { return s.answer() != bestAnswer }) {
		if heldTheSameRate(all) {
			return sameRateAnswer(all)
		}
		subject := "it"
		if strings.HasPrefix(bestAnswer, "at ") {
			subject = "the cluster"
		}
		return fmt.Sprintf("Of %d series, %s carried the most: %s %s", len(all), best.label, subject, bestAnswer)
	}
	return fmt.Sprintf("Each of the %d series %s", len(all), bestAnswer)
}

// heldTheSameRate reports whether no series carried more than another, and nothing else tells them apart.
func heldTheSameRate(all []series) bool {
	for _, s := range all {
		heldThroughout := s.MaxHeld > 0 && s.MinFailed == 0 && s.Obstacle == ""
		isPlain := scenarioAnswer(s.lastTrial().Trial) == "" && s.lastTrial().PeakFactor == 0
		if !heldThroughout || !isPlain || s.MaxHeld != all[0].MaxHeld {
			return false
		}
	}
	return true
}

func sameRateAnswer(all []series) string {
	text := fmt.Sprintf("Each of the %d series held %s", len(all), units.FormatRate(all[0].MaxHeld))
	unsteady := 0
	for _, s := range all {
		if s.inSomeRepeats() != "" {
			unsteady++
		}
	}
	if unsteady > 0 {
		text += fmt.Sprintf(", but %d of them not in every repeat", unsteady)
	}
	return text + "."
}

// inSomeRepeats says how many repeats passed at the rate that held, which is their median. It is empty if all did,
// and for a search, whose repeats each end at rates of their own.
func (s series) inSomeRepeats() string {
	tried, passed := 0, 0
	for _, t := range s.trials {
		if t.InSearch() || t.Offered != s.MaxHeld {
			continue
		}
		tried++
		if t.Passed() {
			passed++
		}
	}
	if passed == tried {
		return ""
	}
	return fmt.Sprintf(" in %d of %d repeats", passed, tried)
}

// answer completes a sentence that begins with "The cluster".
func (s series) answer() string {
	if text := scenarioAnswer(s.lastTrial().Trial); text != "" {
		if len(s.trials) > 1 {
			text += fmt.Sprintf(" That is the last of %d trials, and the others may differ.", len(s.trials))
		}
		return text
	}
	text, isLimit := s.finding()
	if s.Predicted <= 0 || s.Model == nil {
		return text + "." + s.replayAnswer()
	}
	text += fmt.Sprintf("; the model predicts %s (%s)", units.FormatRate(s.Predicted), s.Model.Bottleneck.Label())
	switch {
	case s.predictionInWideGap():
		text += ", which lies between the two"
	case isLimit:
		text += ", and the measured limit is " + deviationText(s.bestRate()/s.Predicted-1) + " that"
	}
	return text + "." + s.replayAnswer()
}

// predictionInWideGap reports whether the prediction lies between a rate that held and one that saturated, and
// those are too far apart to say how good the prediction is. That happens with the steps of a ramp.
func (s series) predictionInWideGap() bool {
	const wideRatio = 1.1
	wide := s.MaxHeld > 0 && s.MaxHeld*wideRatio < s.MinSaturated
	return wide && s.MaxHeld <= s.Predicted && s.Predicted <= s.MinSaturated
}

func deviationText(share float64) string {
	if share < 0 {
		return fmt.Sprintf("%.1f%% below", -share*100)
	}
	return fmt.Sprintf("%.1f%% above", share*100)
}

// finding says what was measured, and whether that is the cluster's limit.
func (s series) finding() (text string, isLimit bool) {
	switch {
	case s.isImported():
		return s.importedFinding(), false
	case s.Obstacle != "":
		return s.obstacleFinding(), false
	case s.stoppedByObjective():
		return s.objectiveFinding(), false
	case s.MaxHeld > 0:
		return s.heldFinding()
	case s.MinSaturated > 0:
		text = "did not hold " + units.FormatRate(s.MinSaturated)
		if saturated, ok := s.lastWith(result.Saturated); ok {
			text += " (" + saturated.Reason + ")"
		}
		return text, false
	}
	if flatOut, ok := s.lastWith(result.Measured); ok {
		rate := cmp.Or(s.bestRate(), flatOut.Acked)
		return "acked " + units.FormatRate(rate) + " flat out", s.bestRate() > 0
	}
	if limited, ok := s.lastWith(result.GeneratorLimited); ok {
		return "was not measured: the generator fell behind at " + units.FormatRate(limited.Offered), false
	}
	return "was not measured: no trial was valid", false
}

// stoppedByObjective reports whether the lowest rate that failed did hold, but missed the latency objective.
func (s series) stoppedByObjective() bool {
	return slices.ContainsFunc(s.trials, func(t trial) bool {
		return t.Offered == s.MinFailed && missedObjective(t.Trial)
	})
}

func missedObjective(t result.Trial) bool { return t.Verdict == result.Held && !t.Passed() }

func (s series) objectiveFinding() string {
	missedAt := units.FormatRate(s.MinFailed)
	if s.MaxHeld > 0 {
		return "met the objective at " + units.FormatRate(s.MaxHeld) + s.inSomeRepeats() + " and missed it at " + missedAt
	}
	return "held " + missedAt + " but missed the objective"
}

// heldFinding gives the highest rate that held, and what happened above it.
func (s series) heldFinding() (text string, isLimit bool) {
	held := "held " + units.FormatRate(s.MaxHeld) + s.inSomeRepeats()
	if s.MinSaturated > 0 {
		return held + " and saturated at " + units.FormatRate(s.MinSaturated), true
	}
	if limited, ok := s.lastWith(result.GeneratorLimited); ok {
		return fmt.Sprintf("%s; at %s the generator fell behind, so the cluster's limit was not found",
			held, units.FormatRate(limited.Offered)), false
	}
	if s.inSomeRepeats() != "" {
		return held, false
	}
	return held + " and did not saturate, so its limit is higher", false
}

func (s series) obstacleFinding() string {
	if s.MaxHeld > 0 {
		return fmt.Sprintf("held %s, and its limit was not found: %s", units.FormatRate(s.MaxHeld), s.obstacleText())
	}
	return "was not measured: " + s.obstacleText()
}

// obstacleText says what kept the trials from the cluster's limit, and at which rate.
func (s series) obstacleText() string {
	cause := "the host was the limit, with no CPU to spare"
	if s.Obstacle == result.Throttled {
		cause = "a client quota was the limit"
	}
	t, ok := s.lastWith(s.Obstacle)
	if !ok {
		// Only an edited or damaged file lacks the trial.
		return cause
	}
	if s.Obstacle == result.Throttled && t.Throttle != nil && len(t.Throttle.Quotas) > 0 {
		cause += " (" + strings.Join(t.Throttle.Quotas, "; ") + ")"
	}
	if t.FlatOut {
		return "flat out " + cause
	}
	return "at " + units.FormatRate(t.Offered) + " " + cause
}

// adviceBasis is what advice for production rests on: the lower of what was measured and what was predicted.
// It is 0 if no rate held, or nothing was predicted.
func (s series) adviceBasis() (bytesPerSec float64, name string) {
	measured := s.bestRate()
	if s.Predicted <= measured {
		return s.Predicted, "the predicted limit"
	}
	if _, isLimit := s.finding(); isLimit {
		return measured, "the measured limit"
	}
	return measured, "the highest rate that held"
}
