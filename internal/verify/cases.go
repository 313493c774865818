package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// groupSize is how many messages follow each other where order is promised.
	groupSize   = 3
	mostInBatch = 8
)

// script is what happens in a case once the consumer is at work.
type script func(context.Context, *trial) error

// batchSize is as many messages as a slow consumer can work off within one lease.
func (t *trial) batchSize() int {
	lease := t.progress.lease()
	if lease == 0 {
		return mostInBatch
	}
	return min(max(int(lease/(2*t.run.profile.latency+1)), 2), mostInBatch)
}

// sendFollowed sends the message whose steps are numbered, and any that follow it.
func (t *trial) sendFollowed(ctx context.Context, size int) (*message, error) {
	batch := make([]*message, size)
	for i := range batch {
		batch[i] = t.messages.compose("", 1)
	}
	t.traffic.follow(batch[0])
	return batch[0], t.messages.send(ctx, batch...)
}

// process sends a message and waits for the consumer to be done with it.
func (t *trial) process(ctx context.Context) (*message, error) {
	m, err := t.sendFollowed(ctx, 1)
	if err == nil {
		err = t.watch.awaitWork(ctx, true)
	}
	return m, err
}

// catch sends messages and waits for a step of theirs that matches, which the
// caller must release. It returns nil if the consumer does its work without one.
func (t *trial) catch(ctx context.Context, size int, matches func(*crossing) bool) (*crossing, error) {
	const tick = 250 * time.Millisecond
	hold := t.traffic.hold(func(c *crossing) bool { return c.nth > 0 && matches(c) })
	_, err := t.sendFollowed(ctx, size)
	waiting, done := t.progress.stopwatch(), t.progress.stopwatch()
	for err == nil && waiting.read() < t.progress.patience() && done.read() < max(time.Second, 3*t.run.profile.latency) {
		select {
		case c := <-hold.Caught():
			return stepOf(c), nil
		case <-time.After(tick):
		case <-ctx.Done():
		}
		var left int
		if left, _, err = t.progress.unfinished(ctx); left > 0 {
			done.reset()
		}
	}
	if err != nil {
		return nil, err // The rig releases what the hold may yet catch.
	}
	return stepOf(hold.Withdraw()), nil
}

// missedError says that a case which applies to the consumer did not come about.
type missedError struct{ error }

// mustCatch is like catch, but tries again with new messages, and fails if the step
// that what names never comes.
func (t *trial) mustCatch(ctx context.Context, size int, what string, matches func(*crossing) bool) (*crossing, error) {
	const tries = 3
	for range tries {
		if c, err := t.catch(ctx, size, matches); c != nil || err != nil {
			return c, err
		}
	}
	return nil, &missedError{fmt.Errorf("the fault found no instant to strike: it waited for %s in %d tries", what, tries)}
}

func playNoFault(ctx context.Context, t *trial) error {
	_, err := t.sendFollowed(ctx, t.batchSize())
	return err
}

func playResend(fault string, delay time.Duration) script {
	return func(ctx context.Context, t *trial) error {
		m, err := t.process(ctx)
		if err != nil {
			return err
		}
		if err := wait.Sleep(ctx, delay); err != nil {
			return err
		}
		detail := "the producer sent it again"
		if t.run.Message.ID == "" {
			detail += " under a new broker id"
		}
		if delay > 0 {
			detail += fmt.Sprintf(", %v later", delay)
		}
		return t.journal.inject(fault, nil, detail, func() (bool, error) { return true, t.messages.send(ctx, m) })
	}
}

func playTwin(ctx context.Context, t *trial) error {
	m, err := t.process(ctx)
	if err != nil {
		return err
	}
	if err := t.messages.send(ctx, t.messages.twinOf(m, sweep.Twin)); err != nil {
		return err
	}
	return t.journal.inject(sweep.Twin, nil, "it has an id of its own, and the content of the message before it", func() (bool, error) { return true, nil })
}

func (s strike) play(ctx context.Context, t *trial) error {
	before := len(t.fleet.instances)
	err := s.playOnce(ctx, t)
	if len(t.fleet.instances) == before || !errors.As(err, new(*missedError)) {
		return err
	}
	// A stalled instance may hold a lock that its rival needs in order to start. So
	// the next one stalls when both are running.
	if err := awaitRival(ctx, t, t.fleet.instances[before]); err != nil {
		return err
	}
	if err := t.watch.awaitWork(ctx, true); err != nil || t.watch.overdue {
		return err
	}
	return s.playOnce(ctx, t)
}

func (s strike) playOnce(ctx context.Context, t *trial) error {
	size := 1
	if t.queue.Contract.Ordered {
		size = groupSize
	}
	c, err := t.mustCatch(ctx, size, "the one "+s.at.String(), func(c *crossing) bool { return c.action == s.at.action && c.nth == s.at.nth })
	if s.at.irregular && errors.As(err, new(*missedError)) {
		return nil // It may happen only once in a consumer's life.
	}
	if err != nil {
		return err
	}
	if err = s.land(ctx, t, c); c.stopped && (c.isEffect() || s.lingers) {
		t.interrupted = &interruption{request: action{via: c.via, what: c.what}, at: time.Now()}
		if s.lingers {
			t.interrupted.least = t.run.secondRetryWait()
		}
	}
	return err
}

// playFailureInBatch fails the work on one message in the middle of several.
func playFailureInBatch(first action) script {
	return func(ctx context.Context, t *trial) error {
		c, err := t.mustCatch(ctx, t.batchSize(), "the work on a second message", func(c *crossing) bool { return c.action == first && c.nth > 1 })
		if err != nil {
			return err
		}
		defer c.Release()
		detail := fmt.Sprintf("among %d messages, %s got an error %s", t.batchSize(), c.by.Name, c.step)
		return t.journal.inject(sweep.PartialBatch, c, detail, func() (bool, error) { return c.fail(), nil })
	}
}

// playHalvedBatch has the broker refuse half of the consumer's first batch of acks
// or publishes. A consumer that sends them one by one gives it nothing to strike.
func playHalvedBatch(ctx context.Context, t *trial) error {
	c, err := t.catch(ctx, t.batchSize(), func(c *crossing) bool {
		return c.via == viaBroker && !c.isDelivery() && !c.after && c.Tamper(wire.PartialBatch)
	})
	if c == nil {
		return err
	}
	defer c.Release()
	detail := fmt.Sprintf("the broker refused half of a batch from %s, at %s", c.by.Name, c.what)
	return t.journal.inject(sweep.PartialBatch, c, detail, func() (bool, error) { return true, nil })
}
