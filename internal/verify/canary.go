package verify

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/subject"
)

// BrokenLink says why a message did not get through with no fault in its way.
type BrokenLink struct {
	Problem string
	// Output holds the last lines that the program printed.
	Output []string
}

func (b *BrokenLink) Error() string { return b.Problem }

// errUnsettled says that a canary had its effects, but stayed in the queue.
var errUnsettled = errors.New("the canary had its effects, but was never acknowledged")

// slowHandler says that the work on a canary took more than half of the lease.
type slowHandler struct{ took time.Duration }

func (slowHandler) Error() string { return "the consumer's work outlasts the lease" }

// begin sets the stage up, starts the instances, and sees a canary through them.
func (s *stage) begin(ctx context.Context) error {
	if err := s.setUp(ctx); err != nil {
		return err
	}
	before := make([]*big.Rat, len(s.observers))
	for i, o := range s.observers {
		if !o.Total {
			continue
		}
		if total, err := s.total(ctx, o); err == nil { // The consumer may yet make its table.
			before[i] = total
		}
	}
	if err := s.send(ctx, s.compose(canaryRole, 0)); err != nil {
		return err
	}
	for range s.Instances {
		if err := s.addInstance(ctx); err != nil {
			return err
		}
	}
	err := s.awaitCanary(ctx, func(i int) (problem string) {
		o := s.observers[i]
		if !o.Total {
			return s.problemWith(ctx, o)
		}
		total, err := s.total(ctx, o)
		if err != nil {
			return fmt.Sprintf("the effect %q could not be read: %v", o.Name, err)
		}
		if before[i] != nil && total.Cmp(before[i]) == 0 {
			return fmt.Sprintf("the total %q stayed at %s", o.Name, decimal(total))
		}
		return ""
	})
	if err != nil && !errors.Is(err, errUnsettled) {
		return err
	}
	return errors.Join(err, s.rebaseTotals(ctx))
}

// rebaseTotals counts each total from the first canary on, since a consumer may
// give it a starting value of its own.
func (s *stage) rebaseTotals(ctx context.Context) error {
	for _, o := range s.observers {
		if !o.Total {
			continue
		}
		if err := sleep(ctx, s.quiet()); err != nil {
			return err
		}
		total, err := s.total(ctx, o)
		if err != nil {
			return err
		}
		o.base = total.Sub(total, o.each)
	}
	return nil
}

// problemWith says why an observer does not show every message's effect.
func (s *stage) problemWith(ctx context.Context, o *observer) string {
	r, err := s.read(ctx, o)
	switch {
	case err != nil:
		return "there was no way to read " + err.Error()
	case s.missing(o, r) == 0:
		return ""
	case o.Total:
		return fmt.Sprintf("the total %q did not change", o.Name)
	case len(r.events) > 0:
		return fmt.Sprintf("the effect %q, which the first message had, did not happen for the next", o.Name)
	case r.sightings > 0 && o.Path != "":
		return fmt.Sprintf("no request that holds the message's id went to the path %s", o.Path)
	case r.sightings > 0:
		return fmt.Sprintf("the effect %q shows %d results, of which none holds the message's id", o.Name, r.sightings)
	case o.HTTP:
		return "nothing was posted to EFFECT_URL"
	case o.Output:
		return "nothing was published to the output queue"
	case o.SQL != "" && s.database.Upstream() != "" && look(s, func() int { return s.seen[viaDatabase] }) == 0:
		return fmt.Sprintf("no SQL was seen at DATABASE_URL, and the query of the effect %q finds nothing", o.Name)
	default:
		return fmt.Sprintf("the effect %q shows nothing", o.Name)
	}
}

// awaitCanary waits until the latest message has been processed and every
// instance has connected. problemWith says what an observer still lacks.
func (s *stage) awaitCanary(ctx context.Context, problemWith func(observer int) string) error {
	waiting, working, empty := s.stopwatch(), s.stopwatch(), s.stopwatch()
	return s.poll(ctx, func() (bool, error) {
		// An end that is noted first comes after all that the instance did.
		ended, restless := s.endings()
		left, err := s.unfinished(ctx)
		if err != nil {
			return false, err
		}
		if left > 0 {
			empty.reset()
		}
		delivered := look(s, func() time.Time { return s.firstDelivery })
		absent := slices.IndexFunc(s.instances, func(i *instance) bool { return !i.reached.Load() })
		if delivered.IsZero() {
			working.reset()
			if ended || waiting.read() > s.Sweep.Start {
				return false, s.broken(s.whyNoDelivery(ended))
			}
			return false, nil
		}
		for i := range s.observers {
			if problem := problemWith(i); problem == "" {
				continue
			} else if restless || working.read() > s.patience() || s.gaveUp(empty.read()/2) {
				return false, s.broken("The consumer received the canary, but " + problem + ".")
			}
			return false, nil
		}
		switch took := time.Since(delivered); {
		case s.mayLengthenLease && took > s.queue.Lease/2:
			return false, slowHandler{took}
		case left > 0 && working.read() > s.patience():
			return false, errUnsettled
		case absent >= 0 && (restless || waiting.read() > s.Sweep.Start):
			return false, s.broken(fmt.Sprintf("One instance works, but %s does not connect beside it. If they need ports of their own, use PORT.", s.instances[absent].Name))
		}
		return left == 0 && absent < 0, nil
	})
}

// endings says whether every instance has ended, and whether any keeps ending.
func (s *stage) endings() (all, restless bool) {
	all = true
	for _, i := range s.instances {
		exits := len(i.Exits())
		all, restless = all && exits > 0, restless || exits >= 4
	}
	return all, restless
}

func (s *stage) whyNoDelivery(ended bool) string {
	first, variables := s.instances[0], s.brokerVariables
	switch reached := first.reached.Load(); {
	case ended && !reached:
		return fmt.Sprintf("The consumer ended (%s) before it connected to the broker.", first.Exits()[0])
	case ended:
		return fmt.Sprintf("The consumer connected to the broker, but ended (%s) before it received a message.", first.Exits()[0])
	case !reached:
		return fmt.Sprintf("The consumer did not connect to the broker within %v. It has to use %s; env in a file can give them other names.",
			s.Sweep.Start, variables)
	default:
		return fmt.Sprintf("The consumer connected to the broker, but received nothing from its queue within %v. It has to use %s; "+
			"queue.name in a file gives the queue a name of your choice.", s.Sweep.Start, variables)
	}
}

func (s *stage) broken(problem string) error {
	if hosts := s.fence.Refused(); len(hosts) > 0 {
		problem += " It tried to reach " + strings.Join(hosts, ", ") + ", which was refused."
	}
	if s.number > 0 && s.parallel > 1 {
		problem += " It worked when it ran alone: try --parallel 1."
	}
	return &BrokenLink{s.secrets.Hide(problem), subject.LastLines(s.printed())}
}
