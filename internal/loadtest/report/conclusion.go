package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
)

// Compared is all that "compare" found.
type Compared struct {
	Conclusion analysis.Standing `json:"conclusion"`
	Tolerance  float64           `json:"tolerance"`
	// RepeatsNeeded estimates how many on each side would decide the checks that are unknown for want of them.
	RepeatsNeeded int                   `json:"repeats_needed,omitempty"`
	Comparisons   []analysis.Comparison `json:"comparisons"`
}

func conclude(comparisons []analysis.Comparison, gate analysis.Gate) Compared {
	compared := Compared{Tolerance: gate.Tolerance, Comparisons: comparisons}
	var standings []analysis.Standing
	for _, c := range comparisons {
		standings = append(standings, c.Conclusion)
		for _, check := range c.Checks {
			compared.RepeatsNeeded = max(compared.RepeatsNeeded, check.RepeatsNeeded)
		}
	}
	compared.Conclusion = analysis.Gravest(standings...)
	if compared.Conclusion != analysis.Unknown {
		compared.RepeatsNeeded = 0
	}
	return compared
}

// Summary is the conclusion, with what would settle an unknown one.
func (c Compared) Summary() string { return strings.TrimSpace(c.headline() + " " + c.advice()) }

// headline names what --figures left out, so that a pass is not taken to cover it.
func (c Compared) headline() string {
	var leftOut []string
	for _, comparison := range c.Comparisons {
		leftOut = append(leftOut, comparison.LeftOut...)
	}
	if len(leftOut) == 0 {
		return c.finding()
	}
	slices.Sort(leftOut)
	return strings.TrimSuffix(c.finding(), ".") + ", leaving out " + strings.Join(slices.Compact(leftOut), ", ") + "."
}

func (c Compared) finding() string {
	tolerance := units.Percent(c.Tolerance)
	switch c.Conclusion {
	case analysis.Worse:
		return "Worse: B fails a rate that A held, or is worse by more than " + tolerance + "."
	case analysis.Better:
		return "Better: B is better than A, and in nothing worse by more than " + tolerance + "."
	case analysis.Same:
		return "Same: B is in nothing worse than A by more than " + tolerance + "."
	default:
		return "Unknown: the data cannot tell whether B is worse than A by more than " + tolerance + "."
	}
}

// advice says how to settle an unknown conclusion. More repeats are asked for only as far as they would help.
func (c Compared) advice() string {
	if c.Conclusion != analysis.Unknown {
		return ""
	}
	var busyTrials int
	var beyondRepeats bool
	for _, comparison := range c.Comparisons {
		busyTrials += comparison.BusyTrials
		for _, check := range comparison.Checks {
			if check.Conclusion == analysis.Unknown && check.RepeatsNeeded == 0 {
				beyondRepeats = true
			}
		}
	}
	switch {
	case busyTrials > 0:
		return "The machine that ran the trials had no CPU to spare in some, so the noise may be its own. " +
			"Lower the rate, or use more cores, before you add repeats."
	case c.RepeatsNeeded == 0:
		return ""
	case beyondRepeats:
		return fmt.Sprintf("About %d repeats on each side should settle some of these, but not all. "+
			"Longer trials scatter less, and --tolerance and --figures say what counts.", c.RepeatsNeeded)
	}
	return fmt.Sprintf(`About %d repeats on each side should tell, if they scatter no more than these; set "repeats: %[1]d". `+
		"To do without a figure, name the others in --figures.", c.RepeatsNeeded)
}

// notesOf say how to read a comparison's table.
func notesOf(c analysis.Comparison) []string {
	notes := slices.Clone(c.Notes)
	if c.BusyTrials > 0 {
		notes = append(notes, "In "+units.Plural(c.BusyTrials, "trial")+", the machine that ran them had no CPU to spare, which adds to the latency.")
	}
	if slices.ContainsFunc(c.Differences, func(d analysis.Difference) bool { return max(d.RepeatsA, d.RepeatsB) > 1 }) {
		notes = append(notes, "A and B are medians. The change and B / A are medians over all pairs of repeats, so they may differ from the quotient.")
	}
	return notes
}

// checksOf has one that fails in place of none, since a comparison that checked nothing is unknown.
func checksOf(c analysis.Comparison) []analysis.Check {
	if len(c.Checks) > 0 {
		return c.Checks
	}
	return []analysis.Check{{
		Name:       "something to compare",
		Conclusion: analysis.Unknown,
		Reason:     "no figure that counts was measured on both sides at a rate that they held",
	}}
}

// reasons are those of the checks that decided the conclusion.
func (c Compared) reasons() (reasons []string) {
	for _, comparison := range c.Comparisons {
		for _, check := range checksOf(comparison) {
			if check.Conclusion != c.Conclusion || c.Conclusion == analysis.Same {
				continue
			}
			if len(c.Comparisons) > 1 {
				check.Reason = comparison.B + ": " + check.Reason
			}
			reasons = append(reasons, check.Reason)
		}
	}
	return reasons
}

// sidesOf names A and B, each with the count of its verdicts.
func sidesOf(c analysis.Comparison) []string {
	return []string{"A: " + c.A + verdictCounts(c.VerdictsA), "B: " + c.B + verdictCounts(c.VerdictsB)}
}

func verdictCounts(counts map[result.Verdict]int) string {
	var parts []string
	for _, verdict := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], strings.ReplaceAll(string(verdict), "_", " ")))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
