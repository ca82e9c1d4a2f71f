package cli

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"brokerfit/internal/config/snapshot"
	"brokerfit/internal/core/balance"
	"brokerfit/internal/core/model"
	"brokerfit/internal/move/plan"
	"brokerfit/internal/move/resize"
	"brokerfit/internal/observe/check"
)

const skewedSnapshot = "../../examples/snapshot.json"

func TestAPlanFromASnapshot(t *testing.T) {
	out := filepath.Join(t.TempDir(), "plan.json")
	page := filepath.Join(t.TempDir(), "plan.html")
	shown := brokerfit(t, "move", "plan", "--snapshot", skewedSnapshot, "--balance", "--explain", "--out", out, "--html", page)
	golden(t, "move-plan.txt", shown.stdout)
	brokerfit(t, "move", "apply", out, "--yes").fails(t, 4, "from a snapshot alone")
	html, _ := os.ReadFile(page)
	wantText(t, "page", string(html), "Load by broker", "Best possible")
}

// The witness is check, which works the losses out with the model and not with the planner's own sums.
func TestAPlansLoadIsWhatCheckFinds(t *testing.T) {
	seen := fourBrokers(9, 1, 2, 1, 7, 1, 1, 3, 9, 1, 1, 1)
	plannedFor := func(s *snapshot.Snapshot) plan.Plan {
		return document[plan.Plan](t, "move", "plan", "--balance", "--network=100MB/s", "--snapshot", snapshotToCheck(t, s))
	}
	planned := plannedFor(seen)
	agrees := func(loads []balance.BrokerLoad, verdict check.Status) {
		report := checked(t, seen, verdict, "--network=100MB/s")
		for _, load := range loads {
			use := checkedUse(report, int(load.Broker), model.NetworkOut)
			wantBelow(t, "difference in network out", math.Abs(load.NetworkOut-use.Peak*use.Limit), 1)
			wantBelow(t, "the same after a loss", math.Abs(load.OutAfterLoss-max(use.Peak, use.BrokerDown)*use.Limit), 1)
		}
	}
	agrees(planned.Load.Before, check.Critical)
	for _, m := range planned.Moves() {
		seen.Topics[0].Partitions[m.Partition].Replicas = m.To
	}
	agrees(planned.Load.After, check.OK)
	again := plannedFor(seen)
	wantEqual(t, "moves of a second plan", again.Count(), 0)
}

func TestBrokersOfAnotherType(t *testing.T) {
	add := []string{"move", "plan", "--snapshot", skewedSnapshot, "--add=7,8,9"}
	share := func(flags ...string) float64 {
		var added, all float64
		for _, b := range document[plan.Plan](t, append(add, flags...)...).Load.After {
			all += b.NetworkIn
			if b.Broker >= 7 {
				added += b.NetworkIn
			}
		}
		return added / all
	}
	wantBelow(t, "share of alike brokers", share(), 0.4)
	wantAtLeast(t, "share of brokers of twice the size", share("--broker-type=7,8,9=2x"), 0.45)
	wantBelow(t, "share of small brokers", share("--broker-type=7,8,9=kafka.m5.large,volume-size=1TiB"), 0.25)
	for value, said := range map[string]string{
		"7":             "write it like 4,5,6=m7g.xlarge",
		"7=0x":          "out of range",
		"7=kafka.m5.lg": "--broker-type",
		"7=nework=1":    "--broker-type",
		"12=2x":         "broker 12 is not in the cluster",
	} {
		brokerfit(t, append(add, "--broker-type", value)...).fails(t, 2, said)
	}
}

type withSteps struct{ Resize resize.Way }

func TestTheStepsTierOnlyTheTopicsThatKafkaCanTier(t *testing.T) {
	way := document[withSteps](t, "size", "--snapshot", skewedSnapshot, "--steps", "--candidates=kafka.m7g.*").Resize
	tiering := way.Steps[1]
	wantEqual(t, "who tiers the topics", tiering.By, resize.Operator)
	names, _, _ := strings.Cut(strings.TrimPrefix(tiering.Commands[0], "for topic in "), ";")
	wantEqual(t, "topics to tier", names, "clicks orders logs backups audit")
}

func TestTheStepsToAnOption(t *testing.T) {
	steps := []string{"size", "--snapshot", skewedSnapshot, "--steps"}
	onMSK := append(slices.Clone(steps), "--candidates=kafka.m7g.*")
	_, text, _ := strings.Cut(brokerfit(t, onMSK...).stdout, "The way to")
	golden(t, "size-steps.txt", "The way to"+text)

	way := document[withSteps](t, append(steps, "--platform=ec2")...).Resize
	wantEqual(t, "method to another platform", way.Method, resize.NewCluster)
	wantAtLeast(t, "cost of the overlap", way.OverlapUSD, 1)

	way = document[withSteps](t, append(steps, "--instance=i3en.3xlarge", "--candidates=m7g.*")...).Resize
	wantEqual(t, "method from local disks to volumes", way.Method, resize.NewBrokers)
	move := way.Steps[slices.IndexFunc(way.Steps, func(s resize.Step) bool { return s.By == resize.Brokerfit })]
	wantEqual(t, "refusal", move.Refusal, "")
	wantAtMost(t, "peak of the fullest disk", move.PeakDiskShare, 0.85)

	// The command that it prints plans the same move.
	command, _, _ := strings.Cut(move.Commands[0], " --out")
	command = strings.Replace(command, `--bootstrap-server "$BOOTSTRAP"`, "", 1)
	planned := document[plan.Plan](t, strings.Fields(command)[1:]...)
	wantAtMost(t, "the command's time over the step's", planned.Seconds/move.Seconds, 1.1)
	wantAtLeast(t, "the command's time over the step's", planned.Seconds/move.Seconds, 0.9)

	way = document[withSteps](t, append(steps, "--instance=express.m7g.large", "--candidates=express.*")...).Resize
	pauses := func(s resize.Step) bool {
		return s.By == resize.MSK && strings.Contains(s.Text, "intelligent rebalancing")
	}
	wantEqual(t, "a step pauses intelligent rebalancing", slices.ContainsFunc(way.Steps, pauses), true)

	brokerfit(t, "size", "--ingress=1MB/s", "--steps").fails(t, 2, "add --snapshot")
	brokerfit(t, append(steps, "--option=9999")...).fails(t, 2, "--option: 9999")
}
