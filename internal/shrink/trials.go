package shrink

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
)

// takeFirst makes the first candidate that shows the anomaly in every trial the
// new best, and reports whether there was one. Running out of time is no error.
func (z *search) takeFirst(ctx context.Context, candidates []scenario.Scenario) (bool, error) {
	// Keep time to measure the result, but never let that take over the search.
	rounds := (z.Trials + z.Parallel - 1) / z.Parallel
	reserve := min(time.Duration(rounds)*(z.best.Duration+z.overhead)*3/2, z.Budget/2)
	ctx, cancel := context.WithDeadline(ctx, z.deadline.Add(-reserve))
	defer cancel()

	taken, err := z.sift(ctx, candidates)
	if errors.Is(err, context.DeadlineExceeded) {
		z.outOfTime, err = true, nil
	}
	return taken, err
}

// sift runs candidates once each, side by side, and puts those that show the
// anomaly through the other trials.
func (z *search) sift(ctx context.Context, candidates []scenario.Scenario) (bool, error) {
	for batch := range slices.Chunk(candidates, z.Parallel) {
		promising := make([]bool, len(batch))
		began := time.Now()
		if err := z.runAll(ctx, batch, func(i int, shown bool) bool {
			promising[i] = shown
			return true
		}); err != nil {
			return false, err
		}
		longest := slices.MaxFunc(batch, func(a, b scenario.Scenario) int { return int((a.Duration - b.Duration).Milliseconds()) })
		z.overhead = time.Since(began) - longest.Duration

		for i, candidate := range batch {
			if !promising[i] {
				continue
			}
			shown, _, err := z.measure(ctx, candidate, z.Trials-1, true)
			if err != nil {
				return false, err
			}
			if shown == z.Trials-1 {
				if z.best = candidate; z.OnStep != nil {
					z.OnStep(candidate)
				}
				return true, nil
			}
		}
	}
	return false, nil
}

// measure runs a scenario several times and counts the runs that were made to
// their end, and those of them that showed the anomaly.
func (z *search) measure(ctx context.Context, s scenario.Scenario, times int, stopAtMiss bool) (shown, made int, err error) {
	err = z.runAll(ctx, slices.Repeat([]scenario.Scenario{s}, times), func(_ int, showed bool) bool {
		if made++; showed {
			shown++
		}
		return showed || !stopAtMiss
	})
	return shown, made, err
}

// runAll runs scenarios side by side and reports each, one at a time, until
// report returns false.
func (z *search) runAll(ctx context.Context, scenarios []scenario.Scenario, report func(i int, shown bool) bool) error {
	enough := errors.New("enough")
	group, trials := errgroup.WithContext(ctx)
	group.SetLimit(z.Parallel)
	var reporting sync.Mutex
	for i, s := range scenarios {
		group.Go(func() error {
			shown, err := z.shows(trials, s)
			if err != nil {
				return err
			}
			reporting.Lock()
			defer reporting.Unlock()
			if !report(i, shown) {
				return enough
			}
			return nil
		})
	}
	if err := group.Wait(); !errors.Is(err, enough) {
		return err
	}
	return nil
}

func (z *search) shows(ctx context.Context, s scenario.Scenario) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	dir, err := os.MkdirTemp(z.scratch, "trial-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	summary, err := z.pool.Once(ctx, s, z.Where, dir)
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	return slices.ContainsFunc(summary.Findings, func(f checkers.Finding) bool { return f.Cause == z.finding.Cause }), err
}
