package export

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"brokerfit/internal/core/units"
	"brokerfit/internal/render"
)

// Text shows what was exported, and where each setting came from.
func Text(d *Deployment, files []string) string {
	option := d.Option
	location := strings.TrimSuffix(string(option.Platform)+", "+option.Region, ", ")
	answer := fmt.Sprintf("The cluster %q is option %d: %s (%s), for %s a month (prices: %s).\n  Storage on each broker: %s.",
		d.Name, d.Rank, option.Name(), location,
		units.USD(option.MonthlyUSD), option.PriceDates, option.Storage.Describe())
	return render.Paragraphs(
		settingsText("Broker settings", d.Settings),
		settingsText("Topic settings", d.TopicSettings),
		topicsText(d.Topics),
		render.Bullets("warning: ", d.Warnings),
		answer,
		render.Bullets("Wrote ", files),
	)
}

func settingsText(title string, settings []Setting) string {
	table := render.Table{Title: title}
	for _, setting := range settings {
		table.Add(setting.Key+"="+setting.Value, setting.Describe())
	}
	return table.Titled()
}

// topicsText lists the first few topics.
func topicsText(topics []Topic) string {
	const listed = 8
	if len(topics) == 0 {
		return ""
	}
	table := render.Table{
		Title: units.Plural(len(topics), "topic"),
		Head:  []string{"name", "partitions", "replication", "min ISR", "cleanup", "retention", "tiered"},
	}
	if len(topics) > listed {
		table.Title += fmt.Sprintf(", of which the first %d", listed)
	}
	for _, t := range topics[:min(listed, len(topics))] {
		partitions := strconv.Itoa(t.Partitions)
		if t.PartitionsAssumed {
			partitions += " (assumed)"
		}
		tiered := "no"
		if t.value(remoteStorage) != "" {
			tiered = "yes"
		}
		table.Add(t.Name, partitions, strconv.Itoa(t.Replication), cmp.Or(t.value(minInSync), "-"),
			cmp.Or(t.value(cleanupPolicy), "not set"), retentionText(t), tiered)
	}
	return table.Titled()
}

func retentionText(t Topic) string {
	if t.value(cleanupPolicy) == "compact" {
		return "-"
	}
	var limits []string
	// 44 bits of milliseconds fit in a Duration. More than that is centuries.
	if ms, err := strconv.ParseInt(t.value(retentionMs), 10, 44); err == nil && ms >= 0 {
		limits = append(limits, units.Duration(time.Duration(ms)*time.Millisecond).String())
	}
	if t.value(retentionMs) == "" {
		limits = append(limits, "time not set")
	}
	if size, err := strconv.ParseInt(t.value(retentionBytes), 10, 64); err == nil && size >= 0 {
		limits = append(limits, units.FormatBytes(float64(size))+" a partition")
	}
	return cmp.Or(strings.Join(limits, ", "), "forever")
}

// AlarmsText shows the thresholds on each broker's bytes, and where they were written.
func AlarmsText(thresholds []Threshold, files []string) string {
	table := render.Table{
		Title: "On each broker",
		Head:  []string{"resource", "limit", "warning above", "critical above"},
	}
	for _, t := range thresholds {
		table.Add(t.Resource.Label(),
			units.FormatRate(t.Limit), units.FormatRate(t.Warning), units.FormatRate(t.Critical))
	}
	return render.Paragraphs(table.Titled(), render.Bullets("Wrote ", files))
}
