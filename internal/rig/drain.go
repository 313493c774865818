package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/wait"
)

const (
	// sentinelPatience is how long the drain waits before it sends another.
	sentinelPatience = 2 * time.Second
	// stuckAfter is how long a reachable broker may keep a message to itself,
	// beyond every lease and the lag of its own figures.
	stuckAfter = 3 * time.Second
	// countTimeout bounds the question of what is left.
	countTimeout = 10 * time.Second
	passPause    = 200 * time.Millisecond
)

// Reader is how a driver takes and records the messages of one destination.
type Reader interface {
	// Read connects to a node and calls use. Each call of take receives, records
	// and acknowledges one batch, and says whether it held a message of the run's
	// that this reader had not seen.
	Read(ctx context.Context, node adapters.Endpoint, from adapters.Source, use func(take func() (n int, news bool, err error)) error) error
	// SendSentinel sends one more message to this destination. arrived says
	// whether it has been taken.
	SendSentinel(ctx context.Context, node adapters.Endpoint) (arrived func() bool, err error)
}

// Drain is the final read of one destination. Every fault must be healed, and
// every other connection closed.
type Drain struct {
	// Queue is the destination.
	Queue  adapters.Queue
	Reader Reader
	// Client is the name under which it is recorded.
	Client string
	// Prepare, if set, does what must come first. Its error denies the proof.
	Prepare func(context.Context) error
	// Lease is the longest that any client has asked for, if that is not the queue's.
	Lease time.Duration
	// Patience is how long it goes on without progress, beyond the time that leases
	// need to run out.
	Patience time.Duration
	// Emptied says that the driver's consumer has taken all that there was, and a
	// last message has made the round trip. The broker then only has to agree.
	Emptied bool
}

// LeastDrain is how long a drain must wait for leases that it cannot see.
func LeastDrain(lease time.Duration) time.Duration {
	if lease == 0 {
		return 0
	}
	return adapters.LongestPoll + lease
}

// Drain reads all that is left on every node, and records whether it has proof
// that nothing more will come.
func (r *Rig) Drain(ctx context.Context, recorder Recorder, drain Drain) {
	d := &drainer{Drain: drain, leaseSpan: LeastDrain(max(drain.Lease, drain.Queue.Contract.Lease))}
	for _, node := range r.Broker.Nodes() {
		d.nodes = append(d.nodes, node.Endpoint())
	}
	operation := history.Event{Op: history.Drain, Client: d.Client, Destination: d.Queue.Subscription}
	_ = Span(recorder, operation, func(end *history.Event) (err error) { // The judge reads the outcome from the history.
		if err = r.awaitWhole(ctx); err == nil && d.Prepare != nil {
			err = d.Prepare(ctx)
		}
		if err == nil {
			end.Remaining, err = d.run(ctx)
		}
		return err
	})
}

type drainer struct {
	Drain
	nodes     []adapters.Endpoint
	leaseSpan time.Duration

	// progress is when a message of the run was last seen for the first time.
	progress time.Time
	// heard is when every node had last passed a sentinel, with no error since.
	heard time.Time
	// hiddenUntil is when the last lease that we do not know of must be over.
	hiddenUntil time.Time
	// lag is how far the broker's own figures may trail.
	lag time.Duration
}

// run makes passes over all nodes until the broker itself reports nothing left,
// or it is plain that it will not hand out the number that it returns.
func (d *drainer) run(ctx context.Context) (remaining int, err error) {
	d.progress = time.Now()
	if d.Emptied && d.brokerAgrees(ctx) {
		return 0, nil
	}
	d.assumeHiddenLeases()
	// unchanged is when the present, unbroken run of equal reports began.
	var unchanged time.Time
	for {
		// Sentinels show in figures that trail, so one goes only where the
		// conclusion rests on it: after the last message, and before "stuck".
		stuck := remaining > 0 && time.Since(unchanged) > d.leaseSpan+d.lag+stuckAfter
		if stuck {
			d.heard = time.Time{}
		}
		left, err := d.pass(ctx)
		switch {
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case err != nil:
			remaining, d.heard = 0, time.Time{}
			d.assumeHiddenLeases()
		case left == 0 && time.Since(d.progress) >= d.lag:
			// A zero that is any younger may date from before the last message.
			return 0, nil
		case left == 0:
			remaining = 0
		case stuck && d.progress.Before(unchanged) && (left == remaining || d.lag > 0):
			return remaining, nil
		case left != remaining || d.progress.After(unchanged):
			unchanged, remaining = time.Now(), left
			err = fmt.Errorf("the number of messages that the broker reports, now %d, does not settle", left)
		}
		if err != nil && d.exhausted() {
			return 0, fmt.Errorf("gave up after %v without progress: %w", time.Since(d.progress).Round(time.Second), err)
		}
		_ = wait.Sleep(ctx, passPause)
	}
}

var errSubscribers = errors.New("consumers, which may hold messages")

// brokerAgrees says whether the broker's figures, which must not trail, show an
// empty queue. It notices a moment late that a consumer is gone.
func (d *drainer) brokerAgrees(ctx context.Context) bool {
	for {
		left, err := d.count(ctx)
		if !errors.Is(err, errSubscribers) || d.exhausted() || wait.Sleep(ctx, 10*time.Millisecond) != nil {
			return err == nil && left == 0 && d.lag == 0
		}
	}
}

// pass reads every node and returns how many messages the broker still reports.
func (d *drainer) pass(ctx context.Context) (left int, err error) {
	// One node that is out of order must not keep the others from being read.
	for i, node := range d.nodes {
		failure := d.read(ctx, node, adapters.MainQueue)
		if failure == nil && d.Queue.Contract.DeadLetters {
			if failure = d.read(ctx, node, adapters.DeadLetterQueue); failure != nil {
				failure = fmt.Errorf("dead-letter queue: %w", failure)
			}
		}
		if failure != nil && len(d.nodes) > 1 {
			failure = fmt.Errorf("node %d: %w", i+1, failure)
		}
		err = cmp.Or(err, failure)
	}
	if err != nil {
		return 0, err
	}
	d.heard = time.Now()
	return d.count(ctx)
}

// count asks every node what is left, and by a peek where the broker has one.
func (d *drainer) count(ctx context.Context) (left int, _ error) {
	for _, node := range d.nodes {
		var backlog adapters.Backlog
		err := administer(ctx, d.Queue, node, func(admin adapters.Admin, ctx context.Context) (err error) {
			ctx, cancel := context.WithTimeout(ctx, countTimeout)
			defer cancel()
			backlog, err = adapters.Peek(ctx, admin)
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("ask what is left: %w", err)
		}
		if backlog.Consumers > 0 {
			return 0, fmt.Errorf("the broker still counts %d %w", backlog.Consumers, errSubscribers)
		}
		left, d.lag = max(left, backlog.Messages+backlog.Dead), backlog.Lag
	}
	return left, nil
}

// read consumes one queue until it is silent with every lease over. On the main
// queue a sentinel must then come by the same connection, since a dead link is
// silent too.
func (d *drainer) read(ctx context.Context, node adapters.Endpoint, from adapters.Source) error {
	return d.Reader.Read(ctx, node, from, func(take func() (int, bool, error)) error {
		consume := func() (int, error) {
			n, news, err := take()
			if news {
				d.progress = time.Now()
			}
			return n, err
		}
		for silent := false; !silent; {
			n, err := consume()
			if err != nil {
				return err
			}
			silent = n == 0 && time.Now().After(d.hiddenUntil)
			if n > 0 && d.exhausted() {
				return errors.New("the broker keeps delivering messages that were already acknowledged or never sent")
			}
		}
		if from == adapters.DeadLetterQueue || d.heard.After(d.progress) {
			return nil
		}
		arrived, err := d.Reader.SendSentinel(ctx, node)
		if err != nil {
			return fmt.Errorf("send the sentinel: %w", err)
		}
		for sent := time.Now(); err == nil && !arrived(); _, err = consume() {
			if time.Since(sent) > sentinelPatience {
				return errors.New("the sentinel did not come back")
			}
		}
		return err
	})
}

// assumeHiddenLeases allows for a receive whose caller is gone: it may still be
// polling on the broker, and take a lease that nobody knows of.
func (d *drainer) assumeHiddenLeases() { d.hiddenUntil = time.Now().Add(d.leaseSpan) }

func (d *drainer) exhausted() bool { return time.Since(d.progress) > d.Patience+2*d.leaseSpan+d.lag }
