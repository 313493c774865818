package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// stall freezes an instance until another has been given its message and has got
// as far with it as it can. It reports whether that came about.
func stall(ctx context.Context, t *trial, c *crossing, _ step) (hit bool, err error) {
	thaw := c.by.Freeze()
	reset := func() {}
	orphan := sync.OnceFunc(func() { reset = t.rig.Orphan(c.by.link(viaBroker)) })
	// A broker without timed leases gives up on a silent connection instead.
	if t.queue.Lease == 0 {
		orphan()
	}
	if len(t.fleet.instances) == 1 {
		err = t.fleet.add(ctx)
	}
	if err == nil {
		hit, err = awaitTakeOver(ctx, t, c, orphan)
	}
	thaw()
	c.Release()
	time.Sleep(handlerTime)
	reset()
	return hit, err
}

func awaitTakeOver(ctx context.Context, t *trial, held *crossing, orphan func()) (hit bool, err error) {
	victim, underLoad, p, profile := held.by, !t.traffic.following(), t.progress, &t.run.profile
	rivals := slices.DeleteFunc(slices.Clone(t.fleet.instances), func(i *instance) bool { return i == victim })
	taken := func(s *seen) bool {
		for m, holders := range s.holders {
			// A delivery that is being held has not made the victim a holder.
			if (slices.Contains(holders, victim) || slices.Contains(held.carries, m)) && holders[len(holders)-1] != victim {
				return true
			}
		}
		return false
	}
	for _, rival := range rivals {
		if err := awaitRival(ctx, t, rival); err != nil {
			return false, &missedError{err}
		}
	}
	acks := t.traffic.count(wire.AckStep, rivals...)
	waiting, working, empty := p.stopwatch(), p.stopwatch(), p.stopwatch()
	err = p.poll(ctx, func() (bool, error) {
		if hit = inspect(t.traffic, taken) || !profile.seesDeliveries && t.traffic.count(wire.DeliveryStep, rivals...) > 0; hit {
			// The rival is cold, and may then wait for a lock that the victim holds.
			enough := max(time.Second, 3*profile.latency) + 2*profile.firstWork
			return t.traffic.count(wire.AckStep, rivals...) > acks || working.read() > enough, nil
		}
		working.reset()
		left, _, err := p.unfinished(ctx)
		if left > 0 {
			empty.reset()
		}
		// The victim's own polls and credit could take the message again and again.
		outlasted := waiting.read() > 2*p.lease()+time.Second
		if outlasted {
			orphan()
		}
		// A message that has been acknowledged leaves nothing to take over. Under
		// load the queue is never empty enough to show that.
		hit = empty.read() > time.Second || underLoad && outlasted
		return hit || waiting.read() > p.patience()+2*p.lease(), err
	})
	if !hit && err == nil {
		err = &missedError{errors.New("the second instance was never given the message of the one that stalled. " +
			"If only one can ever consume, add stall to sweep.skip")}
	}
	return hit, err
}
