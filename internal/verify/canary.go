package verify

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/wait"
)

// BrokenLink says why a message did not get through with no fault in its way.
type BrokenLink struct {
	Problem string
	// Output holds the last lines that the program printed.
	Output []string
}

func (b *BrokenLink) Error() string { return b.Problem }

// unreadable begins the problem of an observer that failed.
const unreadable = "there was no way to read "

// errUnsettled says that a canary had its effects, but stayed in the queue.
var errUnsettled = errors.New("the canary had its effects, but was never acknowledged")

// slowHandler says that the work on a canary took more than half of the lease.
type slowHandler struct{ took time.Duration }

func (slowHandler) Error() string { return "the consumer's work outlasts the lease" }

// canary sees a message through the consumer with no fault in its way.
type canary struct {
	*trial
	// mayLengthenLease says that a slow one should get a longer lease.
	mayLengthenLease bool
}

// begin sets the case up, starts the instances, and sees a canary through them.
func (c canary) begin(ctx context.Context) error {
	if err := c.helpers.setUp(ctx); err != nil {
		return err
	}
	before := make([]*big.Rat, len(c.effects.observers))
	for i, o := range c.effects.observers {
		if !o.Total {
			continue
		}
		if total, err := c.effects.total(ctx, o); err == nil { // The consumer may yet make its table.
			before[i] = total
		}
	}
	if err := c.messages.send(ctx, c.messages.compose(canaryRole, 0)); err != nil {
		return err
	}
	for range c.run.Instances {
		if err := c.fleet.add(ctx); err != nil {
			return err
		}
	}
	err := c.await(ctx, func(i int) (problem string) {
		o := c.effects.observers[i]
		if !o.Total {
			return c.problemWith(ctx, o)
		}
		total, err := c.effects.total(ctx, o)
		if err != nil {
			return fmt.Sprintf("%sthe effect %q: %v", unreadable, o.Name, err)
		}
		if before[i] != nil && total.Cmp(before[i]) == 0 {
			return fmt.Sprintf("the total %q stayed at %s", o.Name, decimal(total))
		}
		return ""
	})
	if err != nil && !errors.Is(err, errUnsettled) {
		return err
	}
	return errors.Join(err, c.rebaseTotals(ctx))
}

// rebaseTotals counts each total from the first canary on, since a consumer may
// give it a starting value of its own.
func (c canary) rebaseTotals(ctx context.Context) error {
	for _, o := range c.effects.observers {
		if !o.Total {
			continue
		}
		if err := wait.Sleep(ctx, c.progress.quiet()); err != nil {
			return err
		}
		total, err := c.effects.total(ctx, o)
		if err != nil {
			return err
		}
		o.base = total.Sub(total, o.each)
	}
	return nil
}

// problemWith says why an observer does not show every message's effect.
func (c canary) problemWith(ctx context.Context, o *observer) string {
	r, err := c.effects.read(ctx, o)
	switch {
	case err != nil:
		return unreadable + err.Error()
	case c.effects.missing(o, r) == 0:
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
	case o.via != "" && inspect(c.traffic, func(s *seen) int { return s.steps[o.via] }) == 0:
		return fmt.Sprintf("the consumer was not seen to use its %s, and the query of the effect %q finds nothing", o.via, o.Name)
	default:
		return fmt.Sprintf("the effect %q shows nothing", o.Name)
	}
}

// await waits until the latest message has been processed and every
// instance has connected. problemWith says what an observer still lacks.
func (c canary) await(ctx context.Context, problemWith func(observer int) string) error {
	waiting, working, empty := c.progress.stopwatch(), c.progress.stopwatch(), c.progress.stopwatch()
	return c.progress.poll(ctx, func() (bool, error) {
		// An end that is noted first comes after all that the instance did.
		ended := !c.fleet.has(func(i *instance) bool { return len(i.Exits()) == 0 })
		restless := c.fleet.has((*instance).restless)
		left, _, err := c.progress.unfinished(ctx)
		if err != nil {
			return false, err
		}
		if left > 0 {
			empty.reset()
		}
		delivered := c.traffic.firstDelivery()
		absent := slices.IndexFunc(c.fleet.instances, (*instance).neverReached)
		if delivered.IsZero() {
			working.reset()
			if ended || waiting.read() > c.run.Sweep.Start {
				return false, c.broken(c.whyNoDelivery(ended))
			}
			return false, nil
		}
		for i := range c.effects.observers {
			problem, advice := problemWith(i), ". If it puts its work off, raise sweep.settle."
			if problem == "" {
				continue
			}
			if strings.HasPrefix(problem, unreadable) {
				advice = "."
			}
			if restless || working.read() > c.progress.patience() || c.isIdle(empty.read()) {
				return false, c.broken("The consumer received the canary, but " + problem + advice)
			}
			return false, nil
		}
		switch took := time.Since(delivered); {
		case c.mayLengthenLease && took > c.queue.Lease/2:
			return false, slowHandler{took}
		case left > 0 && working.read() > c.progress.patience():
			return false, errUnsettled
		case absent >= 0 && (restless || waiting.read() > c.run.Sweep.Start):
			return false, c.broken(fmt.Sprintf("One instance works, but %s does not connect beside it. If they need ports of their own, use PORT.", c.fleet.instances[absent].Name))
		}
		return left == 0 && absent < 0, nil
	})
}

// isIdle says whether a consumer whose queue has been empty for so long shows no
// sign of work that it has put off: a poller, or a message parked for a retry.
// That convicts nobody, but ends the test with advice.
func (c canary) isIdle(emptyFor time.Duration) bool {
	settle := c.progress.settle()
	return emptyFor > 2*settle && !c.fleet.has(func(i *instance) bool { return !i.Ready() }) && inspect(c.traffic, func(s *seen) bool {
		parked := s.republished && !c.run.hasOutput()
		return !parked && time.Since(s.lastEffect) > settle
	})
}

func (c canary) whyNoDelivery(ended bool) string {
	first, variables := c.fleet.instances[0], c.env.brokerVariables
	switch reached := first.reached.Load(); {
	case ended && !reached:
		return fmt.Sprintf("The consumer ended (%s) before it connected to the broker.", first.Exits()[0])
	case ended:
		return fmt.Sprintf("The consumer connected to the broker, but ended (%s) before it received a message.", first.Exits()[0])
	case !reached:
		return fmt.Sprintf("The consumer did not connect to the broker within %v. It has to use %s; env in a file can give them other names.",
			c.run.Sweep.Start, variables)
	default:
		return fmt.Sprintf("The consumer connected to the broker, but received nothing from its queue within %v. It has to use %s; "+
			"queue.name in a file gives the queue a name of your choice.", c.run.Sweep.Start, variables)
	}
}

func (c canary) broken(problem string) error {
	if c.journal.number > 0 && c.run.parallel > 1 {
		problem += " It worked when it ran alone: try --parallel 1."
	}
	return c.env.boundary.explain(problem, c.fleet.printed())
}
