package main

import (
	"context"
	"fmt"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
)

// recovery times a backfill, and the rebuild of a broker.
func recovery(ctx context.Context, r runner, s *section) error {
	backfill, err := r.run(ctx, "examples/aws/backfill.yaml")
	if err != nil {
		return err
	}
	drill, err := r.run(ctx, "examples/drill.yaml")
	if err != nil {
		return err
	}
	s.heading("Backfill and rebuild", backfill)
	s.say("| What | Figure |\n|---|---|")
	s.backfill(backfill.Trials[0])
	s.drill(drill.Trials[0])
	s.say("\nThe backfill's time can differ tenfold between runs, probably by [which connections share a network thread](lab.md#limits).")
	return nil
}

func (s *section) backfill(t result.Trial) {
	b := t.Backfill
	backlog := units.FormatBytes(float64(b.Backlog))
	volumeRead := s.target(b.VolumeRead > 0, "%s", units.FormatBytes(float64(b.VolumeRead)))
	p99Before := units.FormatSeconds(b.Phases[0].ProduceP99 / 1e3)
	p99During := units.FormatSeconds(b.Phases[1].ProduceP99 / 1e3)
	drained := fmt.Sprintf("Drained in %d s", b.DrainSec)
	if !b.Drained {
		drained = s.target(false, "Not drained after %d s", b.DrainSec)
	}
	s.say("| Backfill of %s at %s | %s, with %s of volume reads; produce p99 went from %s to %s |",
		backlog, units.FormatRate(t.Offered), drained, volumeRead, p99Before, p99During)
}

func (s *section) drill(t result.Trial) {
	d := t.Drill
	s.say("| Rebuild of a killed and wiped broker at %s | "+
		"%s in %s; the model predicts %s, %s from that (target 20%%) |",
		units.FormatRate(t.Offered), units.FormatBytes(d.RebuildBytes), units.FormatSeconds(d.RebuildSec),
		units.FormatSeconds(d.PredictedSec), s.within(d.PredictedSec, d.RebuildSec, 0.2))

	v := t.Verification
	lost := s.target(v.Lost == 0, "%d", v.Lost)
	s.say("| Records in that drill, with `acks: all` | "+
		"%s acked; %s lost, %d duplicated, %d reordered; the longest waited %s |",
		units.Count(v.Acked), lost, v.Duplicated, v.Reordered, units.FormatSeconds(d.PauseSec))
}
