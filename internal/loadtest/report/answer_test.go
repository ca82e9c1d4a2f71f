package report

import (
	"slices"
	"strings"
	"testing"

	"brokerfit/internal/core/model"
	"brokerfit/internal/loadtest/result"
)

func TestOnlyASaturatedOrFlatOutClusterShowsItsLimit(t *testing.T) {
	held := trialAt(2e6, result.Held)
	missed := trialAt(4e6, result.Held)
	missed.Objective = &result.Objective{Met: false}
	tests := []struct {
		series    result.Series
		last      result.Trial
		want      string
		wantLimit bool
	}{
		{
			series:    result.Series{MaxHeld: 2e6, MinSaturated: 4e6},
			last:      trialAt(4e6, result.Saturated),
			want:      "held 2 MB/s and saturated at 4 MB/s",
			wantLimit: true,
		},
		{
			last:      trialAt(4e6, result.Measured),
			want:      "acked 4 MB/s flat out",
			wantLimit: true,
		},
		{
			series: result.Series{MaxHeld: 4e6},
			last:   trialAt(4e6, result.Held),
			want:   "held 4 MB/s and did not saturate, so its limit is higher",
		},
		{
			series: result.Series{MaxHeld: 2e6},
			last:   trialAt(2e6, result.Saturated),
			want:   "held 2 MB/s in 1 of 2 repeats",
		},
		{
			series: result.Series{MaxHeld: 2e6, MinFailed: 4e6},
			last:   missed,
			want:   "met the objective at 2 MB/s and missed it at 4 MB/s",
		},
		{
			series: result.Series{MaxHeld: 2e6, MinFailed: 4e6},
			last:   trialAt(4e6, result.GeneratorLimited),
			want:   "held 2 MB/s; at 4 MB/s the generator fell behind, so the cluster's limit was not found",
		},
		{
			series: result.Series{MaxHeld: 2e6, Obstacle: result.Throttled},
			last:   trialAt(4e6, result.Throttled),
			want:   "held 2 MB/s, and its limit was not found: at 4 MB/s a client quota was the limit",
		},
	}
	for _, test := range tests {
		got, isLimit := seriesOf(runOf(test.series, held, test.last))[0].finding()
		if got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
		if isLimit != test.wantLimit {
			t.Errorf("%q: got isLimit %v, want %v", got, isLimit, test.wantLimit)
		}
	}
}

func TestSeriesThatHeldTheSameRateSayIfARepeatDidNot(t *testing.T) {
	held := trialAt(2e6, result.Held)
	steady := runOf(result.Series{MaxHeld: 2e6}, held, held, held)
	unsteady := runOf(result.Series{MaxHeld: 2e6}, held, trialAt(2e6, result.Saturated), held)
	got := Answer(slices.Concat(steady, unsteady))
	if want := "Each of the 2 series held 2 MB/s, but 1 of them not in every repeat."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheAnswerOfRepeatedBackfillsSaysThatItIsOfOne(t *testing.T) {
	backfilled := trialAt(2e6, result.Held)
	backfilled.Backfill = &result.Backfill{Drained: true, DrainSec: 9, Phases: make([]result.Phase, 2)}
	got := Answer(runOf(result.Series{}, backfilled, backfilled))
	if want := "That is the last of 2 trials, and the others may differ."; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}

func TestAWarningOfSeveralTrialsIsGivenOnce(t *testing.T) {
	warned := func(warnings ...string) result.Trial {
		return result.Trial{Outcome: &result.Outcome{Warnings: warnings}}
	}
	got := warnings(runOf(result.Series{}, warned("busy host"), warned(), warned("clock skew", "busy host")))
	want := []string{"trials 1, 3: busy host", "trial 3: clock skew"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASummaryWhoseTrialIsMissingIsStillReported(t *testing.T) {
	tests := []struct {
		series result.Series
		want   string
	}{
		{result.Series{MinSaturated: 4e6}, "The cluster did not hold 4 MB/s."},
		{result.Series{Obstacle: result.Throttled}, "The cluster was not measured: a client quota was the limit."},
	}
	for _, test := range tests {
		if got := Answer(runOf(test.series, trialAt(2e6, result.Invalid))); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestNoSeriesCarriedTheMostIfAllHeldTheSameRate(t *testing.T) {
	predicting := func(limit float64) series {
		held := result.Series{MaxHeld: 2e6, Predicted: limit, Model: &model.Prediction{}}
		return seriesOf(runOf(held, trialAt(2e6, result.Held)))[0]
	}
	got := answer([]series{predicting(5e6), predicting(3e6)})
	if want := "Each of the 2 series held 2 MB/s."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShortReportOfAScaledLabGivesTheRateAtFullSize(t *testing.T) {
	shaped := trialAt(2e6, result.Held)
	shaped.PeakFactor = 0.9
	tooManyForAScreen := slices.Repeat([]result.Trial{shaped}, 50)
	scaled := result.Series{MaxHeld: 2e6, FullSize: &result.FullSize{Scale: 0.1, Predicted: 50e6}}

	summary := Summary(runOf(scaled, tooManyForAScreen...), "Next")
	for _, want := range []string{"--explain", "held MB/s, before its shape", "20 MB/s before its shape, and 18 MB/s at the top"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary does not say %q:\n%s", want, summary)
		}
	}
}
