package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow runs a guide's commands in a shell, as a reader would, and returns what they print.
// The replacements are pairs of texts, each of which must be in the guide.
func (u *user) follow(guide string, replacements ...string) string {
	u.Helper()
	blocks := []string{"set -eu\n"}
	for _, block := range shellBlock.FindAllStringSubmatch(u.read("../docs/guides/"+guide), -1) {
		blocks = append(blocks, block[1])
	}
	script := strings.Join(blocks, "")
	for i := 0; i < len(replacements); i += 2 {
		wantText(u, guide, script, replacements[i])
	}
	examples, err := filepath.Abs("../examples")
	u.must(err)
	u.must(os.Symlink(examples, u.path("examples")))
	u.must(os.Mkdir(u.path("bin"), 0o700))
	u.must(os.Symlink(binary, u.path("bin/brokerfit")))
	shell := exec.CommandContext(u.Context(), "bash", "-c", strings.NewReplacer(replacements...).Replace(script))
	shell.Dir = u.dir
	shell.Env = append(append(os.Environ(), u.env...), "PATH="+u.path("bin")+":"+os.Getenv("PATH"))
	output, err := shell.CombinedOutput()
	if err != nil {
		u.Fatalf("following %s: %v\n%s", guide, err, output)
	}
	return string(output)
}

func TestTheGuideToCuttingABill(t *testing.T) {
	u := newUser(t)
	output := u.follow("cut-the-bill.md", "broker:9092", u.oneBroker().Bootstrap+" --window 2s")
	wantText(t, "output", output, "OK: every broker", "so that saves", "The way to")
}

func TestTheGuideToANewCluster(t *testing.T) {
	u := newUser(t)
	wantText(t, "output", u.follow("size-a-new-cluster.md"), "The cheapest fit is", "held")
	wantText(t, "the export", u.read(u.path("deploy/terraform/main.tf")), "aws_msk_cluster")
}

func TestTheGuideToGatingAnUpgrade(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// This is a short try, on one broker. It has too few repeats for the gate to pass.
	const firstTry = " --duration 4s --set repeats=1 --set cluster.lab.brokers=1"
	u.follow("gate-an-upgrade.md", "--out results/upgrade", "--out results/upgrade"+firstTry, "comment.md", "comment.md || test $? = 3")
	wantText(t, "the comment", u.read(u.path("comment.md")), "3.9.1", "4.3.2")
}
