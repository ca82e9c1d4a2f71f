package test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
)

func (u *user) needFUSE() {
	u.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil || runtime.GOOS != "linux" {
		missing(u, "FUSE is not available",
			"use Linux, with access to /dev/fuse; on Debian: apt-get install fuse3")
	}
	device.Close()
}

func TestAMatrixResumesAfterACrashAndRestartsTheLabOnlyForItsOwnKeys(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const experiment = `
cluster: {lab: {brokers: 1}}
rate: 100rec/s
warmup: 0s
duration: 1s
matrix:
  cluster.lab.network: [5MB/s, 6MB/s]
  consumers.groups: [0, 1, 2]`
	first := u.startRun(experiment).says("trial 3 at")
	_ = first.Process.Kill()
	saved, err := result.Open(first.exits(-1).out())
	u.must(err)
	u.wantTrials(saved, 2)
	wantEqual(t, "labs started before the crash", strings.Count(first.stderr.String(), "starting a lab"), 1)

	other := u.write("other.yaml", strings.Replace(experiment, "100rec", "200rec", 1))
	u.start("run", other, "--out", first.out(), "--resume").exits(4, "another experiment")

	second := u.start(append(first.Args[1:], "--resume")...)
	run := second.results(0)
	u.wantTrials(run, 6)
	if got, want := run.Trials[1].StartedAt, saved.Trials[1].StartedAt; !got.Equal(want) {
		t.Errorf("trial 2 started at %v, want the saved one from %v", got, want)
	}
	wantEqual(t, "labs started after resuming", strings.Count(second.stderr.String(), "starting a lab"), 2)
	for i, trial := range run.Trials {
		wantEqual(t, fmt.Sprint("series of trial ", i+1), trial.Series, i)
		wantEqual(t, fmt.Sprint("groups of trial ", i+1), trial.Groups, i%3)
		u.wantVerdict(trial, result.Held)
	}
	page := u.browse(run.Dir + "/report.html")
	wantText(t, "the report", page.Text, "network=6MB/s · Produce latency")
	wantText(t, "the second chart", page.Charts[1], "consumers.groups=2")
}

func TestASearchFromOutsideFindsTheBaselineBehindTheBurst(t *testing.T) {
	u := newUser(t)
	l := u.sharedLab("--brokers", "1", "--network", "1MB/s", "--network-burst", "4MB/s", "--network-credits", "18MB")
	run := u.run(`{rate: search, deplete: auto, precision: 10%, warmup: 2s, duration: 4s,
  topic: {partitions: 1}, producers: {config: {linger.ms: 20}}}`, on(l))
	s := run.Series[0]
	wantEqual(t, "a step down was seen", s.Depletion.StepSeen, true)
	wantNear(t, "burst", s.Depletion.Burst, 4e6, 0.2)
	wantNear(t, "baseline", s.Depletion.Baseline, 1e6, 0.1)
	wantAtLeast(t, "seconds of burst", s.Depletion.BurstSec, 4)
	wantAtMost(t, "seconds of burst", s.Depletion.BurstSec, 8)
	wantEqual(t, "prediction for an existing cluster", s.Predicted, 0)
	wantEqual(t, "purpose of the first trial", run.Trials[0].Purpose, result.Probe)
	wantNear(t, "highest rate that held", s.MaxHeld, 0.98e6, 0.12)
	wantAtMost(t, "lowest rate that failed", s.MinFailed, s.MaxHeld*1.1)
	for i, trial := range run.Trials {
		if trial.Depletion == nil || trial.Depletion.TimedOut {
			t.Errorf("credits were left to refill before trial %d", i+1)
		}
	}
}

func TestAVolumeLimitsWritesAndTheReadsOfABackfill(t *testing.T) {
	u := newUser(t)
	u.needFUSE()
	const lab = `
cluster: {lab: {brokers: 1, volume_throughput: 4MB/s, page_cache: 2MiB}}
producers: {config: {linger.ms: 20}}
topic: {partitions: 2}
warmup: 1s
duration: 4s
`
	flatOut := u.run(lab + "rate: max").Trials[0]
	wantNear(t, "wire bytes a second, flat out", flatOut.AckedWire, 4e6, 0.1)
	wantAtLeast(t, "seconds for which the volume throttled", flatOut.Brokers[0].Volume.ThrottledSec, 1)
	wantAbove(t, "the broker's CPU seconds", flatOut.Brokers[0].CPUSec, 0)

	// The late group gets what the writes leave of the volume, which has to be more than the ingress.
	run := u.run(lab + "rate: 1MB/s\nbackfill: {backlog: 12MB, timeout: 60s}")
	b := run.Trials[0].Backfill
	wantEqual(t, "the backlog drained", b.Drained, true)
	wantAtLeast(t, "backlog", b.Backlog, 12e6)
	wantAtLeast(t, "bytes read from the volume", b.VolumeRead, 8e6)
	wantAtLeast(t, "seconds to drain", b.DrainSec, 3)
	// The group's own rate may pass the limit, since it reads the newest bytes from the cache.
	wantAtMost(t, "bytes a second read from the volume", float64(b.VolumeRead)/float64(b.DrainSec), 4e6*1.1)
	timeline, err := run.Timeline(0)
	u.must(err)
	beforeBackfill := result.Sum(timeline.Seconds[:9])
	wantEqual(t, "bytes read from the volume before the backfill", beforeBackfill.Brokers[0].VolumeRead, 0)
	charts := strings.Join(u.browse(run.Dir+"/report.html").Charts, " ")
	wantText(t, "charts", charts, "volume reads", "backfill starts")
	u.wantNothingLeft("the runs")
}

func TestDrillsLoseNoAckedRecord(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.run(`
cluster: {lab: {brokers: 3, jit: quick}}
topic: {partitions: 6, config: {min.insync.replicas: 2}}
producers: {count: 2, config: {linger.ms: 20}}
rate: 500rec/s
verify: true
warmup: 1s
duration: 1s
matrix:
  cases:
    - {engine: batch, drill: {action: kill, broker: 1, at: 2s, down_for: 1s}}
    - {engine: record, drill: {action: kill, broker: 3, at: 2s, down_for: 1s}}
    - drill: {action: stop, zone: 2, at: 2s, down_for: 3s}
      topics: [{name: hot, ingress: 3MB/s, keyed: true, hot_partitions: [50%]}, {name: cool, ingress: 1MB/s, consumer_groups: 0.5}]
    - {drill: {action: replace, at: 2s, down_for: 1s}}`)
	for i, trial := range run.Trials {
		d, v := trial.Drill, trial.Verification
		name := fmt.Sprintf("trial %d (%s, %s): ", i+1, d.Action, trial.Engine)
		t.Log(name + trial.Reason)
		wantEqual(t, name+"back in sync", d.InSync, true)
		wantAbove(t, name+"records verified", v.Acked, 0)
		wantEqual(t, name+"records verified", v.Acked, trial.Offsets.Acked)
		wantEqual(t, name+"records lost", v.Lost, 0)
		wantEqual(t, name+"records duplicated", v.Duplicated, 0)
		wantEqual(t, name+"records reordered", v.Reordered, 0)
		wantEqual(t, name+"records failed", trial.Records.Failed, 0)
		wantAtMost(t, name+"lag at the end", trial.EndLag, 500)
		if d.Action != "stop" {
			// A killed broker is noticed only when its session of 9 s ends.
			wantAtLeast(t, name+"pause, s", d.PauseSec, 5)
		}
		if d.Action == "replace" {
			wantAtLeast(t, name+"bytes rebuilt", d.RebuildBytes, 2e6)
		}
	}
	u.wantTrials(run, 4)
}

func TestVerifyNoticesRemovedRecords(t *testing.T) {
	u := newUser(t)
	l := u.oneBroker()
	const experiment = "{rate: 200rec/s, warmup: 0s, duration: 7s, verify: true, topic: {partitions: 1}}"
	c := u.startRun(experiment, on(l)).says("2s left")
	var remove kadm.Offsets
	for _, name := range u.ours(l) {
		if strings.HasSuffix(name, "-t1") {
			remove.AddOffset(name, 0, 123, -1)
		}
	}
	if _, err := kadm.NewClient(u.client(l)).DeleteRecords(t.Context(), remove); err != nil {
		t.Fatal(err)
	}
	trial := c.results(1).Trials[0]
	u.wantVerdict(trial, result.Invalid)
	want := result.Verification{Acked: 1400, Read: 1277, Lost: 123, Deleted: 123}
	wantEqual(t, "verification", *trial.Verification, want)
}

func TestTransactionsCountWhenTheyCommit(t *testing.T) {
	u := newUser(t)
	l := u.oneBroker()
	run := u.run(`{rate: 200rec/s, warmup: 2s, duration: 3s, verify: true, topic: {partitions: 1},
  producers: {transactions: {duration: 30s, records: 100}},
  consumers: {config: {isolation.level: read_committed}}}`, on(l), "--keep-topics")
	defer func() { u.start("clean").exits(0) }()
	trial := run.Trials[0]
	u.wantVerdict(trial, result.Held)
	// A transaction takes half a second to fill, and each leaves one marker.
	wantAtLeast(t, "produce p50, ms", trial.Produce.P50, 200)
	wantAtLeast(t, "end-to-end p50, ms", trial.EndToEnd.P50, 200)
	wantEqual(t, "records read back", trial.Verification.Read, 1000)
	wantEqual(t, "end offsets", trial.Offsets.End, 1010)
	first := u.client(l, kgo.ConsumeTopics(trial.TopicNames...)).PollFetches(t.Context()).Records()[0]
	if !first.Attrs.IsTransactional() {
		t.Error("the records are not transactional")
	}
}

func TestSyncAgainstAsyncIsADifferenceBeyondNoise(t *testing.T) {
	u := newUser(t)
	run := u.run(`{rate: max, repeats: 4, warmup: 0s, duration: 1s, consumers: {groups: 0},
  producers: {record_size: 100B, config: {linger.ms: 0}},
  matrix: {producers.mode: [async, sync]}}`, on(u.oneBroker()))
	for i, trial := range run.Trials {
		if trial.Series != i%2 || trial.Repeat != i/2 {
			t.Fatalf("trial %d is not interleaved: %+v", i+1, trial.Plan)
		}
	}
	timeline, _ := run.Timeline(1)
	sync := result.Sum(timeline.Seconds)
	wantAbove(t, "batches of a synchronous producer", sync.Batches, 0)
	wantEqual(t, "records in those batches", sync.BatchRecords, sync.Batches)

	type comparisons struct{ Comparisons []analysis.Comparison }
	compared := decode[comparisons](u.start("compare", run.Dir, "--json").exits(0)).Comparisons[0]
	wantEqual(t, "first metric", compared.Differences[0].Metric, "acked_bytes_per_sec")
	wantEqual(t, "sync against async", compared.Differences[0].Conclusion, analysis.Lower)
	wantEqual(t, "modes compared", compared.Settings["producers.mode"], [2]string{"async", "sync"})
	for _, c := range decode[comparisons](u.start("compare", run.Dir, run.Dir, "--json").exits(0)).Comparisons {
		wantEqual(t, "a run against itself", c.Differences[0].Conclusion, analysis.WithinNoise)
	}
}

func TestAMissedObjectiveIsExitThree(t *testing.T) {
	u := newUser(t)
	const experiment = "rate: 20rec/s\nwarmup: 0s\nduration: 1s\nproducers: {config: {linger.ms: 300}}\nobjective: "
	u.run(experiment+"{end_to_end_p99: 5s}", on(u.oneBroker()))
	trial := u.startRun(experiment+"{produce_p99: 100ms}", on(u.oneBroker())).results(3).Trials[0]
	u.wantVerdict(trial, result.Held)
	wantEqual(t, "the objective is met", trial.Objective.Met, false)
}
