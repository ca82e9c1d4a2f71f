package test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"brokerfit/internal/core/sizer"
	"brokerfit/internal/observe/check"
)

// get returns a page, or "" while the server is not up.
func (u *user) get(url string) string {
	request, _ := http.NewRequestWithContext(u.Context(), http.MethodGet, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func finding(r check.Report, name string) check.Finding {
	if i := slices.IndexFunc(r.Findings, func(f check.Finding) bool { return f.Check == name }); i >= 0 {
		return r.Findings[i]
	}
	return check.Finding{}
}

func TestCheckAndAlarmsFollowAShapedLab(t *testing.T) {
	u := newUser(t)
	l := u.ownLab("--network", "2MB/s", "--jmx-exporter")
	var exporters, targets []string
	for _, b := range l.Brokers {
		exporters = append(exporters, b.Metrics)
		targets = append(targets, strings.Split(b.Metrics, "/")[2])
	}
	hardware := []string{"--network=2MB/s", "--volume-size=8GiB", "--brokers=3"}
	prometheus := u.freeAddress()
	u.start(append([]string{"alarms", "--for=4s", "--label=job=kafka"}, hardware...)...).exits(0)
	config := u.write("prometheus.yaml", `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alarms/prometheus-rules.yaml]
scrape_configs: [{job_name: kafka, static_configs: [{targets: ["`+strings.Join(targets, `", "`)+`"]}]}]`)
	u.serve("prometheus", "--web.listen-address", prometheus, "--storage.tsdb.path=tsdb", "--config.file", config)
	scrape := append([]string{"--scrape"}, exporters...)
	checking := func(source ...string) *command {
		return u.start(slices.Concat([]string{"check", "--json", "--window=8s"}, hardware, source)...)
	}
	// Keys spread the load evenly, and the limit is 1.5 MB/s on the wire.
	const experiment = "{warmup: 5s, duration: 10s, topic: {partitions: 3}, " +
		"producers: {keys: 3000, config: {linger.ms: 50}}, consumers: {groups: 2}, rate: %vMB/s}"
	for _, c := range []struct {
		rate    float64
		code    int
		verdict check.Status
		firing  string
	}{
		{0.735, 0, check.OK, ""},
		{1.25, 0, check.Warning, "BrokerfitNetworkOutHigh"},
		{2.5, 3, check.Critical, "BrokerfitNetworkOutCritical"},
	} {
		at := fmt.Sprintf("at %v MB/s", c.rate)
		keepsUp := c.code == 0
		load := u.startRun(fmt.Sprintf(experiment, c.rate), on(l), "--prometheus", prometheus).says("10s left")
		direct := checking(scrape...)
		// The admin API shows that a survivor inherits a whole partition of the three, which metrics cannot.
		admin := checking(on(l), "--survive=none")
		scraped := decode[check.Report](direct.exits(c.code))
		querying := checking("--prometheus", prometheus, "--label=job=kafka", "--html=check.html",
			fmt.Sprintf("--emit-workload=%s.yaml", c.verdict))
		queried := decode[check.Report](querying.exits(c.code))
		alerts := u.get("http://" + prometheus + `/api/v1/query?query=ALERTS{alertstate="firing",alertname=~".*Network.*"}`)
		trial := load.results(0).Trials[0]
		for _, r := range []check.Report{scraped, queried} {
			o := r.Observed
			t.Logf("%s: %s; ingress %+.1f%% of the generator's, fan-out %.3f",
				r.Source, r.Verdict, (o.Ingress/trial.AckedWire-1)*100, o.FanOut)
			what := at + ", by " + r.Source
			if r.Verdict != c.verdict {
				t.Errorf("%s: got the verdict %s, want %s; the findings are %+v", what, r.Verdict, c.verdict, r.Findings)
			}
			if c.verdict != check.OK {
				wantEqual(t, what+": the first finding", r.Findings[0].Check, "network_out")
			}
			if keepsUp {
				wantNear(t, what+": ingress", o.Ingress, trial.AckedWire, 0.05)
				wantNear(t, what+": fan-out", o.FanOut, 2, 0.05)
				wantEqual(t, what+": replication", o.Replication, 3)
			}
		}
		<-admin.done
		byAdmin := decode[check.Report](admin)
		t.Logf("%s: %s; ingress %+.1f%% of the generator's, fan-out %.3f",
			byAdmin.Source, byAdmin.Verdict, (byAdmin.Observed.Ingress/trial.AckedWire-1)*100, byAdmin.Observed.FanOut)
		if keepsUp {
			what := at + ", by the admin API"
			wantEqual(t, what+": verdict", byAdmin.Verdict, c.verdict)
			wantNear(t, what+": ingress", byAdmin.Observed.Ingress, trial.AckedWire, 0.05)
			wantEqual(t, what+": the disks", finding(byAdmin, "disk").Status, check.OK)
			wantNear(t, what+": fan-out", byAdmin.Observed.FanOut, 2, 0.1)
			wantAbove(t, what+": losses that were worked out", float64(len(byAdmin.Losses)), 2)
		} else if byAdmin.Verdict == check.OK {
			t.Errorf("%s, by the admin API: got the verdict ok for a saturated cluster", at)
		}
		if c.firing == "" {
			wantNoText(t, at+": alerts", alerts, "Brokerfit")
		} else {
			wantText(t, at+": alerts", alerts, c.firing)
		}
		if len(trial.Metrics) != 3 {
			t.Fatalf("%s: the run has metrics of %d brokers, want 3; it warned %q", at, len(trial.Metrics), trial.Warnings)
		}
		wantAbove(t, at+": the third broker's CPU seconds", trial.Brokers[2].CPUSec, 0)
	}
	rules := u.get("http://" + prometheus + "/api/v1/rules")
	written := strings.Count(u.read(u.path("alarms/prometheus-rules.yaml")), "expr:")
	if healthy := strings.Count(rules, `"health":"ok"`); healthy != written || written == 0 {
		t.Errorf("Prometheus evaluated %d rules without an error, want all %d:\n%s", healthy, written, rules)
	}
	observed := decode[sizer.Advice](u.start("size", "ok.yaml", "--json").exits(0))
	wantNear(t, "the observed workload's peak", observed.Peak, 0.75e6, 0.1)
	page := u.browse(u.path("check.html"))
	wantPrefix(t, "heading", page.Heading, "CRITICAL: network out")
	wantEqual(t, "charts", len(page.Charts), 5)
	served := u.freeAddress()
	watching := checking("--prometheus", prometheus, "--watch=1s", "--listen", strings.Split(served, ":")[1])
	u.eventually("the headroom is served", func() bool {
		return strings.Contains(u.get("http://"+served+"/metrics"), `failure="broker",resource="network_out"}`)
	})
	_ = watching.Process.Signal(syscall.SIGINT)
	decode[check.Report](watching.exits(130))
}

// sixtyBrokers is Prometheus's reply to a query over a range. A query with no step gets no series.
func sixtyBrokers(start, end, step float64) string {
	var streams []string
	for broker := 0; broker < 60 && step > 0; broker++ {
		var values []string
		for at := start; at <= end; at += step {
			values = append(values, fmt.Sprintf(`[%.3f,"%d.25"]`, at, 20e6+int(at)%86400*broker))
		}
		stream := fmt.Sprintf(`{"metric":{"instance":"b-%d"},"values":[%s]}`, broker, strings.Join(values, ","))
		streams = append(streams, stream)
	}
	return `{"status":"success","data":{"resultType":"matrix","result":[` + strings.Join(streams, ",") + `]}}`
}

// BenchmarkCheckAMonth has a stand-in for Prometheus answer for 60 brokers.
func BenchmarkCheckAMonth(b *testing.B) {
	u := newUser(b)
	var replies sync.Map
	var fetched atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) float64 {
			n, _ := strconv.ParseFloat(r.FormValue(name), 64)
			return n
		}
		start := number("start")
		reply, ready := replies.Load(start)
		if !ready {
			reply, _ = replies.LoadOrStore(start, sixtyBrokers(start, number("end"), number("step")))
		}
		fmt.Fprint(w, reply)
		fetched.Store(time.Now().UnixNano())
	}))
	defer server.Close()
	began := time.Now()
	c := u.start("check", "--prometheus", server.URL, "--window=30d", "--instance=m7g.2xlarge",
		"--volume-size=4TiB", "--html=month.html", "--json").exits(3)
	b.ReportMetric(time.Since(began).Seconds(), "s-with-fetching")
	b.ReportMetric(time.Since(time.Unix(0, fetched.Load())).Seconds(), "s-after-fetching")
	b.ReportMetric(c.peakMBOnLinux(), "MB-peak-on-Linux")
	wantEqual(b, "brokers", len(decode[check.Report](c).Brokers), 60)
}
