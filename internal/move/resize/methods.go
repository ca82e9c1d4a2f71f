package resize

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"brokerfit/internal/config/snapshot"
	"brokerfit/internal/core/model"
	"brokerfit/internal/core/sizer"
	"brokerfit/internal/core/units"
	"brokerfit/internal/move/plan"
)

// mskCommand is an operation of MSK on the user's cluster. Each one changes the cluster's version.
func mskCommand(operation, flags string) string {
	return "aws kafka " + operation + ` --cluster-arn "$ARN" --current-version "$VERSION" ` + flags
}

// addChange adds a step that MSK carries out on its own clusters, and the operator on others.
func (g *guide) addChange(text, operation, flags string) *Step {
	if g.isMSK {
		return g.add(MSK, text, mskCommand(operation, flags))
	}
	return g.add(Operator, text)
}

// inPlace grows before it shrinks, so that the cluster never has less than both its present and its final capacity.
func (g *guide) inPlace() {
	g.Method = InPlace
	from, to := g.present.Loaded, g.target.Loaded
	during := *from.Cluster
	g.enableTiering()
	g.growVolumes(&during)
	changesType := from.Instance.Name != to.Instance.Name
	changesTypeFirst := changesType && to.Instance.VCPU.Value >= from.Instance.VCPU.Value
	if changesTypeFirst {
		g.changeType(from.Brokers)
		during.Instance = to.Instance
		during.Disk = to.Disk
	}
	if from.Instance.Express {
		g.add(MSK, "Pause intelligent rebalancing, which blocks every reassignment while it is on. "+
			"Or leave it on and skip the move: MSK then places the partitions itself, by rules of its own.",
			mskCommand("update-rebalancing", "--rebalancing Status=PAUSED"))
	}
	goal := plan.Goal{Balance: true}
	countFlag := fmt.Sprint("--target-number-of-broker-nodes ", to.Brokers)
	if more := to.Brokers - from.Brokers; more > 0 {
		goal.Add = g.newIDs(more)
		g.addChange(fmt.Sprintf("Add %s like the others%s.", units.Plural(more, "broker"), g.inRacks()), "update-broker-count", countFlag)
	}
	goal.Drain = g.surplus()
	g.addMove(goal, &during, &during)
	if len(goal.Drain) > 0 {
		g.addChange("Remove the brokers "+plan.FormatBrokers(goal.Drain)+", which are empty.", "update-broker-count", countFlag)
		g.OverlapDayUSD = g.dayOfABroker() * float64(len(goal.Drain))
	}
	if changesType && !changesTypeFirst {
		g.changeType(to.Brokers)
	}
	if g.isMSK {
		g.Notes = append(g.Notes, `"aws kafka describe-cluster" gives each operation its $VERSION. `+
			"MSK's own time to add or remove brokers, or to change volumes, is not counted.")
	}
}

// growVolumes also changes the cluster, to what it is from then on.
func (g *guide) growVolumes(c *model.Cluster) {
	to := g.target.Loaded
	if !to.HasDisks() || to.Disk.Fixed {
		return
	}
	if c.GiB > to.GiB {
		g.noteKeptVolumes(c)
	}
	if c.GiB >= to.GiB && c.ProvisionedMiB >= to.ProvisionedMiB {
		return
	}
	c.GiB = max(c.GiB, to.GiB)
	c.ProvisionedMiB = max(c.ProvisionedMiB, to.ProvisionedMiB)
	flags := fmt.Sprintf("--volume-size-gb %.0f", c.GiB)
	if c.ProvisionedMiB > 0 {
		flags += fmt.Sprintf(" --provisioned-throughput Enabled=true,VolumeThroughput=%.0f", c.ProvisionedMiB)
	}
	g.addChange("Grow each broker's storage to "+c.Describe()+".", "update-storage", flags)
}

// noteKeptVolumes says what the cluster costs with volumes that are larger than the option's.
func (g *guide) noteKeptVolumes(c *model.Cluster) {
	extra := g.target.Option.Costs.Storage * (c.GiB/g.target.Loaded.GiB - 1)
	resized := g.target.Option.MonthlyUSD + extra
	note := fmt.Sprintf("%s cannot shrink a volume, so each stays at %s GiB. The cluster then costs %s a month, which is %s more than the option",
		c.Platform.Facts().Name, units.Number(c.GiB), units.USD(resized), units.USD(extra))
	if saving := g.present.MonthlyUSD - resized; saving > 0 {
		note += " and " + units.USD(saving) + " less than today"
	}
	g.Notes = append(g.Notes, note+". Only a new cluster gets the option's price.")
}

func (g *guide) changeType(brokers int) {
	option := g.target.Option
	text := "Change the brokers to " + option.Instance + ", one at a time. Each keeps its volumes, and must be in sync before the next stops."
	step := g.addChange(text, "update-broker-type", "--target-instance-type "+option.Instance)
	step.Seconds = option.RestartSec * float64(brokers) / float64(option.Brokers)
}

func (g *guide) ontoNewBrokers() {
	g.Method = NewBrokers
	option := g.target.Option
	g.enableTiering()
	goal := plan.Goal{With: g.newIDs(option.Brokers)}
	for _, broker := range g.Snapshot.Brokers {
		goal.Replace = append(goal.Replace, broker.ID)
	}
	slices.Sort(goal.Replace)
	g.add(Operator, fmt.Sprintf("Start %s, each with %s, as the brokers %s of the same cluster%s.",
		option.Name(), option.Storage.Describe(), plan.FormatBrokers(goal.With), g.inRacks()))
	g.addMove(goal, g.present.Loaded.Cluster, g.target.Loaded.Cluster)
	g.add(Operator, "Give the clients the new brokers' addresses to start from. Then stop the brokers "+
		plan.FormatBrokers(goal.Replace)+", which are empty, and delete them. Move any controller that runs on them first.")
	g.OverlapDayUSD = g.dayOfABroker() * float64(g.present.Brokers)
}

func (g *guide) toNewCluster(reason string) {
	g.Method = NewCluster
	option := g.target.Option
	g.add(Operator, fmt.Sprintf("Create a new cluster of %s, each with %s, since %s. "+
		"Give export the other flags that size had.", option.Name(), option.Storage.Describe(), reason),
		fmt.Sprintf("brokerfit export --snapshot %s --option %d", shellescape.Quote(g.SnapshotFile), g.Way.Rank))
	mirror := g.add(Operator, "Mirror the topics and the groups' offsets, with MirrorMaker 2 or, between MSK clusters, MSK Replicator. "+
		"move works only within one cluster.")
	for _, t := range g.present.Loaded.Topics {
		mirror.Bytes += t.Size
	}
	if rate := g.mirrorRate(); rate > 0 {
		mirror.Seconds = mirror.Bytes / rate
	}
	if to := g.target.Loaded; to.HasDisks() {
		mirror.PeakDisk = to.DiskNeed()
		mirror.PeakDiskShare = mirror.PeakDisk / to.DiskSpace()
	}
	g.add(Operator, "Switch the consumers, and then the producers. Delete the old cluster once nothing uses it.")
	g.OverlapDayUSD = daily(g.present.MonthlyUSD - g.present.Costs.CrossZone)
	g.Notes = append(g.Notes, "The mirror's time is the least that both clusters' spare capacity allows. "+
		"The mirror's own machines and traffic, and the time that the clients take to switch, are not counted.")
	staysOnPlatform := func(o sizer.Option) bool { return o.Platform == g.present.Platform }
	if i := slices.IndexFunc(g.Advice.Options, staysOnPlatform); i >= 0 && !staysOnPlatform(option) {
		g.Notes = append(g.Notes, fmt.Sprintf("The cheapest on the present platform is %s: --option %d.", g.Advice.Options[i].Name(), i+1))
	}
}

// mirrorRate is how fast the old data can go across, beside the live traffic. The mirror reads that too.
func (g *guide) mirrorRate() float64 {
	from, to := g.present.Loaded, g.target.Loaded
	limits := from.BrokerLimits(0)
	outcome := from.AverageSpread().After(model.Loss{})
	var canSend float64
	for broker := range from.Brokers {
		spare, _ := limits.CopyRate(model.Copying{Sends: true}, outcome.Traffic(broker)[0].Times(from.PeakWire))
		canSend += spare
	}
	canTake := g.target.Option.Healthy * to.WirePerByte
	return math.Max(0, min(canSend, canTake)-from.AverageWire)
}

// newIDs follow the highest that is in use.
func (g *guide) newIDs(count int) (ids []int32) {
	highest := slices.MaxFunc(g.Snapshot.Brokers, func(a, b snapshot.Broker) int { return cmp.Compare(a.ID, b.ID) }).ID
	for i := range int32(count) {
		ids = append(ids, highest+1+i)
	}
	return ids
}

func (g *guide) inRacks() string {
	if g.Snapshot.Zones() > 1 {
		return ", so that each zone has as many"
	}
	return ""
}

// surplus are the brokers to remove: each time from the rack that has most, the one that holds least.
func (g *guide) surplus() (ids []int32) {
	held := map[int32]float64{}
	for _, t := range g.Snapshot.Topics {
		for _, p := range t.Partitions {
			for _, id := range p.Replicas {
				held[id] += *cmp.Or(p.Size, new(0.0))
			}
		}
	}
	inRack := map[string]int{}
	for _, broker := range g.Snapshot.Brokers {
		inRack[broker.Rack]++
	}
	left := slices.Clone(g.Snapshot.Brokers)
	for len(left) > g.target.Option.Brokers {
		next := slices.MinFunc(left, func(a, b snapshot.Broker) int {
			return cmp.Or(inRack[b.Rack]-inRack[a.Rack], cmp.Compare(held[a.ID], held[b.ID]), cmp.Compare(b.ID, a.ID))
		})
		ids = append(ids, next.ID)
		inRack[next.Rack]--
		left = slices.DeleteFunc(left, func(b snapshot.Broker) bool { return b.ID == next.ID })
	}
	slices.Sort(ids)
	return ids
}
