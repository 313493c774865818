package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// idleWatch is how long the consumer is watched for what it does unprompted.
const idleWatch = 400 * time.Millisecond

// profile is what the canaries showed of the consumer.
type profile struct {
	steps []step
	// background names the actions that it takes with no message at hand.
	background map[string]bool
	// startUp is the time to its first delivery, and latency from a send to its end.
	startUp, latency time.Duration
	hasChildren      bool
	seesDeliveries   bool
	// unsettled says that it does not acknowledge, so no step can be learned.
	unsettled bool
}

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
	p.startUp = look(s, func() time.Time { return s.firstDelivery }).Sub(began)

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
	p.background = map[string]bool{}
	for _, idle := range s.unfollow() {
		p.background[idle.what] = idle.isEffect()
	}
	p.steps = commonSteps(traces[0], traces[1], p.background)
	p.hasChildren = len(s.instances[0].Children()) > 0
	return p, s.checkAmounts(ctx)
}

// commonSteps returns the steps that two traces share. Of an action that repeats
// in the background, one instance is enough.
func commonSteps(first, second []step, background map[string]bool) (steps []step) {
	for _, s := range first {
		if !slices.Contains(second, s) || s.nth > 1 && (background[s.what] || s.what == delivery) {
			continue
		}
		steps = append(steps, s)
		answer := s.action
		answer.after = true
		if s.via == viaBroker && s.what != delivery && !slices.ContainsFunc(first, func(other step) bool { return other.action == answer }) {
			s.unanswered = true
			steps = append(steps, s)
		}
	}
	return steps
}

// checkAmounts refuses a counter that does not count what the user says it does,
// which every case would otherwise report as a duplicate.
func (s *stage) checkAmounts(ctx context.Context) error {
	for _, o := range s.observers {
		if !o.Total && o.Each == "" {
			continue
		}
		r, err := s.read(ctx, o)
		if err != nil {
			return s.broken("There was no way to read " + err.Error() + ".")
		}
		count := 0
		for _, e := range r.events {
			count += e.Count
		}
		if count != len(s.messages) {
			return s.broken(fmt.Sprintf(`With no fault, %d messages counted as %d on the effect %q. Set "each" to what one message adds.`, len(s.messages), count, o.Name))
		}
	}
	return nil
}
