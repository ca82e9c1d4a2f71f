package report

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
	"brokerfit/internal/render"
)

// Text reports on saved runs for the terminal.
func Text(folders []result.Folder) string {
	all := seriesOf(folders)
	var parts []string
	for _, s := range all {
		parts = append(parts, s.paragraphs()...)
	}
	parts = append(parts, profilesTable(all).Titled())
	if len(all) > 1 {
		parts = append(parts, limitsTable(all).Text())
	}
	for _, section := range priceSections(rank(all)) {
		for _, table := range section.Tables {
			parts = append(parts, table.Titled())
		}
	}
	parts = append(parts, render.Bullets("warning: ", warnings(folders)), answer(all))
	return render.Paragraphs(parts...)
}

// Summary is the whole report if that fits on a screen, and else each series' limit, the warnings and the answer.
func Summary(folders []result.Folder, next string) string {
	if whole := Text(folders) + "\n" + next + "\n"; strings.Count(whole, "\n") <= render.ScreenLines {
		return whole
	}
	all := seriesOf(folders)
	var failures []string
	for _, s := range all {
		for _, reason := range s.failureReasons() {
			failures = append(failures, s.label+", "+reason)
		}
	}
	limits := limitsTable(all)
	return render.WithinAScreen(render.ScreenLines, func(rows int) string {
		var more string
		if hidden := len(limits.Rows) - rows; hidden > 0 {
			more = fmt.Sprintf("  and %d more", hidden)
		}
		return render.Paragraphs(
			render.Lines(limits.First(rows).Text(), more),
			render.FirstBullets("  ", fullSizeNotes(all), rows),
			render.FirstBullets("  ", failures, rows),
			render.FirstBullets("warning: ", warnings(folders), rows),
			answer(all),
			"--explain shows every trial, as brokerfit report does.\n"+next)
	})
}

// paragraphs are the series' part of the terminal report.
func (s series) paragraphs() []string {
	if s.isImported() {
		return []string{s.label + "\n" + s.importedTable().Text(), "  " + s.importedNote()}
	}
	parts := []string{
		s.label + "\n" + s.trialsTable().Text(),
		render.Bullets("  ", append(s.failureReasons(), s.notes()...)),
	}
	for _, table := range append(s.topicTables(mostTopicsInText), s.phaseTables()...) {
		parts = append(parts, table.Titled())
	}
	if t, ok := s.lastProfiled(); ok {
		adviceDir := filepath.Join(s.folder.Dir, result.AdviceDir)
		parts = append(parts, render.Bullets("  - ", t.namedProfile().Notes(adviceDir)))
	}
	return parts
}

func (s series) failureReasons() []string {
	var reasons []string
	for _, t := range s.trials {
		if t.Verdict != result.Held && t.Verdict != result.Measured {
			reasons = append(reasons, fmt.Sprintf("trial %s: %s", t.number(), t.Reason))
		}
	}
	return reasons
}

// PlanText lists the trials of a run that has not started.
func PlanText(run *result.Run) string {
	closing := "This would take about " + units.FormatSeconds(run.EstimatedSec) + ". " +
		"A ramp stops once it saturates, and a search adds trials as it needs them. Nothing was started."
	first := run.Series[0]
	return render.Paragraphs(
		run.Name+"\n"+planTable(run).Text(),
		replayedTable(first.Replay, mostTopicsInText).Titled(),
		render.Bullets("  ", replayNotes(first)),
		render.Bullets("warning: ", run.Warnings),
		closing)
}

func planTable(run *result.Run) render.Table {
	table := render.Table{Head: []string{
		"trial", "offered MB/s", "records/s", "record", "partitions", "replication", "groups",
		"warm-up", "duration", "predicted MB/s", "",
	}}
	for i, t := range run.Trials {
		s := run.Series[t.Series]
		recordsPerSec := "max"
		if !t.FlatOut {
			recordsPerSec = units.Number(t.OfferedRecords)
		}
		remark := AxesLabel(s.Axes)
		if t.InSearch() {
			remark = strings.TrimSuffix("starts a search, "+remark, ", ")
		}
		partitions := numberOrDash(float64(t.Partitions))
		replication := numberOrDash(float64(t.Replication))
		groups := strconv.Itoa(t.Groups)
		if s.Replay != nil {
			partitions, replication, groups = "by topic", "by topic", "by topic"
		}
		table.Add(
			strconv.Itoa(i+1), offeredMB(t.Plan), recordsPerSec, units.FormatBytes(t.RecordSize),
			partitions, replication, groups,
			units.FormatSeconds(float64(t.WarmupSec)), units.FormatSeconds(float64(t.DurationSec)),
			render.MBOrDash(s.Predicted), remark,
		)
	}
	return table
}
