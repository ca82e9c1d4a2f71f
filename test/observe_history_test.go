package test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"brokerfit/internal/config/snapshot"
)

// pastExporter plays a broker's exporter, and gives the next hour of its history at each scrape.
// Topic i takes i+1 kB/s, and is read twice.
type pastExporter struct {
	topics, hours int
	start         time.Time
	scrapes       atomic.Int64
}

func (e *pastExporter) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	hour := int(e.scrapes.Add(1)) - 1
	if hour >= e.hours {
		return
	}
	const meter = "kafka_server_BrokerTopicMetrics_Count{name=%q,topic=\"topic-%d\"} %d %d\n"
	page := bufio.NewWriter(w)
	for minute := hour * 60; minute < (hour+1)*60; minute++ {
		at := e.start.Add(time.Duration(minute) * time.Minute).UnixMilli()
		fmt.Fprintf(page, "kafka_server_app_info_version{id=\"1\"} 1 %d\n", at)
		for topic := range e.topics {
			written := (topic + 1) * 1000 * 60 * minute
			fmt.Fprintf(page, meter, "BytesInPerSec", topic, written, at)
			fmt.Fprintf(page, meter, "BytesOutPerSec", topic, 2*written, at)
		}
	}
	_ = page.Flush() // a scrape that fails leaves a gap, which shows in the snapshot
}

func BenchmarkObserveADayOfManyTopics(b *testing.B) {
	const topics, hours = 5000, 25
	u := newUser(b)
	// The history runs a little past the present, so that it still reaches it when Prometheus has taken it all.
	past := &pastExporter{topics: topics, hours: hours, start: time.Now().Add(5*time.Minute - hours*time.Hour)}
	exporter := httptest.NewServer(past)
	b.Cleanup(exporter.Close)
	prometheus := u.freeAddress()
	config := u.write("prometheus.yaml", `
global: {scrape_interval: 1500ms}
scrape_configs: [{job_name: kafka, static_configs: [{targets: ["`+exporter.Listener.Addr().String()+`"]}]}]`)
	// Prometheus takes no sample that is older than half a block.
	u.serve("prometheus", "--web.listen-address", prometheus, "--storage.tsdb.path=tsdb", "--config.file", config,
		"--storage.tsdb.min-block-duration=72h", "--storage.tsdb.max-block-duration=72h")
	for hour := range int64(hours) {
		u.eventually("Prometheus has taken the next hour", func() bool { return past.scrapes.Load() > hour+1 })
	}
	var described strings.Builder
	for topic := range topics {
		fmt.Fprintf(&described, "Topic: topic-%d PartitionCount: 1 ReplicationFactor: 1 Configs:\n", topic)
		fmt.Fprintf(&described, "Topic: topic-%d Partition: 0 Leader: 1 Replicas: 1 Isr: 1\n", topic)
	}

	began := time.Now()
	observing := u.start("observe", "--json", "--topics-file", u.write("topics.txt", described.String()),
		"--prometheus", prometheus).exits(0)
	process := observing.ProcessState
	b.ReportMetric(time.Since(began).Seconds(), "s-with-Prometheus")
	b.ReportMetric((process.UserTime() + process.SystemTime()).Seconds(), "s-of-CPU")
	b.ReportMetric(observing.peakMBOnLinux(), "MB-peak-on-Linux")

	s := decode[snapshot.Snapshot](observing)
	for _, topic := range []int{0, topics - 1} {
		observed := u.topicIn(s, fmt.Sprint("topic-", topic))
		if observed.ReadFactor == nil {
			b.Fatalf("%s: no read factor; not seen: %q", observed.Name, s.NotSeen)
		}
		ingress, _ := observed.Ingress()
		wantNear(b, observed.Name+": ingress", ingress, float64(topic+1)*1000, 0.01)
		wantNear(b, observed.Name+": read factor", *observed.ReadFactor, 2, 0.01)
		wantEqual(b, observed.Name+": steps of the daily shape", len(observed.Daily), 24)
	}
}
