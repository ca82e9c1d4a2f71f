package main

import (
	"context"
	"fmt"

	"brokerfit/internal/core/units"
	"brokerfit/internal/loadtest/result"
)

// fixedShapes searches the labs of the experiment files in this folder, starting from the prediction.
func fixedShapes(ctx context.Context, r runner, s *section) error {
	var folders []result.Folder
	for _, name := range []string{"network-3", "broker-down", "volume-3", "network-6", "volume-6", "network-3-fewer-copies"} {
		folder, err := r.run(ctx, "validate/"+name+".yaml")
		if err != nil {
			return err
		}
		folders = append(folders, folder)
	}
	s.limits(folders)
	return nil
}

func (s *section) limits(folders []result.Folder) {
	s.heading("Fixed shapes, searched from the prediction", folders[0])
	s.say("One search each. The targets are 5%% from the prediction, and a bracket of 3%% in at most 8 trials.")
	s.say("A search starts 1.4%% below the prediction and steps by 2.9%%, so the figures fall on that grid.")
	s.say("The last column is what the cluster carried when it was overloaded. With a limited network, that is off the grid.")
	s.say("A limited volume queues its writes, as a page cache does. There the cluster acks all that is offered,")
	s.say("and the trial fails because the queue grows.\n")
	s.row("Brokers", "Limit on each", "Replication", "Groups", "Predicted",
		"Held", "Failed", "Trials", "Held against predicted", "Carried in overload")
	s.say("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, f := range folders {
		for i, series := range f.Series {
			s.limitRow(series, f.TrialsOf(i))
		}
	}
}

func (s *section) limitRow(series result.Series, trials []result.Trial) {
	brokers := fmt.Sprint(series.Cluster.Brokers)
	if down := series.Settings["cluster.lab.down"]; down != "" {
		brokers += ", " + down + " down"
	}
	s.row(
		brokers,
		series.Model.Bottleneck.Label()+" "+units.FormatRate(series.Model.Limits[0].Capacity),
		fmt.Sprint(trials[0].Replication),
		fmt.Sprint(trials[0].Groups),
		mb(series.Predicted),
		s.searchCells(trials),
		s.within(series.MaxHeld, series.Predicted, 0.05),
		carriedInOverload(trials),
	)
}
