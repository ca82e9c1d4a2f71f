package report

import (
	"cmp"
	"slices"

	"brokerfit/internal/core/model"
	"brokerfit/internal/core/units"
	"brokerfit/internal/render"
)

// limitsSection sets the series' limits side by side.
func limitsSection(all []series) render.Section {
	const maxBars = 24
	section := render.Section{Title: "Limits", Notes: notesOfAll(all), Tables: []render.Table{limitsTable(all)}}
	if len(all) <= maxBars {
		section.Charts = []render.Chart{limitsChart(all)}
	}
	return section
}

// notesOfAll has once what is true of every series, and then what is true of each.
func notesOfAll(all []series) []string {
	shared := all[0].notes()
	for _, s := range all[1:] {
		own := s.notes()
		shared = slices.DeleteFunc(shared, func(note string) bool { return !slices.Contains(own, note) })
	}
	notes := slices.Clone(shared)
	for _, s := range all {
		for _, note := range s.notes() {
			if !slices.Contains(shared, note) {
				notes = append(notes, s.label+": "+note)
			}
		}
	}
	return notes
}

func limitsTable(all []series) render.Table {
	measuredHead := "measured MB/s"
	// A load that rises and falls is named by a rate that it need never reach.
	if slices.ContainsFunc(all, func(s series) bool { return s.lastTrial().PeakFactor > 0 }) {
		measuredHead = "held MB/s, before its shape"
	}
	table := render.Table{
		Head: []string{"series", measuredHead, "failed at MB/s", "predicted MB/s", "measured against predicted"},
	}
	for _, s := range all {
		measured := s.bestRate()
		failedAt := cmp.Or(s.MinFailed, s.MinSaturated)
		difference := "-"
		if _, isLimit := s.finding(); isLimit && s.Predicted > 0 {
			difference = signedPercent(measured/s.Predicted - 1)
		}
		table.Add(s.label, render.MBOrDash(measured), render.MBOrDash(failedAt), render.MBOrDash(s.Predicted), difference)
	}
	return table
}

func limitsChart(all []series) render.Chart {
	chart := render.Chart{Title: "Measured and predicted", Wide: true, X: render.Axis{Name: "MB/s"}}
	measured := render.Line{Name: "measured", Color: render.Color(0), Shape: render.Bars}
	predicted := render.Line{Name: "predicted", Color: render.Color(1), Shape: render.Bars}
	for row, s := range all {
		chart.Y.Categories = append(chart.Y.Categories, s.label)
		measured.Points = append(measured.Points, render.Point{X: s.bestRate() / units.MB, Y: float64(row)})
		if s.Predicted > 0 {
			predicted.Points = append(predicted.Points, render.Point{X: s.Predicted / units.MB, Y: float64(row)})
		}
	}
	chart.Lines = []render.Line{measured}
	if len(predicted.Points) > 0 {
		chart.Lines = append(chart.Lines, predicted)
	}
	return chart
}

// limitMarks are the predicted limit and the advised rate, for a chart with MB/s on its x axis.
// With several different predictions, only the limits are drawn.
func limitMarks(all []series) []render.Mark {
	const maxMarks = 6
	marks := predictionMarks(all)
	if len(marks) != 1 {
		return marks[:min(len(marks), maxMarks)]
	}
	lowest := slices.MinFunc(all, func(a, b series) int {
		basisA, _ := a.adviceBasis()
		basisB, _ := b.adviceBasis()
		return cmp.Compare(basisA, basisB)
	})
	if basis, name := lowest.adviceBasis(); basis > 0 {
		marks = append(marks, render.Mark{
			Label: units.Percent(model.Target) + " of " + name,
			At:    basis / units.MB * model.Target,
			Faint: true,
		})
	}
	return marks
}

// predictionMarks has one mark for predictions that are too close to tell apart on a chart.
func predictionMarks(all []series) []render.Mark {
	const distinctRatio = 1.02
	var marks []render.Mark
	for _, s := range all {
		at := s.Predicted / units.MB
		overlaps := func(m render.Mark) bool { return max(m.At/at, at/m.At) < distinctRatio }
		if at > 0 && !slices.ContainsFunc(marks, overlaps) {
			marks = append(marks, render.Mark{Label: "predicted limit " + units.FormatRate(s.Predicted), At: at})
		}
	}
	return marks
}

// horizontalLimitMarks are limitMarks for a chart with MB/s on its y axis.
func horizontalLimitMarks(all []series) []render.Mark {
	marks := limitMarks(all)
	for i := range marks {
		marks[i].Horizontal = true
	}
	return marks
}
