package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
)

// finish lets the consumer do all that is left, and records what came of the case.
func finish(ctx context.Context, t *trial) error {
	healed := time.Now()
	if err := t.watch.awaitWork(ctx, false); err != nil {
		return err
	}
	if err := t.watch.afterFault(ctx, healed, t.journal.hits > 0); err != nil {
		return err
	}
	t.traffic.stopTelling()
	if err := callRoll(ctx, t); err != nil {
		return err
	}
	return conclude(ctx, t)
}

// callRoll has each instance process a last canary. One that has done so is
// stopped, so that it cannot hide another which no longer consumes.
func callRoll(ctx context.Context, t *trial) error {
	waiting := slices.Clone(t.fleet.instances)
	for round := 0; len(waiting) > 0 && !t.watch.overdue; round++ {
		if absent := slices.IndexFunc(waiting, (*instance).neverReached); absent >= 0 && round > 0 {
			if err := awaitRival(ctx, t, waiting[absent]); err != nil {
				return err
			}
		}
		began := time.Now()
		// Each has a group of its own, which no stopped instance can still have locked.
		last := t.messages.compose(canaryRole, chaosGroups+1+round)
		if err := t.messages.send(ctx, last); err != nil {
			return err
		}
		if err := t.watch.awaitWork(ctx, true); err != nil {
			return err
		}
		if t.interrupted != nil && round == 0 {
			if err := t.watch.awaitRetry(ctx, *t.interrupted); err != nil {
				return err
			}
		}
		if err := t.watch.awaitSteadyEffects(ctx); err != nil {
			return err
		}
		// Those that got it earlier have not finished it. A canary that is gone with
		// no delivery is for the judge to explain.
		answered := slices.Index(waiting, t.traffic.lastToGet(last, began))
		if answered < 0 {
			return nil
		}
		if len(waiting) > 1 && !t.watch.overdue {
			t.journal.Record(history.Event{Op: history.Step, Client: waiting[answered].Name, Label: "was stopped, to see whether the others still consume"})
			t.fleet.retire(waiting[answered])
		}
		waiting = slices.Delete(waiting, answered, answered+1)
	}
	return nil
}

// awaitRival waits for an instance that was added to reach the broker.
func awaitRival(ctx context.Context, t *trial, rival *instance) error {
	waiting, exits := t.progress.stopwatch(), len(rival.Exits())
	return t.progress.poll(ctx, func() (bool, error) {
		if rival.neverReached() && (len(rival.Exits()) >= exits+mostExits || waiting.read() > t.run.Sweep.Start+t.run.profile.startUp) {
			return true, fmt.Errorf("a second instance, %s, never connected to the broker, so deliveries that overlap were not tested. "+
				"If the instances need ports of their own, use PORT; if only one can ever run, add stall to sweep.skip", rival.Name)
		}
		return !rival.neverReached(), nil
	})
}

// conclude stops the consumer, and reads the queue and the effects.
func conclude(ctx context.Context, t *trial) error {
	t.stopConsumer()
	// What the consumer did without a server that it needs says nothing of it.
	if err := t.env.boundary.check(); err != nil {
		return err
	}
	t.rig.Drain(ctx, t.journal, rig.Drain{
		Queue: t.queue, Client: sweep.Drainer, Reader: &leftovers{queue: t.queue, messages: t.messages, overdue: t.watch.overdue, taken: map[string]bool{}},
		// What the consumer held comes back a moment after its connection has closed.
		Lease: max(t.progress.lease(), time.Second), Patience: t.progress.patience(), Emptied: !t.watch.overdue,
	})
	// The judge reads the outcome from the history.
	_ = rig.Span(t.journal, history.Event{Op: history.Observe}, func(*history.Event) error { return t.effects.record(ctx, t.journal) })
	return cmp.Or(context.Cause(ctx), t.watch.unconfirmed, t.env.boundary.check())
}
