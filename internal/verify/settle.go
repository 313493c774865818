package verify

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// stopwatch measures the time that the consumer has had. Its waits for a turn
// to start are our doing, and do not count.
type stopwatch struct {
	stage   *stage
	last    time.Time
	elapsed time.Duration
}

func (s *stage) stopwatch() *stopwatch { return &stopwatch{stage: s, last: time.Now()} }

func (w *stopwatch) read() time.Duration {
	now := time.Now()
	if !slices.ContainsFunc(w.stage.instances, func(i *instance) bool { return i.Queued() }) {
		w.elapsed += now.Sub(w.last)
	}
	w.last = now
	return w.elapsed
}

func (w *stopwatch) reset() { w.last, w.elapsed = time.Now(), 0 }

// poll calls check until it is done: soon after the consumer has acted, and ever
// less often while it does not.
func (s *stage) poll(ctx context.Context, check func() (done bool, err error)) error {
	const soonest, latest = 5 * time.Millisecond, 200 * time.Millisecond
	for pause := soonest; ; pause = min(2*pause, latest) {
		began := time.Now()
		if done, err := check(); done || err != nil {
			return err
		}
		// A slow observer must leave the machine to the consumer.
		if err := sleep(ctx, min(max(soonest, time.Since(began)), latest)); err != nil {
			return err
		}
		select {
		case <-s.stirred:
			pause = soonest
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// lease is the longest for which a delivery can stay hidden from other instances.
func (s *stage) lease() time.Duration {
	_, asked := s.network.Holding()
	return max(s.queue.Lease, asked)
}

// patience is how long the consumer may go without progress.
func (s *stage) patience() time.Duration {
	return s.Sweep.Patience + s.lease() + s.profile.startUp + s.profile.firstWork
}

func (s *stage) backlog(ctx context.Context) (adapters.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	backlog, err := s.admin.Backlog(ctx)
	if err != nil {
		return backlog, fmt.Errorf("the broker did not say what its queue holds: %w", err)
	}
	return backlog, nil
}

// unfinished counts the messages that the consumer has yet to settle.
func (s *stage) unfinished(ctx context.Context) (int, error) {
	// A message may move either way between the two counts.
	before, _ := s.network.Holding()
	backlog, err := s.backlog(ctx)
	after, _ := s.network.Holding()
	return backlog.Messages + max(before, after), err
}

// awaitWork waits until the consumer has emptied its queue and, if that is asked
// for, has had its effects or surely will not. It reports whether messages were
// left when the consumer had gone too long without progress.
func (s *stage) awaitWork(ctx context.Context, andEffects bool) (overdue bool, err error) {
	idle, empty := s.stopwatch(), s.stopwatch()
	fewestLeft, fewestMissing, observed := math.MaxInt, math.MaxInt, time.Now()
	err = s.poll(ctx, func() (bool, error) {
		left, err := s.unfinished(ctx)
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
			if _, missing, err := s.effectsSoFar(ctx); err == nil && missing < fewestMissing {
				fewestMissing = missing
				idle.reset()
				empty.reset()
			}
		}
		if overdue {
			empty.reset()
			return idle.read() > s.patience(), nil
		}
		return fewestMissing == 0 || s.gaveUp(empty.read()) || idle.read() > s.patience(), nil
	})
	return overdue, err
}

// gaveUp says whether a consumer whose queue has been empty for so long shows no
// sign of work that it has put off: a poller, or a message parked for a retry.
func (s *stage) gaveUp(emptyFor time.Duration) bool {
	settle := max(s.Sweep.Settle, 3*s.profile.latency)
	return emptyFor > settle && look(s, func() bool {
		parked := !s.hasOutput() && slices.ContainsFunc(s.messages, func(m *message) bool { return m.republished })
		return !parked && time.Since(s.lastEffect) > settle
	}) && !slices.ContainsFunc(s.instances[:s.Instances], func(i *instance) bool { return !i.Ready() })
}

// quiet is a pause in which a consumer that is still at work would show it.
func (s *stage) quiet() time.Duration {
	return min(max(150*time.Millisecond, 2*s.profile.latency), s.Sweep.Settle)
}

// awaitSteadyEffects reads the effects until they no longer change.
func (s *stage) awaitSteadyEffects(ctx context.Context) error {
	before := -1
	for watch := s.stopwatch(); watch.read() < s.Sweep.Settle; {
		had, _, _ := s.effectsSoFar(ctx) // The final reading reports a failure.
		if had == before {
			break
		}
		before = had
		if err := sleep(ctx, s.quiet()); err != nil {
			return err
		}
	}
	return nil
}

// finish lets the consumer empty the queue, and records what came of the case.
func (s *stage) finish(ctx context.Context) error {
	overdue, err := s.awaitWork(ctx, false)
	s.unfollow()
	if err == nil && !overdue {
		// A last canary, before anything is restarted, shows a consumer that is stuck.
		if err = s.send(ctx, s.compose(canaryRole, 0)); err == nil {
			overdue, err = s.awaitWork(ctx, true)
		}
	}
	if err != nil {
		return err
	}
	return s.conclude(ctx, overdue)
}

func (s *stage) conclude(ctx context.Context, overdue bool) error {
	if err := s.awaitSteadyEffects(ctx); err != nil {
		return err
	}
	s.stopConsumer()
	// The judge reads both outcomes from the history.
	_ = s.during(history.Drain, func(end *history.Event) (err error) {
		end.Remaining, err = s.drain(ctx, overdue)
		return err
	})
	_ = s.during(history.Observe, func(*history.Event) error { return s.observe(ctx) })
	return context.Cause(ctx)
}

// drain records what the consumer has left behind, and returns how many more
// messages the broker reports but does not hand out.
func (s *stage) drain(ctx context.Context, overdue bool) (remaining int, err error) {
	// What the consumer held comes back a moment after its connection has closed.
	const comeback = 2 * time.Second
	began, expected := time.Now(), overdue
	err = s.poll(ctx, func() (bool, error) {
		backlog, err := s.backlog(ctx)
		remaining = backlog.Messages + backlog.Dead
		late := time.Since(began) > s.patience()
		switch {
		case err != nil:
			return false, err
		case backlog.Consumers > 0 && late:
			return false, fmt.Errorf("the queue still has %d subscribers", backlog.Consumers)
		case backlog.Consumers > 0:
			return false, nil
		case remaining == 0 || late:
			return !expected || time.Since(began) > comeback, nil
		case backlog.Messages > 0:
			expected = false
			return false, s.take(ctx, adapters.MainQueue, overdue)
		}
		return false, s.take(ctx, adapters.DeadLetterQueue, overdue)
	})
	return remaining, err
}

// take reads a queue until it falls silent.
func (s *stage) take(ctx context.Context, from adapters.Source, overdue bool) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	consumer, err := s.adapter.Consumer(ctx, s.broker, s.queue, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		deliveries, err := consumer.Receive(ctx, min(s.queue.MaxBatch, 10), 500*time.Millisecond)
		if err != nil {
			return err
		}
		if len(deliveries) == 0 {
			return adapters.Finish(ctx, consumer)
		}
		for _, d := range deliveries {
			e := history.Event{Op: history.Deliver, Client: sweep.Drainer, Dead: from == adapters.DeadLetterQueue, Reason: d.DeadReason}
			if !e.Dead && overdue {
				e.Reason = sweep.Overdue
			}
			for _, m := range look(s, func() []*message { return s.namedIn(string(d.Body)) }) {
				e.Msg = m.number
				s.record(e)
			}
		}
		consumer.Ack(ctx, deliveries) // One that fails only comes round again.
	}
}
