// Package suite runs many scenarios, settings and seeds, and holds each run to
// the outcome that its scenario expects.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

// Suite is a set of scenarios, each to be run under every row of a matrix and
// several seeds.
type Suite struct {
	Scenarios []scenario.Scenario
	// Matrix holds axes as [scenario.ParseAxis] returns them.
	Matrix [][]scenario.Setting
	// Seeds is the number of seeds, counted from each scenario's own or from 1.
	Seeds int
	// Shard is the part to run. The zero value is the whole.
	Shard results.Shard
	// Night is the date under which it counts in trends. Empty is today, in UTC.
	Night string

	Where servers.Where
	// Parallel is the number of runs at a time.
	Parallel int
	// Budget, unless zero, bounds the runs together with the shrinking.
	Budget time.Duration
	// Shrink asks for surprises to be shrunk once the runs are over.
	Shrink bool
	// Folder is new, empty, or holds this suite unfinished.
	Folder results.Folder

	// Report, if set, is given lines on the suite's progress, one call at a time.
	Report func(text string)
}

// execution is the state of one call of [Suite.Run].
type execution struct {
	Suite
	plan
	deadline time.Time
	pool     runner.Pool
	// stop ends the suite when its record cannot be kept.
	stop context.CancelCauseFunc

	// mu guards the record's cases, the rest of these fields, and Report.
	mu sync.Mutex
	// took is how long each variant's latest run took.
	took map[int]time.Duration
	// reserve is the part of the budget that no new run may use.
	reserve time.Duration
}

// Run makes the runs that are yet to be made, whatever comes of each, and writes
// the suite's record and index. When ctx or the budget ends, so does the suite,
// and what is left has the status [results.NotRun].
func (s Suite) Run(ctx context.Context) (results.Suite, error) {
	e := &execution{Suite: s, deadline: time.Now().Add(s.Budget), pool: runner.Pool{Logs: s.Folder.Path("servers")}, took: map[int]time.Duration{}}
	var err error
	if e.plan, err = s.plan(); err != nil {
		return results.Suite{}, err
	}
	if err := e.validate(ctx, s.Where); err != nil {
		return results.Suite{}, err
	}
	unlock, err := e.openFolder()
	if err != nil {
		return results.Suite{}, err
	}
	defer unlock()

	ctx, e.stop = context.WithCancelCause(ctx)
	defer e.stop(nil)
	e.runCases(ctx)
	e.record.Notes = append(e.record.Notes, e.pool.Close()...)
	if s.Shrink {
		e.shrinkSurprises(ctx)
	}
	e.record.Tally = results.TallyOf(e.record.Cases)
	return e.record, errors.Join(s.Folder.SaveSuite(e.record), s.Folder.SaveIndex(results.IndexOfShard(e.record)))
}

func (e *execution) report(format string, args ...any) {
	if e.Report != nil {
		e.Report(fmt.Sprintf(format, args...))
	}
}

var errBudget = errors.New("the time budget ran out")

func (e *execution) runCases(ctx context.Context) {
	if e.Budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, e.deadline, errBudget)
		defer cancel()
	}
	queue := e.queue()
	e.report("Making %s, %d at a time\n", words.Count(len(queue), "run"), e.Parallel)
	var running sync.WaitGroup
	slots := semaphore.NewWeighted(int64(e.Parallel))
	for _, c := range queue {
		if err := slots.Acquire(ctx, 1); err != nil {
			leaveOut(c, context.Cause(ctx))
		} else if !e.fits(*c) {
			leaveOut(c, errBudget)
			slots.Release(1)
		} else {
			running.Go(func() {
				defer slots.Release(1)
				e.runCase(ctx, c)
			})
		}
	}
	running.Wait()
}

// queue returns the cases to be run. Every scenario has its first seed before
// any has its second, so that a budget costs depth rather than breadth. Within a
// seed the longest go first, so that the last few do not run alone.
func (e *execution) queue() (queue []*results.SuiteCase) {
	for i, c := range e.record.Cases {
		if c.Status == results.NotRun {
			queue = append(queue, &e.record.Cases[i])
		}
	}
	slices.SortStableFunc(queue, func(a, b *results.SuiteCase) int {
		return cmp.Or(e.roundOf(*a)-e.roundOf(*b), e.longerFirst(*a, *b))
	})
	return queue
}

// fits says whether a case can be expected to end within the budget.
func (e *execution) fits(c results.SuiteCase) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	v := e.variantOf(c)
	return e.Budget == 0 || max(e.variants[v].Duration, e.took[v]) <= time.Until(e.deadline)-e.reserve
}

func leaveOut(c *results.SuiteCase, why error) {
	c.Problems = []string{why.Error() + " before this run began"}
	if !errors.Is(why, errBudget) {
		c.Problems = []string{"the suite was stopped before this run began: " + why.Error()}
	}
}

func (e *execution) runCase(ctx context.Context, c *results.SuiteCase) {
	s := e.variants[e.variantOf(*c)].Scenario
	s.Seed = new(c.Seed)
	began := time.Now()
	summary, err := e.pool.Once(ctx, s, e.Where, e.folderFor(*c))
	switch {
	case err != nil && failedUnexpectedly(summary):
		// It was judged, and only storing that went wrong. No second try may replace it.
		c.Settle(summary)
		c.Problems = append(c.Problems, secret.Hide(err.Error()))
	case ctx.Err() != nil && (err != nil || !standsIfCutShort(summary)):
		c.Problems = []string{"this run was cut short: " + context.Cause(ctx).Error()}
		return
	case err != nil:
		c.Status, c.Problems = results.Undecided, []string{secret.Hide(err.Error())}
	default:
		c.Settle(summary)
		// The history has just been read. If it no longer can be, the other guarantees are not judged.
		c.Verdicts, _ = runner.JudgeByEach(summary)
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	e.took[e.variantOf(*c)] = time.Since(began)
	if e.Shrink && c.Status == results.Surprise && c.Verdict == checkers.Fail {
		e.reserve = e.Budget / shrinkingShare
	}
	e.save(*c)
	e.report("%s", c.Text())
}

// standsIfCutShort says whether a run's result would be the same had it gone on.
// Only a whole run can pass, and a failure is proven however soon the run ended;
// but one that was expected may yet have lacked some of its anomalies.
func standsIfCutShort(s results.Summary) bool {
	return s.Verdict == checkers.Pass || failedUnexpectedly(s)
}

func failedUnexpectedly(s results.Summary) bool {
	return s.Verdict == checkers.Fail && s.Expected.Verdict != checkers.Fail
}

// save keeps what has become of a case, in case this process is killed.
func (e *execution) save(c results.SuiteCase) {
	if err := e.Folder.SaveCase(c); err != nil {
		e.stop(err)
	}
}
