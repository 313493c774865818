package verify

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

// uncovered says, for each effect that none of the steps makes, what to change. No
// fault can strike where such an effect is made, so the run must not pass.
func uncovered(ctx context.Context, t *trial, steps []step) (gaps []string, _ error) {
	var used []channel
	for _, s := range steps {
		if s.isEffect() && !s.irregular && !slices.Contains(used, s.via) {
			used = append(used, s.via)
		}
	}
	for _, o := range t.effects.observers {
		via, advice := o.via, "Have the consumer make it by way of the test's variables, and without TLS"
		if o.Command != "" {
			var err error
			if via, err = channelOf(ctx, t, o, used); err != nil {
				return nil, err
			}
			advice = "Have the consumer keep it in a file in STATE_DIR or on a server that is listed under stores, and have the command read it there"
		}
		if t.run.NoFence || !fence.SeesFiles {
			advice += ". Work on files and SQLite is seen only by the fence, on Linux"
		}
		if _, shared := t.helpers.used.Load(via); shared {
			gaps = append(gaps, fmt.Sprintf("The effect %q may be made by a program that a set-up command left running, which no fault strikes. "+
				"Start that program from the consumer's command, as in `relay & worker`.", o.Name))
		} else if !slices.Contains(used, via) {
			gaps = append(gaps, fmt.Sprintf("The effect %q is made by no step that a fault could strike. %s.", o.Name, advice))
		}
	}
	return gaps, nil
}

// channelOf returns the one of some channels that an observer's command reads, if
// any. It finds out by hiding each from the command.
func channelOf(ctx context.Context, t *trial, o *observer, channels []channel) (channel, error) {
	empty, err := os.MkdirTemp(t.env.dir, "empty")
	if err != nil {
		return "", err
	}
	truth, err := t.effects.read(ctx, o)
	if err != nil {
		return "", err
	}
	sameWithout := func(hidden channel) (bool, error) {
		// Behind a fence of its own, it cannot reach what the consumer has started either.
		apart, err := t.run.newBoundary(ctx)
		defer apart.close()
		if err != nil {
			return false, err
		}
		env := *t.env
		env.boundary, env.hidden, env.emptyDir = apart, hidden, empty
		program, err := t.helpers.observer(ctx, &env, o.Command)
		if err != nil {
			return false, err
		}
		blind := *o
		blind.source = commandReader{Program: program, Total: o.Total}
		seen, unreadable := t.effects.read(ctx, &blind)
		return unreadable == nil && maps.Equal(seen.counts(), truth.counts()), context.Cause(ctx)
	}
	if same, err := sameWithout(""); !same || err != nil {
		return "", err
	}
	for _, hidden := range channels {
		if same, err := sameWithout(hidden); !same || err != nil {
			return hidden, err
		}
	}
	return "", nil
}
