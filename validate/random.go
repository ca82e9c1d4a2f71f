package main

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"brokerfit/internal/core/model"
	"brokerfit/internal/core/units"
	"brokerfit/internal/files/safefile"
	"brokerfit/internal/loadtest/result"
)

const usualSeed = 1

var seed = flag.Uint64("seed", usualSeed, "seed of the random shapes")

// randomShapes searches labs that nobody chose, without telling the search what the model expects.
func randomShapes(ctx context.Context, r runner, s *section) error {
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	shapes := drawShapes(*seed)
	var folders []result.Folder
	for i, drawn := range shapes {
		file := filepath.Join(r.out, fmt.Sprintf("random-%d-%02d.yaml", *seed, i+1))
		if err := safefile.Write(file, []byte(drawn.experiment())); err != nil {
			return err
		}
		folder, err := r.run(ctx, file)
		if err != nil {
			return err
		}
		folders = append(folders, folder)
	}
	if *seed != usualSeed {
		s.command += fmt.Sprint(" -seed ", *seed)
	}
	s.random(shapes, folders)
	return nil
}

func (s *section) random(shapes []shape, folders []result.Folder) {
	s.heading("Random shapes, searched blind", folders[0])
	s.say("These are all %d shapes of seed %d; `-seed` draws others. Records have no keys, and the partitions "+
		"divide among the brokers.", len(shapes), *seed)
	s.say("Each search starts from a flat-out probe, and never sees the prediction. It ends when the rates that held " +
		"and failed are within 3%%,")
	s.say("so what held is up to 3%% below the lab's limit. The target is 5%% from the prediction. " +
		"The limit that binds is in bold.\n")
	s.row("Brokers", "Volume", "Network out", "Partitions", "Replication", "Groups", "Producers", "Record",
		"`batch.size`", "`linger.ms`", "Predicted", "Held", "Failed", "Trials", "Held against predicted")
	s.say("|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	var errorSizes []float64
	for i, drawn := range shapes {
		series := folders[i].Series[0]
		s.randomRow(drawn, series, len(folders[i].Trials))
		errorSizes = append(errorSizes, math.Abs(series.MaxHeld/series.Predicted-1))
	}
	slices.Sort(errorSizes)
	median := (errorSizes[(len(errorSizes)-1)/2] + errorSizes[len(errorSizes)/2]) / 2
	s.say("\nThe error is %.1f%% at the median, and %.1f%% at worst.", 100*median, 100*slices.Max(errorSizes))
	for i, folder := range folders {
		if failedOnABusyHost(folder) {
			s.say("In row %d, this machine's CPU was over 90%% busy at the rate that failed, so it may have set the limit.", i+1)
		}
	}
}

func failedOnABusyHost(folder result.Folder) bool {
	return slices.ContainsFunc(folder.Trials, func(t result.Trial) bool {
		return t.Offered == folder.Series[0].MinFailed && !t.Passed() && t.HostCPU > 0.9
	})
}

func (s *section) randomRow(drawn shape, series result.Series, trials int) {
	limitCell := func(kBPerSec int, r model.Resource) string {
		switch {
		case kBPerSec == 0:
			return "-"
		case r == series.Model.Bottleneck:
			return "**" + mb(float64(kBPerSec)*1000) + "**"
		}
		return mb(float64(kBPerSec) * 1000)
	}
	failed := mb(series.MinFailed)
	if series.Obstacle != "" {
		failed = s.target(false, "%s", series.Obstacle)
	}
	s.row(
		fmt.Sprint(drawn.brokers),
		limitCell(drawn.volume, model.Volume),
		limitCell(drawn.network, model.NetworkOut),
		fmt.Sprint(drawn.partitions),
		fmt.Sprint(drawn.replication),
		fmt.Sprint(drawn.groups),
		fmt.Sprint(drawn.producers),
		units.FormatBytes(float64(drawn.recordBytes)),
		units.FormatBytes(float64(drawn.batchBytes)),
		fmt.Sprint(drawn.lingerMs),
		mb(series.Predicted),
		mb(series.MaxHeld),
		failed,
		fmt.Sprint(trials),
		s.within(series.MaxHeld, series.Predicted, 0.05),
	)
}
