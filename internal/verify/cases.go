package verify

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// groupSize is how many messages follow each other where order is promised.
	groupSize   = 3
	mostInBatch = 8
	// chaosRate is the most messages a second in the chaos case.
	chaosRate   = 40
	chaosGroups = 4
)

// batchSize is as many messages as a slow consumer can work off within one lease.
func (s *stage) batchSize() int {
	if s.lease() == 0 {
		return mostInBatch
	}
	return min(max(int(s.lease()/(2*s.profile.latency+1)), 2), mostInBatch)
}

func (s *stage) batch(size int) []*message {
	batch := make([]*message, size)
	for i := range batch {
		batch[i] = s.compose("", 1)
	}
	return batch
}

// sendSubject sends the message whose steps are numbered, and any that follow it.
func (s *stage) sendSubject(ctx context.Context, size int) (*message, error) {
	batch := s.batch(size)
	s.follow(batch[0])
	return batch[0], s.send(ctx, batch...)
}

// process sends a message and waits for the consumer to be done with it.
func (s *stage) process(ctx context.Context) (*message, error) {
	m, err := s.sendSubject(ctx, 1)
	if err == nil {
		_, err = s.awaitWork(ctx, true)
	}
	return m, err
}

func (s *stage) playNoFault(ctx context.Context) error {
	_, err := s.sendSubject(ctx, s.batchSize())
	return err
}

func (s *stage) playResend(ctx context.Context, fault string, delay time.Duration) error {
	m, err := s.process(ctx)
	if err != nil {
		return err
	}
	if err := sleep(ctx, delay); err != nil {
		return err
	}
	detail := "the producer sent it again"
	if s.Message.ID == "" {
		detail += " under a new broker id"
	}
	if delay > 0 {
		detail += fmt.Sprintf(", %v later", delay)
	}
	return s.inject(fault, nil, detail, func() (bool, error) { return true, s.send(ctx, m) })
}

func (s *stage) playTwin(ctx context.Context) error {
	m, err := s.process(ctx)
	if err != nil {
		return err
	}
	twin := s.twinOf(m, sweep.Twin)
	if err := s.send(ctx, twin); err != nil {
		return err
	}
	return s.inject(sweep.Twin, nil, "it has an id of its own, and the content of the message before it", func() (bool, error) { return true, nil })
}

// catch sends messages and waits for a crossing of theirs that matches.
func (s *stage) catch(ctx context.Context, size int, matches func(*crossing) bool) (*crossing, error) {
	t := s.arm(func(c *crossing) bool { return c.nth > 0 && matches(c) })
	if _, err := s.sendSubject(ctx, size); err != nil {
		if c := s.withdraw(t); c != nil {
			close(c.released)
		}
		return nil, err
	}
	return s.ambush(ctx, t)
}

func (s *stage) playBlow(ctx context.Context, b blow) error {
	size := 1
	if s.contract.Ordered {
		size = groupSize
	}
	c, err := s.catch(ctx, size, func(c *crossing) bool { return c.action == b.at.action && c.nth == b.at.nth })
	if c == nil {
		return err
	}
	return s.strike(ctx, b, c)
}

// playFailureInBatch fails the work on one message in the middle of several.
func (s *stage) playFailureInBatch(ctx context.Context, first action) error {
	c, err := s.catch(ctx, s.batchSize(), func(c *crossing) bool { return c.action == first && c.nth > 1 })
	if c == nil {
		return err
	}
	defer close(c.released)
	return s.inject(sweep.PartialBatch, c.by, fmt.Sprintf("among %d messages, %s got an error %s", s.batchSize(), c.by.Name, c.step), func() (bool, error) {
		c.stopped = c.tamper(wire.ServerError)
		return c.stopped, nil
	})
}

// playHalvedBatch has the broker refuse half of the consumer's first batch of acks
// or publishes. A consumer that sends them one by one gives it nothing to strike.
func (s *stage) playHalvedBatch(ctx context.Context) error {
	c, err := s.catch(ctx, s.batchSize(), func(c *crossing) bool {
		return c.via == viaBroker && c.what != delivery && !c.after && c.tamper(wire.PartialBatch)
	})
	if c == nil {
		return err
	}
	defer close(c.released)
	detail := fmt.Sprintf("the broker refused half of a batch from %s, at %s", c.by.Name, c.what)
	return s.inject(sweep.PartialBatch, c.by, detail, func() (bool, error) { return true, nil })
}

func (s *stage) playHalfOpen(ctx context.Context) error {
	c, err := s.catch(ctx, 1, func(c *crossing) bool { return c.what == delivery })
	if c == nil {
		return err
	}
	return s.inject(sweep.HalfOpen, c.by, c.by.Name+"'s connection to the broker went silent before the delivery", func() (bool, error) {
		reset := s.network.Orphan(c.by.brokerLink())
		c.stopped = true
		close(c.released)
		if s.Sweep.Silent {
			return true, nil
		}
		defer reset()
		return true, sleep(ctx, max(s.queue.Lease, time.Second))
	})
}

// playChaos strikes at random steps, one after another, under a steady load.
func (s *stage) playChaos(ctx context.Context) error {
	if len(s.instances) == 1 && !s.skips(sweep.Stall) {
		if err := s.addInstance(ctx); err != nil {
			return err
		}
	}
	load, failed := errgroup.WithContext(ctx)
	loading, stop := context.WithCancel(failed)
	load.Go(func() error { return s.sendLoad(failed, loading.Done()) })
	err := s.strikeAtRandom(failed)
	stop()
	if sendErr := load.Wait(); sendErr != nil {
		return sendErr
	}
	return err
}

func (s *stage) sendLoad(ctx context.Context, stop <-chan struct{}) error {
	random := rand.New(rand.NewPCG(*s.Seed, 1))
	pace := time.NewTicker(max(time.Second/chaosRate, s.profile.latency))
	defer pace.Stop()
	var sent []*message
	for {
		select {
		case <-stop:
			return nil
		case <-pace.C:
		}
		m := s.compose("", 1+random.IntN(chaosGroups))
		if len(sent) > 0 && random.IntN(20) == 0 && !s.skips(sweep.Resend) {
			m = sent[len(sent)-1-random.IntN(min(len(sent), 5))]
		}
		sent = append(sent, m)
		if err := s.send(ctx, m); err != nil {
			return err
		}
	}
}

func (s *stage) strikeAtRandom(ctx context.Context) error {
	random, blows := rand.New(rand.NewPCG(*s.Seed, 2)), s.blows()
	if len(blows) == 0 {
		return s.inject(sweep.Chaos, nil, "", func() (bool, error) { return true, sleep(ctx, s.Sweep.Chaos) })
	}
	for watch := s.stopwatch(); watch.read() < s.Sweep.Chaos || s.hits == 0 && watch.read() < s.patience(); {
		b := blows[random.IntN(len(blows))]
		t := s.arm(func(c *crossing) bool { return c.action == b.at.action })
		var c *crossing
		select {
		case c = <-t.caught:
		case <-time.After(max(time.Second, 3*s.profile.latency)):
			c = s.withdraw(t)
		}
		if c != nil {
			if err := s.strike(ctx, b, c); err != nil {
				return err
			}
		}
		if err := sleep(ctx, time.Duration(random.Int64N(int64(300*time.Millisecond)))); err != nil {
			return err
		}
	}
	return nil
}
