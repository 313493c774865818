package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// idleWatch is how long the consumer is watched for what it does unprompted.
const idleWatch = 400 * time.Millisecond

// learn proves the wiring and fills in the profile. It gives a consumer that is
// slow a longer lease, unless the user has chosen one.
func (r *Run) learn(ctx context.Context) error {
	p, err := r.watchCanaries(ctx, "canary", r.leaseIsOurs)
	if slow, ok := errors.AsType[slowHandler](err); ok {
		lease := (3 * slow.took).Truncate(time.Second) + time.Second
		r.Queue.Settings = r.Queue.Settings.With(adapters.Settings{adapters.Lease: lease})
		r.note(fmt.Sprintf("The lease is %v, since the first message took %v.", lease, slow.took.Round(100*time.Millisecond)))
		p, err = r.watchCanaries(ctx, "canary-2", false)
	}
	if errors.Is(err, errUnsettled) {
		p.unsettled, err = true, nil
	}
	r.profile = p
	return err
}

func (r *Run) watchCanaries(ctx context.Context, name string, mayLengthenLease bool) (p profile, err error) {
	t, err := r.newTrial(ctx, 0, name)
	defer t.close()
	if err != nil {
		return p, err
	}
	began := time.Now()
	c := canary{t, mayLengthenLease}
	err = c.begin(ctx)
	p.seesDeliveries = inspect(t.traffic, func(s *seen) bool { return len(s.holders) > 0 })
	// An ack that came too late is followed by another delivery.
	p.acknowledged = t.traffic.count(wire.AckStep, t.fleet.instances...) >= max(1, t.traffic.count(wire.DeliveryStep, t.fleet.instances...))
	if err != nil {
		return p, err
	}
	c.mayLengthenLease = false
	delivered := t.traffic.firstDelivery()
	p.startUp, p.firstWork = delivered.Sub(began), time.Since(delivered)

	// The first message has opened connections and prepared statements. What the
	// next two have in common is what every message takes.
	var traces [2][]step
	for i := range traces {
		if err := wait.Sleep(ctx, c.progress.quiet()); err != nil {
			return p, err
		}
		m, sent := c.messages.compose(canaryRole, 0), time.Now()
		c.traffic.follow(m)
		if err := c.messages.send(ctx, m); err != nil {
			return p, err
		}
		if err := c.await(ctx, func(i int) string { return c.problemWith(ctx, c.effects.observers[i]) }); err != nil {
			return p, err
		}
		p.latency = max(p.latency, time.Since(sent))
		if err := wait.Sleep(ctx, c.progress.quiet()); err != nil {
			return p, err
		}
		traces[i] = c.traffic.unfollow()
	}
	c.traffic.follow(nil)
	if err := wait.Sleep(ctx, idleWatch); err != nil {
		return p, err
	}
	p.learnSteps(traces[0], traces[1], c.traffic.unfollow())
	p.hasChildren = len(c.fleet.instances[0].Children()) > 0
	if err := c.checkObservers(ctx); err != nil {
		return p, err
	}
	if p.gaps, err = uncovered(ctx, t, p.steps); err != nil {
		return p, err
	}
	t.stopConsumer()
	return p, t.env.boundary.check()
}

// checkObservers refuses an observer that does not count what the user means it
// to, which every case would otherwise report as a duplicate.
func (c canary) checkObservers(ctx context.Context) error {
	for _, o := range c.effects.observers {
		r, err := c.effects.read(ctx, o)
		if err != nil {
			return c.broken("There was no way to read " + err.Error() + ".")
		}
		count, paths := 0, map[int64]string{}
		for i, e := range r.events {
			if count += e.Count; !o.HTTP {
				continue
			}
			if first, posted := paths[e.Msg]; posted && first != r.paths[i] {
				return c.broken(fmt.Sprintf(`With no fault, one message was posted to both %s and %s. List an http effect for each in a file, with its "path".`, first, r.paths[i]))
			}
			paths[e.Msg] = r.paths[i]
		}
		if (o.Total || o.Each != "") && count != c.messages.count() {
			return c.broken(fmt.Sprintf(`With no fault, %d messages counted as %d on the effect %q. Set "each" to what one message adds.`, c.messages.count(), count, o.Name))
		}
	}
	return nil
}
