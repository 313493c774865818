package verify

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// progress tells how far the consumer has come, and waits for it.
type progress struct {
	run     *Run
	queue   adapters.Queue
	admin   adapters.Admin
	traffic *traffic
	fleet   *fleet
	effects *effects
}

// stopwatch measures the time that the consumer has had. Its waits for a turn
// to start are our doing, and do not count.
type stopwatch struct {
	fleet   *fleet
	last    time.Time
	elapsed time.Duration
}

func (p *progress) stopwatch() *stopwatch { return &stopwatch{fleet: p.fleet, last: time.Now()} }

func (w *stopwatch) read() time.Duration {
	now := time.Now()
	if !w.fleet.has((*instance).Queued) {
		w.elapsed += now.Sub(w.last)
	}
	w.last = now
	return w.elapsed
}

func (w *stopwatch) reset() { w.last, w.elapsed = time.Now(), 0 }

// poll calls check until it is done: soon after the consumer has acted, and ever
// less often while it does not.
func (p *progress) poll(ctx context.Context, check func() (done bool, err error)) error {
	const soonest, latest = 5 * time.Millisecond, 200 * time.Millisecond
	for pause := soonest; ; pause = min(2*pause, latest) {
		began := time.Now()
		if done, err := check(); done || err != nil {
			return err
		}
		// A slow observer must leave the machine to the consumer.
		if err := wait.Sleep(ctx, min(max(soonest, time.Since(began)), latest)); err != nil {
			return err
		}
		select {
		case <-p.traffic.active:
			pause = soonest
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// lease is the longest for which a delivery can stay hidden from other instances.
func (p *progress) lease() time.Duration {
	_, asked := p.traffic.network.Holding()
	return max(p.queue.Lease, asked)
}

// patience is how long the consumer may go without progress.
func (p *progress) patience() time.Duration {
	return p.run.Sweep.Patience + p.lease() + p.run.profile.startUp + p.run.profile.firstWork
}

func (p *progress) backlog(ctx context.Context) (adapters.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	backlog, err := p.admin.Backlog(ctx)
	if err != nil {
		return backlog, fmt.Errorf("the broker did not say what its queue holds: %w", err)
	}
	return backlog, nil
}

// unfinished counts the messages that the consumer has yet to settle.
func (p *progress) unfinished(ctx context.Context) (int, error) {
	// A message may move either way between the two counts.
	before, _ := p.traffic.network.Holding()
	backlog, err := p.backlog(ctx)
	after, _ := p.traffic.network.Holding()
	return backlog.Messages + max(before, after), err
}

// awaitWork waits until the consumer has emptied its queue and, if that is asked
// for, has had its effects or surely will not. It reports whether messages were
// left when the consumer had gone too long without progress.
func (p *progress) awaitWork(ctx context.Context, andEffects bool) (overdue bool, err error) {
	idle, empty := p.stopwatch(), p.stopwatch()
	fewestLeft, fewestMissing, observed := math.MaxInt, math.MaxInt, time.Now()
	err = p.poll(ctx, func() (bool, error) {
		left, err := p.unfinished(ctx)
		if err != nil {
			return false, err
		}
		if left < fewestLeft {
			fewestLeft = left
			idle.reset()
		}
		if overdue = left > 0; !overdue && !andEffects {
			return true, nil
		}
		// An effect is progress too, since a consumer may settle a whole batch at its
		// end. The final reading reports an observer that keeps failing.
		if !overdue || time.Since(observed) > time.Second {
			observed = time.Now()
			if _, missing, err := p.effects.soFar(ctx); err == nil && missing < fewestMissing {
				fewestMissing = missing
				idle.reset()
				empty.reset()
			}
		}
		if overdue {
			empty.reset()
			return idle.read() > p.patience(), nil
		}
		return fewestMissing == 0 || p.gaveUp(empty.read()) || idle.read() > p.patience(), nil
	})
	return overdue, err
}

// gaveUp says whether a consumer whose queue has been empty for so long shows no
// sign of work that it has put off: a poller, or a message parked for a retry.
func (p *progress) gaveUp(emptyFor time.Duration) bool {
	settle := max(p.run.Sweep.Settle, 3*p.run.profile.latency)
	return emptyFor > settle && inspect(p.traffic, func(s *seen) bool {
		parked := s.republished && !p.run.hasOutput()
		return !parked && time.Since(s.lastEffect) > settle
	}) && !slices.ContainsFunc(p.fleet.instances[:p.run.Instances], func(i *instance) bool { return !i.Ready() })
}

// quiet is a pause in which a consumer that is still at work would show it.
func (p *progress) quiet() time.Duration {
	return min(max(150*time.Millisecond, 2*p.run.profile.latency), p.run.Sweep.Settle)
}

// awaitSteadyEffects reads the effects until they no longer change.
func (p *progress) awaitSteadyEffects(ctx context.Context) error {
	before := -1
	for watch := p.stopwatch(); watch.read() < p.run.Sweep.Settle; {
		had, _, _ := p.effects.soFar(ctx) // The final reading reports a failure.
		if had == before {
			break
		}
		before = had
		if err := wait.Sleep(ctx, p.quiet()); err != nil {
			return err
		}
	}
	return nil
}
