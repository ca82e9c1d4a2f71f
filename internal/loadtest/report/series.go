// Package report presents saved load tests as text, CSV or one HTML page.
package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/stats"
	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
)

// series is one series of one run, with its trials. It has at least one.
type series struct {
	result.Series
	// label tells it from the other series of the report.
	label  string
	folder result.Folder
	trials []trial
}

// trial is a trial with its index in the run.
type trial struct {
	result.Trial
	index int
}

// number is what reports call the trial. It counts from 1.
func (t trial) number() string { return strconv.Itoa(t.index + 1) }

// totalRate is produced plus consumed. It is added up here for results that do not store it.
func (t trial) totalRate() float64 { return cmp.Or(t.Total, t.Acked+t.Consumed) }

// meanCores turns CPU time during the trial into a number of cores.
func (t trial) meanCores(cpuSec float64) float64 { return cpuSec / float64(max(1, t.DurationSec)) }

// seriesOf lists the series of the runs, leaving out those in which no trial has ended.
func seriesOf(folders []result.Folder) []series {
	var all []series
	for _, folder := range folders {
		ofRun := make([]series, len(folder.Series))
		for i, stored := range folder.Series {
			ofRun[i] = series{Series: stored, label: seriesLabel(folder, stored.Axes, folders), folder: folder}
		}
		for i, t := range folder.Trials {
			ofRun[t.Series].trials = append(ofRun[t.Series].trials, trial{Trial: t, index: i})
		}
		for _, s := range ofRun {
			if len(s.trials) > 0 {
				all = append(all, s)
			}
		}
	}
	return all
}

func seriesLabel(folder result.Folder, axes []spec.Axis, all []result.Folder) string {
	run := folder.Name
	sharesName := func(other result.Folder) bool { return other.Name == folder.Name && other.Dir != folder.Dir }
	if slices.ContainsFunc(all, sharesName) {
		run = filepath.Clean(folder.Dir)
	}
	cell := AxesLabel(axes)
	switch {
	case cell == "":
		return run
	case len(all) == 1:
		return cell
	}
	return run + ", " + cell
}

var shortKeys = strings.NewReplacer("cluster.lab.", "", ".config.", ".")

// AxesLabel names a cell of the matrix.
func AxesLabel(axes []spec.Axis) string {
	parts := make([]string, len(axes))
	for i, axis := range axes {
		// A value in braces is a group of settings, which has its own keys.
		if strings.HasPrefix(axis.Value, "{") && strings.HasSuffix(axis.Value, "}") {
			settings := axis.Value[1 : len(axis.Value)-1]
			parts[i] = cmp.Or(shortKeys.Replace(settings), "defaults")
		} else {
			parts[i] = shortKeys.Replace(axis.Key) + "=" + axis.Value
		}
	}
	return strings.Join(parts, ", ")
}

// isImported reports whether another tool measured the series.
func (s series) isImported() bool { return s.folder.Imported != nil }

func (s series) lastTrial() trial { return s.trials[len(s.trials)-1] }

// lastWith finds the latest trial with the verdict.
func (s series) lastWith(verdict result.Verdict) (trial, bool) {
	for _, t := range slices.Backward(s.trials) {
		if t.Verdict == verdict {
			return t, true
		}
	}
	return trial{}, false
}

// bestRate is the most that the cluster was seen to carry: a rate that held, or a flat-out measurement.
// The flat-out trial that starts a search does not count.
func (s series) bestRate() float64 {
	flatOut, ranFlatOut := s.lastWith(result.Measured)
	if s.MaxHeld == 0 && ranFlatOut && !flatOut.InSearch() {
		return cmp.Or(stats.Median(s.Limits), flatOut.Acked)
	}
	return s.MaxHeld
}

// side is the series as one side of a comparison or ranking.
func (s series) side() analysis.Side {
	side := analysis.Side{Label: s.label, Series: s.Series, Imported: s.folder.Imported, Host: s.folder.Machine}
	for _, t := range s.trials {
		side.Trials = append(side.Trials, t.Trial)
	}
	return side
}
