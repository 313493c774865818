package verify

import (
	"context"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// progress tells how far the consumer has come.
type progress struct {
	run     *Run
	queue   adapters.Queue
	admin   adapters.Admin
	traffic *traffic
	fleet   *fleet
}

// stopwatch measures the time that the consumer has had. Its waits for a turn
// to start are our doing, and do not count.
type stopwatch struct {
	fleet   *fleet
	last    time.Time
	elapsed time.Duration
}

func (p *progress) stopwatch() *stopwatch { return &stopwatch{fleet: p.fleet, last: time.Now()} }

func (w *stopwatch) read() time.Duration {
	now := time.Now()
	if !w.fleet.has((*instance).Queued) {
		w.elapsed += now.Sub(w.last)
	}
	w.last = now
	return w.elapsed
}

func (w *stopwatch) reset() { w.last, w.elapsed = time.Now(), 0 }

// poll calls check until it is done: soon after the consumer has acted, and ever
// less often while it does not.
func (p *progress) poll(ctx context.Context, check func() (done bool, err error)) error {
	const soonest, latest = 5 * time.Millisecond, 200 * time.Millisecond
	for pause := soonest; ; pause = min(2*pause, latest) {
		began := time.Now()
		if done, err := check(); done || err != nil {
			return err
		}
		// A slow observer must leave the machine to the consumer.
		if err := wait.Sleep(ctx, min(max(soonest, time.Since(began)), latest)); err != nil {
			return err
		}
		select {
		case <-p.traffic.active:
			pause = soonest
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// lease is the longest for which a delivery can stay hidden from other instances.
func (p *progress) lease() time.Duration {
	_, asked := p.traffic.network.Holding()
	return max(p.queue.Lease, asked)
}

// patience is how long the consumer may go without progress.
func (p *progress) patience() time.Duration {
	return p.run.Sweep.Patience + p.lease() + p.run.profile.startUp + p.run.profile.firstWork
}

func (p *progress) backlog(ctx context.Context) (adapters.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	backlog, err := p.admin.Backlog(ctx)
	if err != nil {
		return backlog, fmt.Errorf("the broker did not say what its queue holds: %w", err)
	}
	return backlog, nil
}

// unfinished counts the messages that the consumer has yet to settle, and the dead letters.
func (p *progress) unfinished(ctx context.Context) (left, dead int, _ error) {
	// A message may move either way between the two counts.
	before, _ := p.traffic.network.Holding()
	backlog, err := p.backlog(ctx)
	after, _ := p.traffic.network.Holding()
	return backlog.Messages + max(before, after), backlog.Dead, err
}

// quiet is a pause in which a consumer that is still at work would show it.
func (p *progress) quiet() time.Duration {
	return min(max(150*time.Millisecond, 2*p.run.profile.latency), p.run.Sweep.Settle)
}

// settle is how long a consumer is watched for what it has put off.
func (p *progress) settle() time.Duration { return max(p.run.Sweep.Settle, 3*p.run.profile.latency) }
