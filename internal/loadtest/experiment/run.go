// Package experiment carries out an experiment file: it gets a cluster, runs
// the trials, saves each as it ends, and leaves nothing behind.
package experiment

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/problem"
	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/generator"
	"brokerfit/internal/loadtest/kube"
	"brokerfit/internal/loadtest/lab"
	"brokerfit/internal/loadtest/result"
	"brokerfit/internal/observe/metrics"
)

// Watcher follows a run as it goes.
type Watcher interface {
	Warn(text string)
	TrialStarting(number int, axes []spec.Axis, plan result.Plan)
	Depleting(elapsedSec int, bytesPerSec float64)
	Second(progress generator.Progress)
	TrialEnded(trial result.Trial)
}

// Options are what a run needs besides its file.
type Options struct {
	Out     string
	Version string
	Host    lab.Host
	Watcher Watcher
	// KeepTopics leaves topics and groups on an existing cluster, for "clean" to delete.
	KeepTopics bool
	// Metrics is read over each trial on an existing cluster, if it has a Read.
	Metrics metrics.Source
	// Resume goes on with the run that is saved in Out.
	Resume bool
	// Kubernetes is nil for a load from this process.
	Kubernetes *kube.Options
}

type runner struct {
	Options
	run    *result.Run
	writer *result.Writer
	// resumedAt is the number of trials that were saved before this process began.
	resumedAt int
	// obstructedAtResume has the series whose saved trials had not got past an obstacle.
	obstructedAtResume map[int]bool
	target             *target
}

// addWarnings adds the warnings that the run does not have yet, and returns them.
func addWarnings(run *result.Run, warnings []string) []string {
	known := len(run.Warnings)
	for _, warning := range warnings {
		if !slices.Contains(run.Warnings, warning) {
			run.Warnings = append(run.Warnings, warning)
		}
	}
	return run.Warnings[known:]
}

func (r *runner) announce(warnings []string) {
	for _, warning := range addWarnings(r.run, warnings) {
		r.Watcher.Warn(warning)
	}
}

// Run carries out the experiment. If any trial ended, the run is saved and
// returned, even along with an error; otherwise nothing is written.
func Run(ctx context.Context, file *spec.File, options Options) (*result.Run, error) {
	if options.Resume {
		keepEngines(file, options.Out)
	}
	run, err := Plan(file, options.Version, options.Workers())
	if err != nil {
		return nil, err
	}
	options.setJobDeadline(file, run)
	// A JDK that is not there should not end a matrix halfway.
	for _, cell := range file.Cells {
		if l := cell.Cluster.Lab; l != nil && l.JDK != "" {
			if _, err := options.Host.JDKHome(l.JDK); err != nil {
				return nil, cell.Errorf("cluster.lab.jdk", "%v", strings.TrimPrefix(err.Error(), "jdk: "))
			}
		}
	}
	run.StartedAt = time.Now().UTC().Truncate(time.Second)
	run.Machine = describeMachine(ctx)
	// The planned trials give way to those that are run.
	run.Trials = nil
	run.Warnings = []string{}
	run.EstimatedSec = 0
	r := &runner{Options: options, run: run}
	if err := r.claimFolder(); err != nil {
		return nil, err
	}
	defer r.writer.Close()
	run = r.run
	run.Status = result.Running
	run.Error = ""
	r.announce(file.Warnings)

	measureErr := r.measure(ctx, file)
	releaseErr := r.release(ctx)
	err = errors.Join(measureErr, releaseErr)
	if len(run.Trials) == 0 {
		return nil, err
	}
	switch {
	case err == nil:
		err = r.outcome()
		run.Status = result.Complete
	case ctx.Err() != nil:
		run.Status = result.Interrupted
	default:
		run.Status = result.Failed
		run.Error = err.Error()
	}
	return run, errors.Join(err, r.writer.Save(run))
}

func (r *runner) claimFolder() (err error) {
	if !r.Resume {
		r.writer, err = result.Create(r.Out)
		return err
	}
	var saved *result.Run
	r.writer, saved, err = result.Resume(r.Out)
	if err != nil || saved == nil {
		return err
	}
	if saved.Fingerprint != r.run.Fingerprint {
		r.writer.Close()
		return problem.Refusedf("%s holds the results of another experiment, or the file has changed since; "+
			"resume with the file as it was, or choose another --out", r.Out)
	}
	r.run = saved
	r.resumedAt = len(saved.Trials)
	r.obstructedAtResume = map[int]bool{}
	for i, series := range saved.Series {
		r.obstructedAtResume[i] = series.Obstacle != ""
	}
	r.Host.Say("resuming after " + units.Plural(r.resumedAt, "saved trial"))
	return nil
}

// measure interleaves the cells' repeats, so that whatever drifts on the machine falls on all of them alike.
func (r *runner) measure(ctx context.Context, file *spec.File) error {
	for repeat, more := 0, true; more; repeat++ {
		more = false
		for i := range file.Cells {
			if repeat >= file.Cells[i].Repeats {
				continue
			}
			more = true
			w, err := prepare(&file.Cells[i], r.Workers())
			if err != nil {
				return err
			}
			for _, warning := range r.run.Series[i].Warnings {
				w.warn("%s", warning)
			}
			series := &seriesRun{runner: r, index: i, repeat: repeat, workload: w}
			if err := series.measure(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// outcome fails a run that ended with an invalid trial, or missed its objective.
func (r *runner) outcome() error {
	var missed error
	for i, t := range r.run.Trials {
		if t.Verdict == result.Invalid {
			if i >= r.resumedAt {
				return fmt.Errorf("trial %d is invalid: %s", i+1, t.Reason)
			}
			continue
		}
		if missed == nil {
			missed = r.missedObjective(i, t)
		}
	}
	return missed
}

// missedObjective returns an error if the valid trial at index i shows that the run missed its objective.
func (r *runner) missedObjective(i int, t result.Trial) error {
	if t.Objective == nil || t.Objective.Met || r.retriedAfterResume(i, t) {
		return nil
	}
	switch {
	case !t.InSearch():
		return problem.NotMetf("trial %d missed the objective: %s", i+1, t.Objective.Reason)
	case r.run.Series[t.Series].MaxHeld != 0:
		return nil // the search found another rate that meets it
	case t.Verdict.Obstructed():
		return problem.NotMetf("the search could not test the objective: %s", t.Reason)
	}
	return problem.NotMetf("the search found no rate that meets the objective")
}

// retriedAfterResume reports whether the trial at index i is a saved one that a quota or other work held back.
// A resumed run disregards it and tries again, since the obstacle may be gone.
func (r *runner) retriedAfterResume(i int, t result.Trial) bool {
	return t.Verdict.Obstructed() && i < r.resumedAt && r.obstructedAtResume[t.Series]
}

// describeMachine leaves out what the system does not tell.
func describeMachine(ctx context.Context) result.Machine {
	m := result.Machine{OS: runtime.GOOS, Architecture: runtime.GOARCH, Cores: runtime.NumCPU()}
	m.Kernel, _ = host.KernelVersionWithContext(ctx)
	if cpus, err := cpu.InfoWithContext(ctx); err == nil && len(cpus) > 0 {
		m.CPUModel = cpus[0].ModelName
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		m.MemoryBytes = int64(memory.Total)
	}
	return m
}
