package resize

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"al.essio.dev/pkg/shellescape"

	"brokerfit/internal/config/snapshot"
	"brokerfit/internal/core/units"
)

const (
	remoteStorageEnable = "remote.storage.enable"
	localRetentionMs    = "local.retention.ms"
)

// bringsTiering is true if the option has tiered storage, and the present cluster has not.
func (g *guide) bringsTiering() bool {
	return g.target.Loaded.Tiered && !g.present.Loaded.Tiered
}

func (g *guide) localRetentionInMs() string {
	return strconv.FormatInt(g.target.Loaded.LocalRetention.Std().Milliseconds(), 10)
}

// enableTiering adds two steps. The brokers refuse a tiered topic until the first is done.
func (g *guide) enableTiering() {
	if !g.bringsTiering() {
		return
	}
	to := g.target.Loaded
	g.addChange("Turn on tiered storage.", "update-storage", "--storage-mode TIERED")

	topics := g.topicsToTier()
	if len(topics) == 0 {
		return
	}
	text := fmt.Sprintf("Tier %s with a local retention of %s, and wait until the brokers' logs have shrunk. The steps below count on that.",
		units.Plural(len(topics), "topic"), to.LocalRetention)
	if facts := to.Platform.Facts(); facts.LeastTieredRetention > 0 {
		text += fmt.Sprintf(" %s keeps a tiered topic for at least %s.", facts.Name, facts.LeastTieredRetention)
	}
	settings := remoteStorageEnable + "=true," + localRetentionMs + "=" + g.localRetentionInMs()
	alter := `kafka-configs.sh --bootstrap-server "$BOOTSTRAP" --alter --topic "$topic" --add-config ` + settings
	g.add(Operator, text, "for topic in "+shellescape.QuoteCommand(topics)+"; do "+alter+"; done")
}

// topicsToTier leaves out those that are compacted, or that are gone before they would leave the brokers.
func (g *guide) topicsToTier() (names []string) {
	demands := g.target.Loaded.TopicDemands()
	for i, topic := range g.Snapshot.Described() {
		if demands[i].Tierable {
			names = append(names, topic.Name)
		}
	}
	return names
}

// snapshotAsMoved has the logs as they are once tiered storage, if the option brings it, has taken their older parts.
func (g *guide) snapshotAsMoved() *snapshot.Snapshot {
	if !g.bringsTiering() {
		return g.Snapshot
	}
	to := g.target.Loaded
	tiered := *g.Snapshot
	tiered.Topics = nil
	for i, seen := range g.Snapshot.Described() {
		t := *seen
		demand := to.TopicDemands()[i]
		if demand.Tierable {
			t.Config = snapshot.Settings{}
			maps.Copy(t.Config, seen.Config)
			t.Config[remoteStorageEnable] = "true"
			t.Config[localRetentionMs] = g.localRetentionInMs()
			t.Partitions = slices.Clone(t.Partitions)
			for p, size := range demand.SizesToday(true) {
				t.Partitions[p].Size = new(size / (1 + to.Growth))
			}
		}
		tiered.Topics = append(tiered.Topics, t)
	}
	return &tiered
}
