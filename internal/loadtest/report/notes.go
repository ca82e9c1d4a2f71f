package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
	"brokerfit/internal/render"
)

// notes are a series' findings besides its limit.
func (s series) notes() []string {
	notes := replayNotes(s.Series)
	if t := s.lastTrial(); t.PeakFactor > 0 {
		notes = append(notes, fmt.Sprintf("The rate follows a shape: it is %s times the offered rate on average, and %s times at most.",
			units.Number(t.MeanFactor), units.Number(t.PeakFactor)))
	}
	if s.Engine != "" {
		notes = append(notes, "The "+s.Engine+" engine ran: "+s.EngineReason+".")
	}
	if note := s.workersNote(); note != "" {
		notes = append(notes, note)
	}
	if d := s.Depletion; d != nil && d.StepSeen {
		notes = append(notes, fmt.Sprintf("In overload it burst at %s for %d s, then fell to a baseline of %s.",
			units.FormatRate(d.Burst), d.BurstSec, units.FormatRate(d.Baseline)))
	}
	if note := s.fullSizeNote(); note != "" {
		notes = append(notes, note)
	}
	if len(s.Limits) > 1 {
		var limits []string
		for _, limit := range s.Limits {
			limits = append(limits, render.MB(limit))
		}
		notes = append(notes, "Limit in each repeat, in MB/s: "+strings.Join(limits, "; ")+".")
	}
	for _, t := range s.trials {
		notes = append(notes, t.notes()...)
	}
	return notes
}

// fullSizeNote gives what a scaled lab's best rate stands for. It is "" for any other series.
func (s series) fullSizeNote() string {
	full := s.FullSize
	if full == nil || s.bestRate() == 0 {
		return ""
	}
	scaledUp := units.FormatRate(s.bestRate() / full.Scale)
	if factor := s.lastTrial().PeakFactor; factor > 0 {
		scaledUp += " before its shape, and " + units.FormatRate(s.bestRate()*factor/full.Scale) + " at the top of it"
	}
	return fmt.Sprintf("At full size (x %s) that is %s, against %s predicted; %s.",
		units.Number(1/full.Scale), scaledUp, units.FormatRate(full.Predicted), full.Note)
}

// fullSizeNotes has one note if it is true of every series, and else one for each series that has any.
func fullSizeNotes(all []series) (notes []string) {
	isShared := true
	for _, s := range all {
		note := s.fullSizeNote()
		isShared = isShared && note == all[0].fullSizeNote()
		if note != "" {
			notes = append(notes, s.label+": "+note)
		}
	}
	if isShared && len(notes) > 0 {
		return []string{all[0].fullSizeNote()}
	}
	return notes
}

func (t trial) notes() []string {
	var notes []string
	if v := t.Verification; v != nil {
		notes = append(notes, fmt.Sprintf(
			"Trial %s was read back: of %s acked records, %s lost, %s duplicated, %s reordered.",
			t.number(), units.Count(v.Acked), units.Count(v.Lost), units.Count(v.Duplicated), units.Count(v.Reordered)))
	}
	if t.Objective != nil && !t.InSearch() {
		notes = append(notes, fmt.Sprintf("Trial %s: %s.", t.number(), t.Objective.Reason))
	}
	return notes
}

// warnings gathers the warnings of the ranking, the runs and their trials.
func warnings(folders []result.Folder) []string {
	all := Rank(folders).Warnings
	for _, folder := range folders {
		for _, warning := range runWarnings(folder.Run) {
			if len(folders) > 1 {
				warning = filepath.Base(folder.Dir) + ": " + warning
			}
			all = append(all, warning)
		}
	}
	return all
}

func runWarnings(run *result.Run) []string {
	var unfinished []string
	if run.Status != result.Complete {
		unfinished = []string{"the run " + unfinishedText(run) + "; these are the trials that had ended"}
	}
	return slices.Concat(unfinished, run.Warnings, trialWarnings(run.Trials))
}

func unfinishedText(run *result.Run) string {
	switch run.Status {
	case result.Running:
		return "is still going, or was killed"
	case result.Interrupted:
		return "was interrupted"
	}
	return "failed: " + run.Error
}

// trialWarnings gives each warning once, with the numbers of all trials that have it.
func trialWarnings(trials []result.Trial) []string {
	var distinct []string
	numbersByWarning := map[string][]string{}
	for i, t := range trials {
		for _, warning := range t.Warnings {
			if _, seen := numbersByWarning[warning]; !seen {
				distinct = append(distinct, warning)
			}
			numbersByWarning[warning] = append(numbersByWarning[warning], strconv.Itoa(i+1))
		}
	}
	var texts []string
	for _, warning := range distinct {
		numbers := numbersByWarning[warning]
		noun := "trial"
		if len(numbers) > 1 {
			noun = "trials"
		}
		texts = append(texts, fmt.Sprintf("%s %s: %s", noun, strings.Join(numbers, ", "), warning))
	}
	return texts
}
