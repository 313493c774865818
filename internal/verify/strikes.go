package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// flightTime lets what the consumer wrote before a step arrive before it is killed.
	flightTime = 50 * time.Millisecond
	// handlerTime lets a signal's handler act before the held step goes on.
	handlerTime = 200 * time.Millisecond
)

// inject records a fault around the call that makes it and heals it.
func (s *stage) inject(kind string, victim *instance, detail string, do func() (hit bool, err error)) error {
	fault := history.Fault{ID: int(s.lastFault.Add(1)), Kind: kind, Traits: history.TraitsInSweep(kind), Detail: s.secrets.Hide(detail)}
	e := history.Event{Op: history.Inject, Phase: history.Start, Fault: new(fault)}
	if victim != nil {
		e.Client, fault.Clients, e.Fault.Clients = victim.Name, []string{victim.Name}, []string{victim.Name}
	}
	s.record(e)
	hit, err := do()
	if e.Phase, e.Fault = history.OK, &fault; err != nil {
		e.Phase = history.Fail
	}
	if hit {
		fault.Hits = 1
		s.hits++
	}
	s.record(e)
	return err
}

// ambush waits for a trap to catch a crossing, which the caller must release. It
// returns nil once the consumer has done its work without one.
func (s *stage) ambush(ctx context.Context, t *trap) (*crossing, error) {
	const tick = 250 * time.Millisecond
	waiting, done := s.stopwatch(), s.stopwatch()
	for waiting.read() < s.patience() && done.read() < max(time.Second, 3*s.profile.latency) {
		select {
		case c := <-t.caught:
			return c, nil
		case <-time.After(tick):
		case <-ctx.Done():
		}
		left, err := s.unfinished(ctx)
		if err != nil {
			if c := s.withdraw(t); c != nil {
				close(c.released)
			}
			return nil, err
		}
		if left > 0 {
			done.reset()
		}
	}
	return s.withdraw(t), nil
}

// strike applies a fault to a crossing that is held, and returns once it is healed.
func (s *stage) strike(ctx context.Context, b blow, c *crossing) error {
	release := sync.OnceFunc(func() { close(c.released) })
	defer release()
	drop := func() {
		if !b.at.unanswered {
			c.stopped = true
			c.cut()
		}
	}
	victim := c.by
	inject := func(what string, do func() (bool, error)) error {
		return s.inject(b.fault, victim, fmt.Sprintf(what, victim.Name)+" "+b.at.String(), do)
	}
	switch b.fault {
	case sweep.Kill:
		return inject("%s was killed", func() (bool, error) {
			s.windUp(ctx, b.at)
			victim.Kill()
			drop()
			return true, nil
		})
	case sweep.KillChild:
		return inject("the child processes of %s were killed", func() (bool, error) {
			s.windUp(ctx, b.at)
			hit := victim.KillChildren() > 0
			// A connection to the broker may be the parent's, which is spared.
			if hit && c.via != viaBroker {
				drop()
			}
			return hit, nil
		})
	case sweep.Terminate:
		return inject("%s got SIGTERM", func() (bool, error) {
			await := victim.Terminate()
			time.Sleep(handlerTime)
			release()
			if !await(ctx, s.Sweep.Grace) && ctx.Err() == nil {
				s.note(fmt.Sprintf("The consumer did not always end within %v of SIGTERM (sweep.grace), and was then killed.", s.Sweep.Grace))
			}
			return true, nil
		})
	case sweep.Cut:
		return inject("the connection of %s was cut", func() (bool, error) {
			drop()
			return true, nil
		})
	case sweep.Fail:
		return inject("%s got an error", func() (bool, error) {
			c.stopped = c.tamper(wire.ServerError)
			return c.stopped, nil
		})
	default:
		return inject("%s stalled", func() (bool, error) { return s.stall(ctx, c, release) })
	}
}

// windUp lets the consumer get as far as it can while a step is held.
func (s *stage) windUp(ctx context.Context, at step) {
	if at.unanswered {
		return
	}
	// One that does not wait for an answer to its ack goes on to its effects.
	steps := s.profile.steps
	if i := slices.IndexFunc(steps, func(next step) bool { return next.unanswered && next.action == at.action }); i >= 0 && at.what == ack {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second+3*s.profile.latency)
		defer cancel()
		_ = s.poll(ctx, func() (bool, error) { // If it does wait after all, it is killed where it is.
			return look(s, func() bool {
				return s.trace == nil || !slices.ContainsFunc(steps[i:], func(next step) bool { return next.isEffect() && s.trace.count[next.action] < next.nth })
			}), nil
		})
	}
	time.Sleep(flightTime)
}

// stall freezes an instance until another has been given its message and has got
// as far with it as it can. It reports whether that came about.
func (s *stage) stall(ctx context.Context, c *crossing, release func()) (hit bool, err error) {
	victim := c.by
	thaw := victim.Freeze()
	reset := func() {}
	orphan := sync.OnceFunc(func() { reset = s.network.Orphan(victim.brokerLink()) })
	// A broker without timed leases gives up on a silent connection instead.
	if s.queue.Lease == 0 {
		orphan()
	}
	if len(s.instances) == 1 {
		err = s.addInstance(ctx)
	}
	if err == nil {
		hit, err = s.awaitTakeOver(ctx, c, orphan)
	}
	thaw()
	release()
	time.Sleep(handlerTime)
	reset()
	return hit, err
}

func (s *stage) awaitTakeOver(ctx context.Context, held *crossing, orphan func()) (hit bool, err error) {
	victim, underLoad := held.by, look(s, func() bool { return s.trace == nil })
	rivals := slices.DeleteFunc(slices.Clone(s.instances), func(i *instance) bool { return i == victim })
	count := func(what string) (n int) {
		for _, i := range rivals {
			n += s.tally[tallyKey{i, what}]
		}
		return n
	}
	taken := func() bool {
		return !s.profile.seesDeliveries && count(delivery) > 0 || slices.ContainsFunc(s.messages, func(m *message) bool {
			// A delivery that is being held has not made the victim a holder.
			concerned := slices.Contains(m.holders, victim) || slices.Contains(held.carries, m)
			return concerned && len(m.holders) > 0 && m.holders[len(m.holders)-1] != victim
		})
	}
	acks := look(s, func() int { return count(ack) })
	waiting, working, empty := s.stopwatch(), s.stopwatch(), s.stopwatch()
	err = s.poll(ctx, func() (bool, error) {
		if hit = look(s, taken); hit {
			// The rival is cold, and may then wait for a lock that the victim holds.
			enough := max(time.Second, 3*s.profile.latency) + 2*s.profile.firstWork
			return look(s, func() int { return count(ack) }) > acks || working.read() > enough, nil
		}
		working.reset()
		left, err := s.unfinished(ctx)
		if left > 0 {
			empty.reset()
		}
		// The victim's own polls and credit could take the message again and again.
		outlasted := waiting.read() > 2*s.lease()+time.Second
		if outlasted {
			orphan()
		}
		// A message that has been acknowledged leaves nothing to take over. Under
		// load the queue is never empty enough to show that.
		hit = empty.read() > time.Second || underLoad && outlasted
		return hit || waiting.read() > s.patience()+2*s.lease() || len(rivals[0].Exits()) >= 4 && !rivals[0].reached.Load(), err
	})
	return hit, err
}
