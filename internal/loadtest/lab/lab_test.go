package lab

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"brokerfit/internal/core/model"
	"brokerfit/internal/files/userdir"
)

func release(t *testing.T) []byte {
	t.Helper()
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipper)
	for _, name := range []string{
		"k/libs/kafka_2.13-4.0.0.jar",
		"k/bin/kafka-server-start.sh",
		"k/libs/../../../escape.jar",
	} {
		if err := files.WriteHeader(&tar.Header{Name: name, Mode: 0o644}); err != nil {
			t.Fatal(err)
		}
	}
	files.Close()
	zipper.Close()
	return archive.Bytes()
}

func TestWithoutMavenTheArchiveIsUsedOnlyIfItsChecksumMatches(t *testing.T) {
	t.Setenv("PATH", "")
	archive := release(t)
	digest := fmt.Sprintf("%X", sha512.Sum512(archive))
	for checksum, good := range map[string]bool{
		"kafka_2.13-4.0.0.tgz: " + regexp.MustCompile("(.{8})").ReplaceAllString(digest, "$1\n   "): true,
		strings.ToLower(digest) + "  kafka_2.13-4.0.0.tgz\n":                                        true,
		strings.Repeat("0", 128): false,
		"":                       false,
	} {
		files := map[string]string{
			"/4.0.0/kafka_2.13-4.0.0.tgz":        string(archive),
			"/4.0.0/kafka_2.13-4.0.0.tgz.sha512": checksum,
		}
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, files[r.URL.Path])
		}))
		host := Host{
			Dirs:   userdir.Dirs{Cache: t.TempDir()},
			Getenv: func(string) string { return mirror.URL },
			Say:    func(string) {},
		}
		kafka, err := host.fetchKafka(t.Context(), "4.0.0")
		mirror.Close()
		kept, _ := filepath.Glob(host.Dirs.Cache + "/*/*/*")
		wantKept := 0
		switch {
		case good && err != nil:
			t.Errorf("checksum %q: %v", checksum, err)
		case good:
			wantKept = 1
			if kafka.Version != "4.0.0" {
				t.Errorf("checksum %q: got version %q, want 4.0.0", checksum, kafka.Version)
			}
		case err == nil || !strings.Contains(err.Error(), "checksum"):
			t.Errorf("checksum %q: got %v, want an error about the checksum", checksum, err)
		}
		if len(kept) != wantKept {
			t.Errorf("checksum %q: the cache has %v, want %d files", checksum, kept, wantKept)
		}
	}
}

func TestMissingOrOldJavaSaysWhatToInstall(t *testing.T) {
	old := t.TempDir()
	_ = os.Mkdir(filepath.Join(old, "bin"), 0o700)
	script := "#!/bin/sh\necho 'openjdk version \"1.8.0_392\"' >&2\n"
	if err := os.WriteFile(filepath.Join(old, "bin", "java"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	for home, want := range map[string]string{old: "1.8.0_392, too old", t.TempDir(): "there is none in JAVA_HOME"} {
		_, err := findJava(t.Context(), home, 17)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "openjdk-17") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASweepKillsOnlyTheProcessThatItRecorded(t *testing.T) {
	bystander := exec.CommandContext(t.Context(), "sleep", "60")
	orphan := exec.CommandContext(t.Context(), "sleep", "60")
	for _, cmd := range []*exec.Cmd{bystander, orphan} {
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	recycled := identify(bystander.Process.Pid)
	recycled.StartedMs -= 60_000
	host := Host{Dirs: userdir.Dirs{State: t.TempDir()}}
	dir := filepath.Join(host.runLabsDir(), "run-1")
	_ = os.MkdirAll(dir, 0o700)
	orphaned := identify(orphan.Process.Pid)
	state := State{FormatVersion: stateVersion, Brokers: []Broker{{Process: recycled}, {Process: orphaned}}}
	if err := state.save(dir); err != nil {
		t.Fatal(err)
	}
	swept, err := host.Sweep()
	if err != nil {
		t.Fatal(err)
	}
	if len(swept) != 1 {
		t.Errorf("swept %v, want one lab", swept)
	}
	if orphaned.alive() {
		t.Error("the lab's orphaned broker is still alive")
	}
	if !identify(bystander.Process.Pid).alive() {
		t.Error("the sweep killed a process that only had a recorded broker's ID")
	}
}

func TestOnlyWhatHasLeftTheCacheIsAMiss(t *testing.T) {
	var dropped [][2]int64
	file := &cachedFile{drop: func(offset, length int64) { dropped = append(dropped, [2]int64{offset, length}) }}
	c := cache{bound: 300}
	for offset := int64(0); offset < 500; offset += 100 {
		c.wrote(file, offset, 100)
	}
	c.evict()
	if got := c.missed(file, 400, 100); got != 0 {
		t.Errorf("a read of the newest bytes missed %d, want 0", got)
	}
	if got := c.missed(file, 100, 200); got != 100 {
		t.Errorf("a read of 200 bytes, half of them evicted, missed %d, want 100", got)
	}
	c.evict()
	if !slices.Equal(dropped, [][2]int64{{0, 200}, {200, 100}}) {
		t.Errorf("a cold read should push the oldest write out; dropped %v", dropped)
	}
}

func TestEvictingTwoReadersBytesKeepsWhatLiesBetweenThem(t *testing.T) {
	var dropped [][2]int64
	file := &cachedFile{coldBelow: 1000}
	file.drop = func(offset, length int64) { dropped = append(dropped, [2]int64{offset, length}) }
	c := cache{bound: 100}
	c.missed(file, 0, 100)
	c.missed(file, 900, 100)
	c.missed(file, 100, 100)
	c.evict()
	if want := [][2]int64{{0, 100}, {900, 100}}; !slices.Equal(dropped, want) {
		t.Errorf("dropped offsets and lengths: got %v, want %v", dropped, want)
	}
}

func TestABucketRunsAtItsBurstUntilItsCreditsAreGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBucket(model.Hardware{
			Capacity: model.Flows{1e6},
			Burst:    model.Flows{3e6},
			Credits:  model.Flows{10e6},
		}, model.Volume)
		takes := func(bytes int, want float64) {
			t.Helper()
			start := time.Now()
			_ = b.wait(t.Context(), bytes)
			if math.Abs(time.Since(start).Seconds()-want) > 0.11 {
				t.Errorf("%d bytes took %v, want %v s", bytes, time.Since(start), want)
			}
		}
		takes(15e6, 5)
		takes(4e6, 4)
		time.Sleep(2 * time.Second)
		gauge := b.gauge()
		if math.Abs(gauge.Credits-2e6) > 1e5 {
			t.Errorf("credits after 2 s of rest: got %v, want about 2e6", gauge.Credits)
		}
		if math.Abs(gauge.ThrottledSec-9) > 0.11 {
			t.Errorf("seconds throttled: got %v, want about 9", gauge.ThrottledSec)
		}
		if gauge.Bytes != 19e6 {
			t.Errorf("bytes: got %v, want 19e6", gauge.Bytes)
		}
		takes(3e6, 1)
	})
}

func TestAJDKIsFoundByVersionAndVendor(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for dir, release := range map[string]string{
		"91.0.4-amzn": "JAVA_VERSION=\"91.0.4\"\nIMPLEMENTOR_VERSION=\"Corretto-91.0.4\"",
		"91.0.2-tem":  `JAVA_VERSION="91.0.2"`,
	} {
		dir = filepath.Join(home, ".sdkman/candidates/java", dir)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "release"), []byte(release), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	host := Host{Getenv: func(key string) string { return map[string]string{"HOME": home}[key] }}
	for name, want := range map[string]string{
		"91.0.2":      "91.0.2-tem",
		"Corretto-91": "91.0.4-amzn",
		"91-amzn":     "91.0.4-amzn",
		"9":           ".",
		"zulu-91":     ".",
	} {
		found, err := host.JDKHome(name)
		if got := filepath.Base(found); got != want {
			t.Errorf("%s: got the folder %q, want %q", name, got, want)
		}
		if err != nil && !strings.Contains(err.Error(), "91.0.4 in ") {
			t.Errorf("%s: got %q, want the installed JDKs listed", name, err)
		}
	}
}
