package nemesis

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// aimPatience is how long an aimed fault waits for the next unit of its point.
// After an earlier fault, timeouts and leases can keep traffic away for seconds.
const aimPatience = 10 * time.Second

// aim counts the units of a fault's point until its Nth.
type aim struct {
	fault Fault
	seen  int
	// nearer is when the wait began, or a unit last brought the Nth nearer.
	nearer atomic.Pointer[time.Time]
}

func (a *aim) matches(c *Crossing) bool {
	if a.seen++; a.seen < a.fault.Nth {
		a.nearer.Store(new(time.Now()))
		return false
	}
	return a.fault.Kind.Family() != OnProtocol || c.Tamper(wire.Tampering(a.fault.Kind))
}

// patience is how much longer the fault is worth waiting for.
func (a *aim) patience() time.Duration { return aimPatience - time.Since(*a.nearer.Load()) }

// injectAimed holds the unit that a fault is aimed at until the fault is in place.
func (n *Nemesis) injectAimed(ctx context.Context, fault Fault) (err error) {
	watched := fault.Target
	if fault.Kind.targetsNodes() {
		watched = n.Cast.Clients()
		// Asking who leads takes too long to do at the instant.
		if fault, err = n.findLeader(ctx, fault); err != nil {
			return err
		}
	}
	a := &aim{fault: fault}
	a.nearer.Store(new(time.Now()))
	for wait := a.patience(); wait > 0 && ctx.Err() == nil && err == nil; wait = a.patience() {
		// Other faults are healed on time, not least because one may be in the way.
		if len(n.active) > 0 {
			wait = max(min(wait, n.active[0].until-n.now), 0)
		}
		began := time.Now()
		c := n.Network.holdAt(fault.On, watched, a.matches).Await(ctx, wait)
		if len(n.active) > 0 {
			n.now += min(time.Since(began), wait)
		}
		if c != nil {
			defer c.Release()
			if !fault.Kind.targetsNodes() {
				fault.Target = []string{c.Link}
			}
			return n.inject(ctx, fault)
		}
		if len(n.active) > 0 && n.now >= n.active[0].until {
			err = n.healFirst(ctx)
		}
	}
	missed := n.describe(fault)
	missed.Detail += fmt.Sprintf(", which did not come within %v", aimPatience)
	n.Recorder.Record(
		history.Event{Op: history.Inject, Phase: history.Start, Fault: &missed},
		history.Event{Op: history.Inject, Phase: history.OK, Fault: &missed})
	return err
}
