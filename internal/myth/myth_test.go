package myth

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// stepOf makes trials, and agrees with whatever they show.
func stepOf(number int, trials ...trial) step {
	return step{number: number, title: "<b>Title", measure: func(ctx context.Context, l *lab) error {
		runs, err := l.run(ctx, 1, trials...)
		if err == nil {
			l.find("It runs.", true, "%d runs.", len(runs))
			l.chart(raceChart("A chart", "setting", make([]string, len(runs)), runs))
		}
		return err
	}}
}

func briefly(bugs ...string) func(*scenario.Scenario) {
	return func(s *scenario.Scenario) {
		s.Duration, s.Server.Replicas, s.Server.Bugs, s.Expect.Causes = time.Second, nil, bugs, nil
		s.Producers.Count, s.Producers.Batch, s.Consumers.Count, s.Consumers.Processing = 1, 10, 1, 0
	}
}

func TestArgument(t *testing.T) {
	t.Parallel()
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	sound, lossy := trial{"sound", "sqs-replica-lag", briefly()}, trial{"lossy", "sqs-replica-lag", briefly("drops-send")}
	needsServer := stepOf(2, trial{label: "real", scenario: "rabbitmq-quorum"})
	for name, test := range map[string]struct {
		ctx        context.Context
		steps      []step
		verdict    checkers.Verdict
		agreements string
		says       string
	}{
		"a step is left out":    {t.Context(), []step{stepOf(1, sound, sound), needsServer}, checkers.Pass, "[agrees left out]", "cannot use the builtin runtime"},
		"every step is":         {t.Context(), []step{needsServer}, checkers.Inconclusive, "[left out]", "Left out"},
		"a run loses a message": {t.Context(), []step{stepOf(1, lossy)}, checkers.Fail, "[agrees]", "Surprise: expected no lost messages"},
		"interrupted":           {interrupted, []step{racingReplicas}, checkers.Inconclusive, "[not measured]", "context canceled"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder := results.Folder(t.TempDir())
			myth, err := Argument{Runtime: servers.Builtin, Folder: folder}.measure(test.ctx, test.steps)
			if err != nil {
				t.Fatal(err)
			}
			report, err := os.ReadFile(folder.Path(results.ReportFile))
			if err != nil || !strings.Contains(string(report), test.says) || strings.Contains(string(report), "<b>Title") {
				t.Errorf("the report lacks %q or has markup from a title (%v)", test.says, err)
			}
			var agreements []results.Agreement
			for _, s := range myth.Steps {
				agreements = append(agreements, s.Agreement)
				for _, run := range s.Runs {
					if _, err := os.Stat(folder.Path(run.Report)); err != nil || !strings.Contains(string(report), `href="`+run.Report+`"`) {
						t.Errorf("no working link to %s (%v)", run.Report, err)
					}
				}
			}
			if myth.Verdict() != test.verdict || fmt.Sprint(agreements) != test.agreements {
				t.Errorf("got %v and %v, want %v and %s", myth.Verdict(), agreements, test.verdict, test.agreements)
			}
		})
	}
}

func TestRaceIsAValidScenario(t *testing.T) {
	plan, err := new(lab).prepare(t.Context(), race{load: 50, lag: time.Millisecond, scope: 2}.trial())
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(plan.Producers.Rate, " on ", plan.Server.Replicas); got != "50 on 4 replicas 1ms apart, 2 in scope" {
		t.Error(got)
	}
	if len(plan.Schedule) != 1 || !slices.Equal(slices.Sorted(slices.Values(plan.Cast.Producers)), plan.Schedule[0].Target) {
		t.Errorf("the faults must touch the producers alone: %+v", plan.Schedule)
	}
}

// measured returns runs of 10,000 messages with so many concurrent duplicates
// before the drain.
func measured(counts ...int) (runs []results.Summary) {
	for _, n := range counts {
		runs = append(runs, results.Summary{Result: checkers.Result{
			Drain:    checkers.Span{Start: time.Second},
			Timeline: checkers.Timeline{Width: time.Second, Buckets: []checkers.Bucket{{Delivered: 10_000 + n + 500}, {Delivered: 90_000}}},
			Findings: []checkers.Finding{
				{Kind: checkers.Duplicated, Cause: queue.CauseConcurrentLeases, PerBucket: []int{n, 7}},
				{Kind: checkers.Duplicated, Cause: queue.CauseLeaseExpired, PerBucket: []int{500, 7}},
			},
		}})
	}
	return runs
}

func TestFindingsFollowTheFigures(t *testing.T) {
	rising, flat, none := measured(10, 30, 99, 95, 400), measured(200, 190, 210, 205, 220), measured(0, 0, 0, 0, 0)
	for want, judge := range map[string]func(*lab){
		"++++ agrees":        func(l *lab) { judgeRace(l, rising[0], rising, rising) },
		"+--+ partly agrees": func(l *lab) { judgeRace(l, flat[0], flat, rising) },
		"+++- partly agrees": func(l *lab) { judgeRace(l, rising[0], rising, measured(10, 300, 100, 200, 400)) },
		"-+-- partly agrees": func(l *lab) { judgeRace(l, none[0], none, none) },
		"++ agrees":          func(l *lab) { judgeScope(l, measured(0, 50, 80, 100)) },
		"-+ partly agrees":   func(l *lab) { judgeScope(l, measured(0, 100, 100, 100)) },
		"-- disagrees":       func(l *lab) { judgeScope(l, measured(1, 100, 80, 50)) },
	} {
		l := new(lab)
		judge(l)
		l.conclude(nil)
		if got := marks(l) + " " + string(l.step.Agreement); got != want {
			t.Errorf("got %q, want %q:\n%s", got, want, l.step.Text())
		}
	}
}
