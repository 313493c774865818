package results

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

// comparisonOf takes the first few sources as baselines.
func comparisonOf(t testing.TB, baselines int, sources ...history.Reader) Comparison {
	t.Helper()
	var runs []ComparedRun
	for i, source := range sources {
		fates, err := judge.Fates(source)
		noError(t, err)
		run := ComparedRun{Summary: summaryOf(t, source), Baseline: i < baselines, Fates: fates}
		run.Verdicts, run.Path = Verdicts{run.Guarantee: run.Verdict}, "run"
		run.Keys = map[string]string{"duration": "2s", "queue.lease": strings.Repeat("1", i+1) + "s"}
		runs = append(runs, run)
	}
	return Compare(runs)
}

func comparisonPageOf(t testing.TB, c Comparison) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return c.WritePage(w, "") })
}

func markedUpComparison(t testing.TB) Comparison {
	t.Helper()
	run := ComparedRun{Summary: markedUpSummary(t), Fates: []checkers.Fate{{Message: 1, Word: "lost"}}, Keys: map[string]string{markup: markup}}
	other := run
	other.Path, other.Keys, other.Fates = markup, map[string]string{}, []checkers.Fate{{Message: 1, Word: markup}}
	return Compare([]ComparedRun{run, other})
}

func TestBaselineGoesByVerdictsAndKindsAlone(t *testing.T) {
	t.Parallel()
	var (
		clean      = traffic{messages: 100}
		resends    = traffic{messages: 100, resendEvery: 50}
		manyResent = traffic{messages: 300, resendEvery: 3, faultEvery: 9}
		losses     = traffic{messages: 100, loseEvery: 50}
		both       = traffic{messages: 100, loseEvery: 50, resendEvery: 50}
		undrained  = traffic{messages: 100, undrained: true}
	)
	for name, test := range map[string]struct {
		baselines int
		runs      []history.Reader
		want      checkers.Verdict
		says      string
	}{
		"more of a known kind":        {1, []history.Reader{resends, manyResent}, checkers.Pass, "NO REGRESSION"},
		"better":                      {1, []history.Reader{both, resends}, checkers.Pass, "NO REGRESSION"},
		"the same failure":            {1, []history.Reader{losses, losses}, checkers.Pass, "NO REGRESSION"},
		"a kind of a second baseline": {2, []history.Reader{clean, resends, resends}, checkers.Pass, "NO REGRESSION"},
		"a new kind that is allowed":  {1, []history.Reader{clean, clean, resends}, checkers.Fail, "C has a new kind of anomaly: 2 duplicated (producer-resend)"},
		"a new kind beside a failure": {1, []history.Reader{losses, both}, checkers.Fail, "2 (new)"},
		"a failure":                   {1, []history.Reader{resends, both}, checkers.Fail, "B has a worse verdict: fail, where the baseline has pass"},
		"no longer a pass":            {1, []history.Reader{clean, undrained}, checkers.Fail, "worse verdict: inconclusive"},
		"no proof of being better":    {1, []history.Reader{losses, undrained}, checkers.Inconclusive, "may hide"},
	} {
		if c := comparisonOf(t, test.baselines, test.runs...); *c.Verdict != test.want || !strings.Contains(c.Text(), test.says) {
			t.Errorf("%s: want %v and %q in:\n%s", name, test.want, test.says, c.Text())
		}
	}
}

func TestFatesAreComparedWhereEveryRunSentTheMessage(t *testing.T) {
	t.Parallel()
	got := comparisonOf(t, 0, traffic{messages: 12, loseEvery: 6}, traffic{messages: 10, resendEvery: 4}, traffic{messages: 14, loseEvery: 6})
	const once = checkers.DeliveredOnce
	want := Fates{Compared: 10, Differ: 4, Groups: []FateGroup{
		{[]string{once, "duplicated", once}, []int64{1, 5, 9}}, {[]string{"lost", once, "lost"}, []int64{6}},
	}}
	if diff := cmp.Diff(want, got.Fates); diff != "" || got.Verdict != nil {
		t.Errorf("verdict %v; fates (-want +got):\n%s", got.Verdict, diff)
	}
}

func TestComparisonPageSays(t *testing.T) {
	t.Parallel()
	page := comparisonPageOf(t, comparisonOf(t, 1, passingTraffic, failingTraffic))
	expectWords(t, page,
		"Regression held to at-least-once B has a worse verdict", "A made-up baseline fauxqs 1.2 (native), seed 7", "at-least-once kept broken",
		"lost unexplained-loss 0 2 new", "duplicated producer-resend 4 4", "delivered 2,000 1,998", "Recovery after a fault faults measured 6 6",
		"Settings that differ queue.lease 1s 11s Each bar", "delivered once lost 2 messages 700, 1400", "checker check run --message 700",
	)
	if strings.Contains(page, "#finding-") {
		t.Error("the page links to findings that it does not have")
	}
}
