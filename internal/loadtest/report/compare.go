package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brokerfit/internal/core/problem"
	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
	"brokerfit/internal/render"
)

// Compare pairs the series of two runs by their matrix values.
// Given one run, it sets each of its series against the first.
func Compare(folders []result.Folder, gate analysis.Gate) (Compared, error) {
	all := seriesOf(folders)
	split := len(seriesOf(folders[:1]))
	if len(folders) == 1 {
		split = min(split, 1)
	}
	baselines, candidates := all[:split], all[split:]

	var comparisons []analysis.Comparison
	for _, candidate := range candidates {
		pairsWithAny := len(baselines) == 1 || candidate.isImported()
		for _, baseline := range baselines {
			if pairsWithAny || slices.Equal(baseline.Axes, candidate.Axes) {
				comparisons = append(comparisons, gate.Judge(baseline.side(), candidate.side()))
			}
		}
	}
	hasFindings := func(c analysis.Comparison) bool { return len(c.Differences)+len(c.Checks) > 0 }
	if !slices.ContainsFunc(comparisons, hasFindings) {
		return Compared{}, problem.Inputf("there is nothing to compare; give two runs with the same matrix values " +
			"and a rate in common or a limit each, or one run with a matrix")
	}
	return conclude(append(comparisons, unanswered(folders, baselines, candidates)...), gate), nil
}

// unanswered has a comparison for each series that one run was to have, and in which no trial ended.
// Without these, a run that was cut short would pass a gate on the part that it finished.
func unanswered(folders []result.Folder, baselines, candidates []series) (comparisons []analysis.Comparison) {
	add := func(baseline series, label string) {
		check := analysis.Check{Name: "having trials", Conclusion: analysis.Unknown, Reason: "B has no trial of this series"}
		comparisons = append(comparisons, analysis.Comparison{
			A:           baseline.label,
			B:           label,
			Conclusion:  analysis.Unknown,
			Checks:      []analysis.Check{check},
			Differences: []analysis.Difference{},
		})
	}
	last := folders[len(folders)-1]
	for i, planned := range last.Series {
		if len(last.TrialsOf(i)) == 0 {
			add(baselines[0], seriesLabel(last, planned.Axes, folders))
		}
	}
	for _, baseline := range baselines {
		hasItsAxes := func(s result.Series) bool { return slices.Equal(s.Axes, baseline.Axes) }
		if len(baselines) > 1 && !candidates[0].isImported() && !slices.ContainsFunc(last.Series, hasItsAxes) {
			add(baseline, seriesLabel(last, baseline.Axes, folders))
		}
	}
	return comparisons
}

// CompareText opens with the conclusion, and then shows the differences with their intervals.
func CompareText(compared Compared) string {
	parts := []string{render.Lines(compared.headline(), render.Bullets("  - ", compared.reasons()), compared.advice())}
	for _, c := range compared.Comparisons {
		table := differencesTable(c)
		if len(table.Rows) == 0 {
			parts = append(parts, table.Title)
		}
		parts = append(parts, table.Titled(), settingsTable(c).Titled(), render.Bullets("note: ", notesOf(c)))
	}
	return render.Paragraphs(parts...)
}

func differencesTable(c analysis.Comparison) render.Table {
	table := render.Table{
		Title: render.Lines(sidesOf(c)...),
		Head:  []string{"figure", "offered MB/s", "A", "B", "change", "B / A", "95% interval", "repeats", "difference", "judged"},
	}
	for _, d := range c.Differences {
		name := d.Metric
		format := units.Number
		if stem, isRate := strings.CutSuffix(name, "_bytes_per_sec"); isRate {
			name = stem + " MB/s"
			format = render.MB
		}
		interval := "-"
		if d.Interval != nil {
			interval = units.Number(1+d.Interval[0]) + " to " + units.Number(1+d.Interval[1])
		}
		table.Add(
			strings.ReplaceAll(name, "_", " "),
			render.MBOrDash(d.Offered),
			format(d.A),
			format(d.B),
			signedPercent(d.Change),
			units.Number(1+d.Change),
			interval,
			fmt.Sprintf("%d, %d", d.RepeatsA, d.RepeatsB),
			strings.ReplaceAll(string(d.Conclusion), "_", " "),
			cmp.Or(string(d.Standing), "not judged"),
		)
	}
	return table
}

func settingsTable(c analysis.Comparison) render.Table {
	table := render.Table{Title: "Settings that differ"}
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		table.Add(key, c.Settings[key][0], c.Settings[key][1])
	}
	return table
}
