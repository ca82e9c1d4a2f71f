package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"brokerfit/internal/config/spec"
	"brokerfit/internal/core/catalog"
	"brokerfit/internal/core/platform"
	"brokerfit/internal/core/platform/builtin"
	"brokerfit/internal/core/stats"
	"brokerfit/internal/loadtest/result"
)

// Ranking orders series by what they carry for their price.
type Ranking struct {
	Leagues  []League `json:"leagues"`
	Warnings []string `json:"warnings"`
}

// League is the series that ran one workload, best first.
type League struct {
	// Workload has the matrix's values that set it apart from the other leagues.
	Workload string  `json:"workload,omitempty"`
	Entries  []Entry `json:"entries"`
	Groups   []Group `json:"groups"`
}

// Estimate is a median over repeats, with its interval.
type Estimate struct {
	Median     float64 `json:"median"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	Confidence float64 `json:"confidence"`
	Repeats    int     `json:"repeats"`
}

// Entry is one priced series.
type Entry struct {
	Label        string `json:"series"`
	Instance     string `json:"instance"`
	Cloud        string `json:"cloud"`
	Generation   string `json:"generation"`
	Architecture string `json:"architecture"`
	JVM          string `json:"jvm"`
	// HourlyUSD is for all the machines.
	HourlyUSD float64  `json:"hourly_usd"`
	Score     Estimate `json:"million_records_per_cent"`
	Records   float64  `json:"records_per_sec"`
	Bytes     float64  `json:"bytes_per_sec"`
	P50       float64  `json:"produce_p50_ms"`
	P99       float64  `json:"produce_p99_ms"`
}

// Group sums up the entries that share a cloud, a generation, an architecture or a JVM.
type Group struct {
	By     string  `json:"by"`
	Name   string  `json:"name"`
	Series int     `json:"series"`
	Median float64 `json:"median_million_records_per_cent"`
	Best   float64 `json:"best_million_records_per_cent"`
}

// contested matches the settings that a study of price-performance sets against each other.
// Any other is part of the workload.
var contested = regexp.MustCompile(`^(machine\b|repeats$|cluster\.(bootstrap|client_config)|` +
	`cluster\.lab\.(jdk|jvm_flags|heap|collector|crypto|jars|kafka_version|kafka_home)$)`)

// Rank leaves out the series that name no machine.
func Rank(sides []Side) Ranking {
	r := Ranking{Leagues: []League{}, Warnings: []string{}}
	// firsts has the first series of each league, with whose settings the others are compared.
	var firsts []Side
	for _, s := range sides {
		if m := s.Series.Machine; m.Instance == "" && m.HourlyUSD == 0 {
			continue
		}
		entry, err := s.entry()
		if err != nil {
			r.Warnings = append(r.Warnings, s.Label+" is not ranked: "+err.Error())
			continue
		}
		workload := s.workloadAxes()
		i := slices.IndexFunc(r.Leagues, func(l League) bool { return l.Workload == workload })
		if i < 0 {
			i = len(r.Leagues)
			firsts = append(firsts, s)
			r.Leagues = append(r.Leagues, League{Workload: workload})
		}
		r.Leagues[i].Entries = append(r.Leagues[i].Entries, entry)
		if differing := unlike(firsts[i], s); len(differing) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf(
				"%s and %s ran with different settings, so their ranks say little: %s",
				firsts[i].Label, s.Label, strings.Join(differing, ", ")))
		}
		if s.Series.MaxHeld > 0 && s.Series.MinFailed+s.Series.MinSaturated == 0 {
			r.Warnings = append(r.Warnings,
				s.Label+" never reached its limit, so its score is only a floor; use rate: max or search")
		}
	}
	for i := range r.Leagues {
		r.Leagues[i].finish()
	}
	return r
}

// workloadAxes lists the values of the matrix that belong to the workload, and not to what is being ranked.
func (s Side) workloadAxes() string {
	var axes []string
	for _, axis := range s.Series.Axes {
		if !contested.MatchString(axis.Key) && axis.Key != "cluster.lab" {
			axes = append(axes, axis.Key+"="+axis.Value)
		}
	}
	return strings.Join(axes, ", ")
}

func unlike(a, b Side) (differing []string) {
	settings := Compare(a, b).Settings
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !contested.MatchString(key) {
			inA := cmp.Or(settings[key][0], "unset")
			inB := cmp.Or(settings[key][1], "unset")
			differing = append(differing, fmt.Sprintf("%s (%s against %s)", key, inA, inB))
		}
	}
	return differing
}

var (
	generation = regexp.MustCompile(`\d+`)
	jvmVendor  = regexp.MustCompile(`Temurin|Corretto|Zulu|GraalVM|Microsoft|Semeru|SapMachine|Java\(TM\)`)
)

func (s Side) entry() (Entry, error) {
	m := s.Series.Machine
	cluster := s.Series.Cluster
	e := Entry{
		Label:        s.Label,
		Instance:     cmp.Or(m.Instance, s.Host.CPUModel),
		Cloud:        "own",
		Generation:   "unknown",
		Architecture: "unknown",
		JVM:          "an unknown JVM",
		HourlyUSD:    m.HourlyUSD,
	}
	if cluster.Lab {
		version, _, _ := strings.Cut(cluster.JVM, " ")
		e.Architecture = s.Host.Architecture
		e.JVM = cmp.Or(jvmVendor.FindString(cluster.JVM), "OpenJDK") + " " + version
	}
	if instance, on, err := builtin.Catalog().Find(m.Instance); err == nil {
		if err := e.describe(instance, on, m); err != nil {
			return e, err
		}
	}
	// A lab's brokers share the one machine.
	if !cluster.Lab {
		e.HourlyUSD *= float64(cluster.Brokers)
	}
	var scores, p50, p99 []float64
	limits := slices.DeleteFunc(slices.Clone(s.limits()), func(limit float64) bool { return limit == 0 })
	if len(limits) == 0 || e.HourlyUSD == 0 {
		return e, errors.New("it has no rate that held, or no price")
	}
	for _, limit := range limits {
		const centsPerUSD, secondsPerHour = 100, 3600
		scores = append(scores, limit/s.Trials[0].RecordSize*secondsPerHour/(e.HourlyUSD*centsPerUSD)/1e6)
	}
	for _, t := range s.Trials {
		ranFlatOut := t.Verdict == result.Measured && !t.InSearch()
		heldAtTheLimit := t.Passed() && slices.Contains(limits, t.Offered)
		if ranFlatOut || heldAtTheLimit {
			p50 = append(p50, t.Produce.P50)
			p99 = append(p99, t.Produce.P99)
		}
	}
	e.Score = Estimate{Median: stats.Median(scores), Repeats: len(scores)}
	e.Score.Low, e.Score.High, e.Score.Confidence = stats.MedianInterval(scores)
	e.Bytes = stats.Median(limits)
	e.P50 = stats.Median(p50)
	e.P99 = stats.Median(p99)
	e.Records = e.Bytes / s.Trials[0].RecordSize
	return e, nil
}

// describe takes from the catalog what it knows of the machine, its price too unless the user gave one.
func (e *Entry) describe(instance *catalog.Instance, on platform.Platform, m spec.Machine) error {
	facts := on.Facts()
	e.Cloud = facts.Cloud
	e.Generation = facts.Cloud + " " + generation.FindString(instance.Family)
	e.Architecture = instance.Architecture
	if e.HourlyUSD > 0 {
		return nil
	}
	// One region is given for all the runs, and holds for those on its cloud.
	region := facts.Regions[0]
	if slices.Contains(facts.Regions, m.Region) {
		region = m.Region
	}
	term := on.Term(cmp.Or(catalog.Term(m.Pricing), catalog.OnDemand))
	price, listed := on.Prices().In(region)[catalog.PriceKey{Item: instance.Name, Region: region, Term: term}]
	if !listed {
		return fmt.Errorf("the catalog has no %s price for %s in %s; give one with --machine DIR=USD",
			term, instance.Name, region)
	}
	e.HourlyUSD = price.USD
	return nil
}

// finish sorts the entries, and groups them by each trait in which they differ.
func (l *League) finish() {
	slices.SortStableFunc(l.Entries, func(a, b Entry) int { return cmp.Compare(b.Score.Median, a.Score.Median) })
	l.Groups = []Group{}
	l.groupBy("cloud", func(e Entry) string { return e.Cloud })
	l.groupBy("generation", func(e Entry) string { return e.Generation })
	l.groupBy("architecture", func(e Entry) string { return e.Architecture })
	l.groupBy("JVM", func(e Entry) string { return e.JVM })
}

// groupBy needs the entries sorted, so that the first score of each group is its best.
func (l *League) groupBy(trait string, nameOf func(Entry) string) {
	var names []string
	scores := map[string][]float64{}
	for _, e := range l.Entries {
		name := nameOf(e)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		scores[name] = append(scores[name], e.Score.Median)
	}
	if len(names) < 2 {
		return
	}
	for _, name := range names {
		l.Groups = append(l.Groups, Group{
			By:     trait,
			Name:   name,
			Series: len(scores[name]),
			Median: stats.Median(scores[name]),
			Best:   scores[name][0],
		})
	}
}
