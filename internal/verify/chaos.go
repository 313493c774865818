package verify

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/wait"
)

const (
	// chaosRate is the most messages a second in the chaos case.
	chaosRate   = 40
	chaosGroups = 4
)

// playChaos strikes at random steps, one after another, under a steady load.
func playChaos(ctx context.Context, t *trial) error {
	if len(t.fleet.instances) == 1 && !t.run.skips(sweep.Stall) {
		if err := t.fleet.add(ctx); err != nil {
			return err
		}
		// A stall could keep it from starting. If it never does, the case's end says so.
		_ = awaitRival(ctx, t, t.fleet.instances[1])
	}
	load, failed := errgroup.WithContext(ctx)
	loading, stop := context.WithCancel(failed)
	load.Go(func() error { return sendLoad(failed, t, loading.Done()) })
	err := strikeAtRandom(failed, t)
	stop()
	if sendErr := load.Wait(); sendErr != nil {
		return sendErr
	}
	return err
}

func sendLoad(ctx context.Context, t *trial, stop <-chan struct{}) error {
	random := rand.New(rand.NewPCG(*t.run.Seed, 1))
	pace := time.NewTicker(max(time.Second/chaosRate, t.run.profile.latency))
	defer pace.Stop()
	var sent []*message
	for {
		select {
		case <-stop:
			return nil
		case <-pace.C:
		}
		m := t.messages.compose("", 1+random.IntN(chaosGroups))
		if len(sent) > 0 && random.IntN(20) == 0 && !t.run.skips(sweep.Resend) {
			m = sent[len(sent)-1-random.IntN(min(len(sent), 5))]
		}
		sent = append(sent, m)
		if err := t.messages.send(ctx, m); err != nil {
			return err
		}
	}
}

func strikeAtRandom(ctx context.Context, t *trial) error {
	random, strikes, length := rand.New(rand.NewPCG(*t.run.Seed, 2)), t.run.strikes(), t.run.Sweep.Chaos
	if len(strikes) == 0 {
		return t.journal.inject(sweep.Chaos, nil, "", func() (bool, error) { return true, wait.Sleep(ctx, length) })
	}
	for watch := t.progress.stopwatch(); watch.read() < length || t.journal.hits == 0 && watch.read() < t.progress.patience(); {
		s := strikes[random.IntN(len(strikes))]
		hold := t.traffic.hold(func(c *crossing) bool { return c.action == s.at.action })
		if c := stepOf(hold.Await(ctx, max(time.Second, 3*t.run.profile.latency))); c != nil {
			if err := s.land(ctx, t, c); err != nil && !errors.As(err, new(*missedError)) { // Others follow.
				return err
			}
		}
		if err := wait.Sleep(ctx, time.Duration(random.Int64N(int64(300*time.Millisecond)))); err != nil {
			return err
		}
	}
	return nil
}
