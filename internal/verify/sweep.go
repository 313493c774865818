package verify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/wait"
)

var errStopped = errors.New(sweep.Stopped)

// sweep runs the cases, and returns the first broken link that any met.
func (r *Run) sweep(ctx context.Context, cases []plannedCase) (broken *BrokenLink) {
	// A consumer that cannot start beside itself would fail in every case alike.
	const mostBroken = 3
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	room := &slots{mostWorking: r.parallel, mostAlive: r.parallel, freed: make(chan struct{}, 1)}
	if r.parallel > 1 && r.Sweep.Parallel == 0 {
		room.mostAlive = MaxParallel
	}
	var running sync.WaitGroup
	failures := 0
	for i, c := range cases {
		slot := room.take(ctx)
		if slot == nil {
			break
		}
		running.Go(func() {
			defer slot.release()
			verdict, err := r.play(ctx, i+1, c, slot)
			r.mu.Lock()
			defer r.mu.Unlock()
			if link, ok := errors.AsType[*BrokenLink](err); ok {
				broken = cmp.Or(broken, link)
				failures++
			}
			for _, anomaly := range verdict.Anomalies {
				if anomaly.Fails {
					r.shown = append(r.shown, anomaly.Kind)
				}
			}
			if failures >= mostBroken || r.FailFast && verdict.Outcome == sweep.Failed {
				stop()
			}
			if r.OnCase != nil && verdict.Outcome != sweep.NotRun {
				r.OnCase(verdict)
			}
		})
	}
	running.Wait()
	return broken
}

// play runs one case and judges it alone. The error says why it broke off.
func (r *Run) play(ctx context.Context, number int, c plannedCase, slot *slot) (sweep.Case, error) {
	t, err := r.newTrial(ctx, number, c.Name)
	defer t.close()
	err = rig.Span(t.journal, history.Event{Op: history.Case}, func(*history.Event) error {
		if err == nil {
			t.watch.slot, t.fleet.shortHeartbeat = slot, c.shortHeartbeat
			err = r.direct(ctx, t, c)
		}
		if err != nil && ctx.Err() != nil {
			return errStopped
		}
		return err
	})
	t.stopConsumer()
	return judge.Case(t.journal.history(), number), err
}

func (r *Run) direct(ctx context.Context, t *trial, c plannedCase) error {
	err := canary{trial: t}.begin(ctx)
	if errors.Is(err, errUnsettled) && r.profile.unsettled {
		if err := t.watch.awaitWork(ctx, false); err != nil {
			return err
		}
		return conclude(ctx, t)
	}
	if err == nil {
		err = wait.Sleep(ctx, t.progress.quiet())
	}
	if err == nil {
		err = c.play(ctx, t)
	}
	// A case that did not come about may have found something all the same.
	if err != nil && !errors.As(err, new(*missedError)) {
		return err
	}
	return cmp.Or(finish(ctx, t), err)
}

// hasFailed says whether the verdict is settled.
func (r *Run) hasFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.shown) > 0
}

// hasShown says whether a case has failed by a kind of anomaly. A message without
// its effect is a ghost or a zombie if that effect is half of a pair.
func (r *Run) hasShown(kind checkers.Kind) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.shown, func(shown checkers.Kind) bool {
		return shown == kind || kind == checkers.Lost && (shown == checkers.Ghost || shown == checkers.Zombie)
	})
}

// tellWait tells the user at once why a case takes long.
func (r *Run) tellWait(caseName, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.OnWait != nil {
		r.OnWait(caseName, why)
	}
}
