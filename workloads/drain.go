package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

const (
	drainClient = "drain"
	// drainCallTimeout is generous: no fault is active, and a call that the
	// drain gives up on could cause a duplicate of its own.
	drainCallTimeout = 10 * time.Second
	// sentinelPatience is how long the drain waits before it sends another.
	sentinelPatience = 2 * time.Second
	// stuckAfter is how long a reachable broker may keep a message to itself,
	// beyond every lease and the lag of its own figures.
	stuckAfter = 3 * time.Second
)

// Drain reads all that is left on every node, and records whether it has proof
// that nothing more will come. Every fault must be healed and every other
// connection closed. whole, if not nil, confirms that the nodes have found one
// another again. The drain gives up after so much patience without progress,
// beyond the time that leases need to run out.
func (w *Workload) Drain(ctx context.Context, nodes []adapters.Endpoint, whole func(context.Context) error, patience time.Duration) {
	d := &drain{client: w.newClient(drainClient, nodes[0], drainCallTimeout), queue: w.Queue, patience: patience, seen: map[int64]bool{}}
	// However careless the clients were, the drain confirms all that it does.
	d.queue.AutoAck, d.queue.NoConfirms = false, false
	for _, p := range w.producers {
		d.lastSent = max(d.lastSent, p.lastMessage())
	}
	d.sentinel = d.lastSent

	w.Recorder.Record(history.Event{Op: history.Drain, Phase: history.Start, Client: drainClient})
	end := history.Event{Op: history.Drain, Phase: history.OK, Client: drainClient}
	var err error
	if cause := w.hungUp.Load(); cause != nil {
		err = *cause
	} else if whole != nil {
		err = whole(ctx)
	}
	if err == nil && w.Handler != nil {
		err = d.recoverConsumers(ctx)
	}
	if err == nil {
		end.Remaining, err = d.run(ctx, nodes)
	}
	if err != nil {
		end.Phase, end.Error = history.Unknown, err.Error()
	}
	w.Recorder.Record(end)
	if w.Handler != nil {
		d.observe(ctx)
	}
}

type drain struct {
	*client
	queue    adapters.Queue
	patience time.Duration

	// lastSent is the highest id of the workload; sentinels come after it.
	lastSent, sentinel int64
	seen               map[int64]bool
	// progress is when a message of the workload was last seen for the first time.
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
func (d *drain) run(ctx context.Context, nodes []adapters.Endpoint) (remaining int, err error) {
	d.progress = time.Now()
	d.assumeHiddenLeases()
	// unchanged is when the present, unbroken run of equal reports began.
	var unchanged time.Time
	for {
		// Sentinels show in figures that trail, so one goes only where the
		// conclusion rests on it: after the last message, and before "stuck".
		stuck := remaining > 0 && time.Since(unchanged) > d.leaseSpan()+d.lag+stuckAfter
		if stuck {
			d.heard = time.Time{}
		}
		left, err := d.pass(ctx, nodes)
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
		_ = sleep(ctx, 4*backoff)
	}
}

// pass reads every node and returns how many messages the broker still reports.
func (d *drain) pass(ctx context.Context, nodes []adapters.Endpoint) (left int, err error) {
	// One node that is out of order must not keep the others from being read.
	for i, node := range nodes {
		d.endpoint = node
		failure := d.read(ctx, adapters.MainQueue)
		if failure == nil && d.Contract.DeadLetters {
			if failure = d.read(ctx, adapters.DeadLetterQueue); failure != nil {
				failure = fmt.Errorf("dead-letter queue: %w", failure)
			}
		}
		if failure != nil && len(nodes) > 1 {
			failure = fmt.Errorf("node %d: %w", i+1, failure)
		}
		err = cmp.Or(err, failure)
	}
	if err != nil {
		return 0, err
	}
	d.heard = time.Now()
	for _, node := range nodes {
		backlog, err := d.backlog(ctx, node)
		if err != nil {
			return 0, fmt.Errorf("ask what is left: %w", err)
		}
		if backlog.Consumers > 0 {
			return 0, fmt.Errorf("the broker still counts %d consumers, which may hold messages", backlog.Consumers)
		}
		left, d.lag = max(left, backlog.Messages+backlog.Dead), backlog.Lag
	}
	return left, nil
}

func (d *drain) backlog(ctx context.Context, node adapters.Endpoint) (adapters.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	admin, err := d.Adapter.Admin(ctx, node, d.queue)
	if err != nil {
		return adapters.Backlog{}, err
	}
	defer admin.Close()
	return admin.Backlog(ctx)
}

// read consumes one queue until it is silent with every lease over. On the main
// queue a sentinel must then come by the same connection, since a dead link is
// silent too.
func (d *drain) read(ctx context.Context, from adapters.Source) error {
	var conn *intake
	open := func(ctx context.Context) (_ io.Closer, err error) {
		conn, err = d.openIntake(ctx, d.queue, from)
		return conn, err
	}
	return d.connected(ctx, open, func() error {
		for silent := false; !silent; {
			n, err := d.consume(ctx, conn, from)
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
		return d.roundTrip(ctx, conn)
	})
}

func (d *drain) roundTrip(ctx context.Context, conn *intake) error {
	dial, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	sender, err := d.Adapter.Producer(dial, d.endpoint, d.queue)
	if err != nil {
		return fmt.Errorf("send the sentinel: %w", err)
	}
	defer sender.Close()

	d.sentinel++
	sentinel := tag{msg: d.sentinel, attempt: 1}
	if d.queue.Grouped {
		// A group of its own, so that no stuck group can hold it back.
		sentinel.group, sentinel.seq = fmt.Sprint(drainClient, d.sentinel), 1
	}
	if _, err := d.send(ctx, sender, []tag{sentinel}, time.Time{}); err != nil {
		return fmt.Errorf("send the sentinel: %w", err)
	}
	for sent := time.Now(); !d.seen[sentinel.msg]; {
		if time.Since(sent) > sentinelPatience {
			return errors.New("the sentinel did not come back")
		}
		if _, err := d.consume(ctx, conn, adapters.MainQueue); err != nil {
			return err
		}
	}
	return nil
}

// consume receives, processes and acknowledges one batch, and returns its size.
func (d *drain) consume(ctx context.Context, conn *intake, from adapters.Source) (int, error) {
	limit := d.queue.MaxBatch
	if conn.session != nil {
		limit = d.Consumers.Batch // Effects take time, and a full batch could outlast its lease.
	}
	batch, receiveErr := d.receive(ctx, from, longestPoll+d.timeout, func(ctx context.Context) ([]adapters.Delivery, error) {
		return conn.Receive(ctx, limit, poll)
	})
	for _, h := range batch {
		if h.msg != 0 && h.msg <= d.lastSent && !d.seen[h.msg] {
			d.progress = time.Now()
		}
		d.seen[h.msg] = true
	}
	return len(batch), errors.Join(receiveErr, d.handle(ctx, conn, from, batch))
}

func (d *drain) handle(ctx context.Context, conn *intake, from adapters.Source, batch []held) error {
	for _, h := range batch {
		if conn.session != nil {
			if err := d.affect(ctx, conn, h, true); err != nil {
				return err
			}
		} else if from == adapters.MainQueue {
			d.processed(h)
		}
	}
	if conn.session != nil {
		return nil
	}
	return d.settle(ctx, history.Ack, conn.Ack, batch)
}

// assumeHiddenLeases allows for a receive whose caller is gone: it may still be
// polling on the broker, and take a lease that nobody knows of.
func (d *drain) assumeHiddenLeases() { d.hiddenUntil = time.Now().Add(d.leaseSpan()) }

func (d *drain) leaseSpan() time.Duration { return LeastDrain(d.Contract) }

// LeastDrain is how long a drain must wait for leases that it cannot see.
func LeastDrain(contract history.Contract) time.Duration {
	if contract.Lease == 0 {
		return 0
	}
	return longestPoll + contract.Lease
}

func (d *drain) exhausted() bool {
	return time.Since(d.progress) > d.patience+2*d.leaseSpan()+d.lag
}
