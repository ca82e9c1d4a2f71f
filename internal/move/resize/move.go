package resize

import (
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"brokerfit/internal/core/model"
	"brokerfit/internal/core/units"
	"brokerfit/internal/move/plan"
)

// addMove plans a goal on the snapshot. The brokers of --with are as the second cluster has them, and all others as the first.
func (g *guide) addMove(goal plan.Goal, usual, replacements *model.Cluster) {
	defaults, options := plan.DefaultOptions()
	goal.Tolerance = defaults.Tolerance
	planned, err := g.plan(goal, options, usual, replacements)
	if err == nil && planned.Count() == 0 {
		return
	}
	words := slices.Concat([]string{"--snapshot", g.SnapshotFile}, goalFlags(goal))
	for _, setting := range settingsOf(usual) {
		words = append(words, "--"+setting)
	}
	if !usual.HasDisks() {
		throttle := units.Throughput(plan.AssumedCopyRate).String()
		words = append(words, "--throttle="+throttle)
		g.Notes = append(g.Notes, "The catalog has no limit on an Express broker's copies, so the move's throttle of "+throttle+" is assumed.")
	}
	if len(goal.With) > 0 {
		words = append(words, "--broker-type", commas(goal.With)+"="+strings.Join(settingsOf(replacements), ","))
	}
	step := g.add(Brokerfit, goalText(goal),
		`brokerfit move plan --bootstrap-server "$BOOTSTRAP" `+shellescape.QuoteCommand(words)+" --out resize.json",
		"brokerfit move apply resize.json")
	if err != nil {
		step.Refusal = err.Error()
		return
	}
	step.Seconds = planned.Seconds
	step.Bytes = planned.Bytes
	for _, d := range planned.Disks {
		if d.Capacity > 0 && usual.HasDisks() && d.Peak/d.Capacity > step.PeakDiskShare {
			step.PeakDiskShare = d.Peak / d.Capacity
			step.PeakDisk = d.Peak
		}
	}
	if !usual.Platform.Facts().FreeReplication {
		g.CopyUSD += bytesAcrossZones(planned) / units.GiB * g.Request.Purchase.TariffOf(usual).CrossZoneGiB
	}
}

func (g *guide) plan(goal plan.Goal, options plan.Options, usual, replacements *model.Cluster) (*plan.Plan, error) {
	limitsOf := func(c *model.Cluster) *model.BrokerLimits { return g.present.Loaded.On(c).BrokerLimits(c.Bytes()) }
	request, err := plan.NewRequest(goal, options, limitsOf(usual))
	if err != nil {
		return nil, err
	}
	request.Hardware.Others = map[int32]plan.BrokerType{}
	for _, id := range goal.With {
		request.Hardware.Others[id] = plan.BrokerType{Limits: limitsOf(replacements)}
	}
	request.Seen = plan.NewSeen(g.snapshotAsMoved(), g.present.Loaded)
	return request.PlanOffline()
}

func bytesAcrossZones(p *plan.Plan) (bytes float64) {
	racks := map[int32]string{}
	for _, broker := range p.Brokers {
		racks[broker.ID] = broker.Rack
	}
	for m := range plan.MovesOf(p.Batches) {
		for _, target := range m.Adding() {
			// A new replica copies from the leader, even where a follower is in its own zone.
			if racks[target] != racks[m.From[0]] {
				bytes += m.Size
			}
		}
	}
	return bytes
}

func commas(ids []int32) string { return strings.ReplaceAll(plan.FormatBrokers(ids), " ", "") }

func goalFlags(goal plan.Goal) (words []string) {
	for _, flag := range []struct {
		name    string
		brokers []int32
	}{{"--add", goal.Add}, {"--drain", goal.Drain}, {"--replace", goal.Replace}, {"--with", goal.With}} {
		if len(flag.brokers) > 0 {
			words = append(words, flag.name, commas(flag.brokers))
		}
	}
	if goal.Balance {
		words = append(words, "--balance")
	}
	return words
}

func goalText(goal plan.Goal) string {
	switch {
	case len(goal.Add) > 0:
		return "Give the new brokers their share. Their numbers are taken to be " + plan.FormatBrokers(goal.Add) + "."
	case len(goal.Drain) > 0:
		return "Empty the brokers " + plan.FormatBrokers(goal.Drain) + ", and balance the others."
	case len(goal.Replace) > 0:
		return "Move every partition to the new brokers."
	}
	return "Balance the brokers."
}

// settingsOf describes a cluster's brokers, as the flags of "move plan" do without their dashes.
func settingsOf(c *model.Cluster) []string {
	settings := []string{"instance=" + c.Instance.Name}
	if !c.HasDisks() {
		return settings
	}
	settings = append(settings, "storage="+c.Kind)
	if c.Disk.Fixed {
		return settings
	}
	if c.Volumes > 1 {
		settings = append(settings, fmt.Sprint("volumes=", c.Volumes))
	}
	settings = append(settings, fmt.Sprintf("volume-size=%.0fGiB", c.GiB))
	if c.ProvisionedMiB > 0 {
		settings = append(settings, fmt.Sprintf("volume-throughput=%.0fMiB/s", c.ProvisionedMiB*float64(c.Volumes)))
	}
	return settings
}
