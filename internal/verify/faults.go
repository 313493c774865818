package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// flightTime lets what the consumer wrote before a step arrive before it is killed.
	flightTime = 50 * time.Millisecond
	// handlerTime lets a signal's handler act before the held step goes on.
	handlerTime = 200 * time.Millisecond
)

// stepFault is a fault that is tried at each of the consumer's steps.
type stepFault struct {
	name string
	// story tells of it, given the instance's name.
	story string
	// optional says that it may find nothing to strike at a step that it suits.
	optional bool
	// raisesError says that the instance lives on, to handle an error.
	raisesError bool
	// suits, if set, says whether it can be tried at a step.
	suits func(*profile, step) bool
	// apply strikes a crossing that is held at that step, and returns once the
	// fault is healed. It reports whether it touched anything.
	apply func(ctx context.Context, t *trial, c *crossing, at step) (hit bool, err error)
}

func stepFaults() []*stepFault {
	return []*stepFault{
		{name: sweep.Kill, story: "%s was killed", apply: kill},
		{
			name: sweep.KillChild, story: "the child processes of %s were killed", apply: killChildren, optional: true,
			suits: func(p *profile, _ step) bool { return p.hasChildren },
		},
		{name: sweep.Terminate, story: "%s got SIGTERM", apply: terminate},
		{
			name: sweep.Cut, story: "the connection of %s was cut", apply: cut, raisesError: true,
			suits: func(_ *profile, at step) bool { return !at.unanswered && !at.onFile },
		},
		{
			name: sweep.Fail, story: "%s got an error", apply: fail, optional: true, raisesError: true,
			suits: func(_ *profile, at step) bool { return at.canFail && !at.unanswered },
		},
		{
			name: sweep.Stall, story: "%s stalled", apply: stall,
			// A message that is acknowledged does not come back.
			suits: func(_ *profile, at step) bool {
				return !at.unanswered && at.action != action{viaBroker, wire.AckStep, true}
			},
		},
	}
}

// strike is one fault at one step.
type strike struct {
	*stepFault
	at step
	// lingers says that its case watches for a second retry.
	lingers bool
}

// land applies the fault to a crossing that is held, on the record.
func (s strike) land(ctx context.Context, t *trial, c *crossing) error {
	defer c.Release()
	detail := fmt.Sprintf(s.story, c.by.Name) + " " + s.at.String()
	var missed error
	err := t.journal.inject(s.name, c, detail, func() (bool, error) {
		hit, err := s.apply(ctx, t, c, s.at)
		if errors.As(err, new(*missedError)) { // It was healed all the same.
			missed, err = err, nil
		}
		return hit, err
	})
	return cmp.Or(err, missed)
}

func kill(ctx context.Context, t *trial, c *crossing, at step) (bool, error) {
	letRunOn(ctx, t, at)
	c.by.Kill()
	if !at.unanswered {
		c.drop()
	}
	return true, nil
}

func killChildren(ctx context.Context, t *trial, c *crossing, at step) (bool, error) {
	letRunOn(ctx, t, at)
	hit := c.by.KillChildren() > 0
	// A connection to the broker may be the parent's, which is spared.
	if hit && c.via != viaBroker && !at.unanswered {
		c.drop()
	}
	return hit, nil
}

// letRunOn lets the consumer get as far as it can while a step is held.
func letRunOn(ctx context.Context, t *trial, at step) {
	if at.unanswered {
		return
	}
	// One that does not wait for an answer to its ack goes on to its effects.
	profile := &t.run.profile
	if i := slices.IndexFunc(profile.steps, func(next step) bool { return next.unanswered && next.action == at.action }); i >= 0 && at.what == wire.AckStep {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second+3*profile.latency)
		defer cancel()
		_ = t.progress.poll(ctx, func() (bool, error) { // If it does wait after all, it is killed where it is.
			return !slices.ContainsFunc(profile.steps[i:], func(next step) bool { return next.isEffect() && !next.irregular && !t.traffic.reached(next) }), nil
		})
	}
	time.Sleep(flightTime)
}

func terminate(ctx context.Context, t *trial, c *crossing, _ step) (bool, error) {
	await, grace := c.by.Terminate(), t.run.Sweep.Grace
	_ = wait.Sleep(ctx, handlerTime)
	c.Release()
	if !await(ctx, grace) && ctx.Err() == nil {
		t.run.note(fmt.Sprintf("The consumer did not always end within %v of SIGTERM (sweep.grace), and was then killed.", grace))
	}
	return true, nil
}

func cut(_ context.Context, _ *trial, c *crossing, _ step) (bool, error) {
	c.drop()
	return true, nil
}

func fail(_ context.Context, _ *trial, c *crossing, _ step) (bool, error) { return c.fail(), nil }
