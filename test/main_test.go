// Package test drives the built binary against real Kafka brokers and a real browser.
package test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"brokerfit/internal/loadtest/lab"
	"brokerfit/internal/loadtest/result"
)

var (
	scratch, binary string
	// atExit stops what the tests share.
	atExit []func()
)

func TestMain(m *testing.M) {
	if steps := os.Getenv(stepsVariable); steps != "" {
		runMortal(steps)
	} else if skew := os.Getenv(skewVariable); skew != "" {
		runSkewed(skew)
	}
	var err error
	if scratch, err = os.MkdirTemp("", "brokerfit-test-"); err != nil {
		panic(err)
	}
	binary = filepath.Join(scratch, "brokerfit")
	code := 1
	build := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", binary, "../cmd/brokerfit")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("building: %v\n%s", err, output)
	} else {
		code = m.Run()
	}
	for _, stop := range atExit {
		stop()
	}
	os.RemoveAll(scratch)
	os.Exit(code)
}

// user has a working folder and a state folder of their own. Only the download cache is shared.
type user struct {
	testing.TB
	dir string
	env []string
}

func newUser(t testing.TB) *user {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real brokers")
	}
	need(t, "java")
	dir := t.TempDir()
	env := []string{"BROKERFIT_STATE_DIR=" + filepath.Join(dir, "state"), "AWS_EC2_METADATA_DISABLED=true"}
	return &user{TB: t, dir: dir, env: env}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) string {
	u.Helper()
	if err := os.WriteFile(u.path(name), []byte(text), 0o600); err != nil {
		u.Fatal(err)
	}
	return name
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

type command struct {
	*exec.Cmd
	user           *user
	stdout, stderr lockedBuffer
	done           chan struct{}
}

func (u *user) start(args ...string) *command {
	u.Helper()
	return u.startWith(func(*exec.Cmd) {}, args...)
}

func (u *user) startWith(prepare func(*exec.Cmd), args ...string) *command {
	u.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	c := &command{Cmd: exec.CommandContext(ctx, binary, args...), user: u, done: make(chan struct{})}
	c.Dir = u.dir
	c.Env = append(os.Environ(), u.env...)
	c.Stdout = &c.stdout
	c.Stderr = &c.stderr
	prepare(c.Cmd)
	if err := c.Start(); err != nil {
		u.Fatal(err)
	}
	go func() {
		_ = c.Wait() // exits checks the code
		close(c.done)
	}()
	u.Cleanup(func() {
		cancel()
		<-c.done
	})
	return c
}

// exits waits for the command, and checks its exit code and what it said on stderr.
func (c *command) exits(code int, said ...string) *command {
	c.user.Helper()
	<-c.done
	if got := c.ProcessState.ExitCode(); got != code {
		c.user.Fatalf("%v: exit %d, want %d\n%s\n%s", c.Args[1:], got, code, c.stdout.String(), c.stderr.String())
	}
	for _, text := range said {
		if !strings.Contains(c.stderr.String(), text) {
			c.user.Errorf("%v did not say %q:\n%s", c.Args[1:], text, c.stderr.String())
		}
	}
	return c
}

// says waits until the command has written the text on stderr.
func (c *command) says(text string) *command {
	c.user.Helper()
	for !strings.Contains(c.stderr.String(), text) {
		select {
		case <-c.done:
			// It may have said the text just before it ended.
			if !strings.Contains(c.stderr.String(), text) {
				c.user.Fatalf("%v ended without saying %q:\n%s", c.Args[1:], text, c.stderr.String())
			}
		case <-time.After(20 * time.Millisecond):
		}
	}
	return c
}

func decode[T any](c *command) (document T) {
	c.user.Helper()
	if err := json.Unmarshal([]byte(c.stdout.String()), &document); err != nil {
		c.user.Fatalf("stdout is not one JSON document: %v\n%s", err, c.stdout.String())
	}
	return document
}

// run carries out an experiment that is expected to finish.
func (u *user) run(experiment string, args ...string) result.Folder {
	u.Helper()
	return u.startRun(experiment, args...).results(0)
}

func (u *user) startRun(experiment string, args ...string) *command {
	u.Helper()
	out, err := os.MkdirTemp(u.dir, "out-")
	if err != nil {
		u.Fatal(err)
	}
	file := u.write(filepath.Base(out)+".yaml", experiment)
	return u.start(append([]string{"run", file, "--out", out, "--json"}, args...)...)
}

// out is the results folder of a command from startRun.
func (c *command) out() string { return c.Args[4] }

// results waits for a run to exit with the code, and opens what it saved.
func (c *command) results(code int) result.Folder {
	c.user.Helper()
	printed := decode[result.Run](c.exits(code))
	folder, err := result.Open(c.out())
	if err != nil {
		c.user.Fatalf("opening the saved run: %v", err)
	}
	if len(folder.Trials) != len(printed.Trials) {
		c.user.Fatalf("the saved run has %d trials, want the %d printed", len(folder.Trials), len(printed.Trials))
	}
	return folder
}

var (
	sharedLabs = map[string]lab.State{}
	sharing    sync.Mutex
)

// sharedLab returns a lab that stays up until the tests end.
func (u *user) sharedLab(flags ...string) lab.State {
	u.Helper()
	sharing.Lock()
	defer sharing.Unlock()
	key := strings.Join(flags, " ")
	if _, up := sharedLabs[key]; !up {
		dir := filepath.Join(scratch, fmt.Sprint("lab-", len(atExit)))
		atExit = append(atExit, func() {
			_ = exec.CommandContext(context.Background(), binary, "lab", "down", "--dir", dir).Run()
		})
		args := append([]string{"lab", "up", "--dir", dir, "--json"}, flags...)
		// The lab outlives the test that happens to start it, so it leaves no trace in that test's state folder.
		ownState := func(cmd *exec.Cmd) {
			cmd.Env = append(cmd.Env, "BROKERFIT_STATE_DIR="+filepath.Join(scratch, "state"))
		}
		sharedLabs[key] = decode[lab.State](u.startWith(ownState, args...).exits(0))
	}
	return sharedLabs[key]
}

func (u *user) oneBroker() lab.State { return u.sharedLab("--brokers", "1") }

func on(l lab.State) string { return "--bootstrap-server=" + l.Bootstrap }

func (u *user) client(l lab.State, opts ...kgo.Opt) *kgo.Client {
	u.Helper()
	opts = append(opts, kgo.SeedBrokers(strings.Split(l.Bootstrap, ",")...), kgo.MetadataMinAge(10*time.Millisecond))
	client, err := kgo.NewClient(opts...)
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(client.Close)
	return client
}

// ours lists the topics and groups on the lab whose names start as brokerfit's do.
func (u *user) ours(l lab.State) (names []string) {
	u.Helper()
	admin := kadm.NewClient(u.client(l))
	topics, topicsErr := admin.ListTopics(u.Context())
	groups, groupsErr := admin.ListGroups(u.Context())
	if err := errors.Join(topicsErr, groupsErr); err != nil {
		u.Fatal(err)
	}
	for _, name := range append(topics.Names(), groups.Groups()...) {
		if strings.HasPrefix(name, "brokerfit-2") {
			names = append(names, name)
		}
	}
	return names
}

func (u *user) eventually(what string, holds func() bool) {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatal("never happened: " + what)
		}
	}
}

// processes lists those that work in the user's folder, as a lab's do.
func (u *user) processes() (found []*process.Process) {
	all, _ := process.Processes()
	dir, _ := filepath.EvalSymlinks(u.dir)
	for _, p := range all {
		if cwd, _ := p.Cwd(); strings.HasPrefix(cwd, dir+"/") {
			found = append(found, p)
		}
	}
	return found
}

func (u *user) leftNothing() bool {
	labs, _ := os.ReadDir(u.path("state/labs"))
	return len(labs) == 0 && len(u.processes()) == 0
}

func (u *user) wantNothingLeft(after string) {
	u.Helper()
	if labs, _ := os.ReadDir(u.path("state/labs")); len(labs) > 0 {
		u.Errorf("after %s, these labs' folders are left: %v", after, labs)
	}
	if processes := u.processes(); len(processes) > 0 {
		u.Errorf("after %s, these processes are left: %v", after, processes)
	}
}

func within(got, want, tolerance float64) bool {
	return got >= want*(1-tolerance) && got <= want*(1+tolerance)
}

// peakMBOnLinux is the most memory that the ended process held. Other systems count it in other units.
func (c *command) peakMBOnLinux() float64 {
	kibibytes := c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	return float64(kibibytes) * 1024 / 1e6
}
