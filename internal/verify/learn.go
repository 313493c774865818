package verify

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// idleWatch is how long the consumer is watched for what it does unprompted.
const idleWatch = 400 * time.Millisecond

// learn proves the wiring and fills in the profile. It gives a consumer that is
// slow a longer lease, unless the user has chosen one.
func (r *Run) learn(ctx context.Context) error {
	p, err := r.watchCanaries(ctx, "canary", r.leaseIsOurs)
	if slow, ok := errors.AsType[slowHandler](err); ok {
		r.Queue.Lease = (3 * slow.took).Truncate(time.Second) + time.Second
		r.note(fmt.Sprintf("The lease is %v, since the first message took %v.", r.Queue.Lease, slow.took.Round(100*time.Millisecond)))
		p, err = r.watchCanaries(ctx, "canary-2", false)
	}
	if errors.Is(err, errUnsettled) {
		p.unsettled, err = true, nil
	}
	r.profile = p
	return err
}

func (r *Run) watchCanaries(ctx context.Context, name string, mayLengthenLease bool) (p profile, err error) {
	s, err := r.newStage(ctx, 0, name)
	defer s.close()
	if err != nil {
		return p, err
	}
	began := time.Now()
	s.mayLengthenLease = mayLengthenLease
	err = s.begin(ctx)
	p.seesDeliveries = look(s, func() bool { return s.recognised > 0 })
	if err != nil {
		return p, err
	}
	s.mayLengthenLease = false
	delivered := look(s, func() time.Time { return s.firstDelivery })
	p.startUp, p.firstWork = delivered.Sub(began), time.Since(delivered)

	// The first message has opened connections and prepared statements. What the
	// next two have in common is what every message takes.
	var traces [2][]step
	for i := range traces {
		if err := sleep(ctx, s.quiet()); err != nil {
			return p, err
		}
		canary, sent := s.compose(canaryRole, 0), time.Now()
		s.follow(canary)
		if err := s.send(ctx, canary); err != nil {
			return p, err
		}
		if err := s.awaitCanary(ctx, func(i int) string { return s.problemWith(ctx, s.observers[i]) }); err != nil {
			return p, err
		}
		p.latency = max(p.latency, time.Since(sent))
		if err := sleep(ctx, s.quiet()); err != nil {
			return p, err
		}
		traces[i] = s.unfollow()
	}
	s.follow(nil)
	if err := sleep(ctx, idleWatch); err != nil {
		return p, err
	}
	p.learnSteps(traces[0], traces[1], s.unfollow())
	p.hasChildren = len(s.instances[0].Children()) > 0
	return p, s.checkObservers(ctx)
}

// checkObservers refuses an observer that does not count what the user means it
// to, which every case would otherwise report as a duplicate.
func (s *stage) checkObservers(ctx context.Context) error {
	for _, o := range s.observers {
		r, err := s.read(ctx, o)
		if err != nil {
			return s.broken("There was no way to read " + err.Error() + ".")
		}
		count, paths := 0, map[int64]string{}
		for i, e := range r.events {
			if count += e.Count; !o.HTTP {
				continue
			}
			if first, posted := paths[e.Msg]; posted && first != r.paths[i] {
				return s.broken(fmt.Sprintf(`With no fault, one message was posted to both %s and %s. List an http effect for each in a file, with its "path".`, first, r.paths[i]))
			}
			paths[e.Msg] = r.paths[i]
		}
		if (o.Total || o.Each != "") && count != len(s.messages) {
			return s.broken(fmt.Sprintf(`With no fault, %d messages counted as %d on the effect %q. Set "each" to what one message adds.`, len(s.messages), count, o.Name))
		}
	}
	return nil
}
