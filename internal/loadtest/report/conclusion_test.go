package report

import (
	"strings"
	"testing"

	"brokerfit/internal/loadtest/analysis"
	"brokerfit/internal/loadtest/result"
)

func TestAnUnknownConclusionAsksForRepeatsOnlyIfTheyWouldHelp(t *testing.T) {
	sideWith := func(hostCPU float64, p99s ...float64) (s analysis.Side) {
		for _, p99 := range p99s {
			held := trialAt(2e6, result.Held)
			held.HostCPU = hostCPU
			held.Produce.P50 = 5
			held.Produce.P99 = p99
			s.Trials = append(s.Trials, held)
		}
		return s
	}
	const idle, busy = 0.3, 0.95
	gate := analysis.Gate{Tolerance: 0.1}
	for want, sides := range map[string][2]analysis.Side{
		`set "repeats: `: {sideWith(idle, 10, 11, 12, 13), sideWith(idle, 10, 11, 12, 13)},
		"Lower the rate": {sideWith(busy, 10, 11, 12, 13), sideWith(idle, 10, 11, 12, 13)},
		"but not all":    {sideWith(idle, 10, 1000), sideWith(idle, 10, 1000)},
	} {
		compared := conclude([]analysis.Comparison{gate.Judge(sides[0], sides[1])}, gate)
		if got := compared.advice(); !strings.Contains(got, want) {
			t.Errorf("the advice is %q, want it to say %q", got, want)
		}
	}
}

func TestAPassNamesTheFiguresThatWereLeftOut(t *testing.T) {
	sideWith := func(p99 float64) (s analysis.Side) {
		for range 4 {
			held := trialAt(2e6, result.Held)
			held.Produce.P50 = 5
			held.Produce.P99 = p99
			s.Trials = append(s.Trials, held)
		}
		return s
	}
	gate := analysis.Gate{Tolerance: 0.1, Figures: []string{"p50"}}
	compared := conclude([]analysis.Comparison{gate.Judge(sideWith(10), sideWith(20))}, gate)

	const headline = "Same: B is in nothing worse than A by more than 10%, leaving out p99."
	if got := compared.Summary(); got != headline {
		t.Errorf("the summary is %q, want %q", got, headline)
	}
	judged := map[string]string{}
	for _, row := range differencesTable(compared.Comparisons[0]).Rows {
		judged[row[0]] = row[len(row)-1]
	}
	if judged["produce p50 ms"] != "same" || judged["produce p99 ms"] != "not judged" {
		t.Errorf("the table says %v, want p50 the same and p99 not judged", judged)
	}
}
