package workloads

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// consumer competes for messages and handles them as its settings say.
type consumer struct {
	*client
	conn *intake
	// leased is when the leases in hand were last asked for.
	leased time.Time
}

// held is a delivery that has been recorded.
type held struct {
	adapters.Delivery
	// msg is 0 unless the body is one of ours and intact.
	msg, id int64
}

func (c *consumer) open(ctx context.Context) (_ io.Closer, err error) {
	c.conn, err = c.openIntake(ctx, adapters.MainQueue)
	return c.conn, err
}

func (c *consumer) step(life context.Context) error {
	if c.stopped() {
		return c.finish(life)
	}
	c.leased = time.Now()
	batch, err := c.receive(life, adapters.MainQueue, adapters.LongestPoll+c.timeout, func(ctx context.Context) ([]adapters.Delivery, error) {
		return c.conn.Receive(ctx, c.Consumers.Batch, adapters.Poll)
	})
	return cmp.Or(c.handle(life, batch, c.Consumers.Processing), err)
}

// finish deals with what the broker has already pushed. That can be a whole
// backlog, so it takes no processing time.
func (c *consumer) finish(life context.Context) error {
	stopper, buffers := c.conn.Consumer.(adapters.Stopper)
	if !buffers {
		return errFinished
	}
	c.leased = time.Now()
	batch, err := c.receive(life, adapters.MainQueue, finishPatience, stopper.Stop)
	c.noteHangUp(err)
	return cmp.Or(c.handle(life, batch, 0), err, errFinished)
}

// handle works through a batch. After an error the rest of it is abandoned, as
// it would be by a handler that throws.
func (c *consumer) handle(life context.Context, batch []held, each time.Duration) error {
	var done []held
	for i, d := range batch {
		if err := c.gate.pass(life); err != nil {
			return err
		}
		var err error
		switch draw := c.rng.Float64(); {
		case draw < c.Consumers.Release:
			err = c.settle(life, history.Release, c.conn.Release, batch[i:i+1])
		case draw < c.Consumers.Release+c.Consumers.Reject:
			err = c.settle(life, history.Reject, c.conn.Consumer.(adapters.Rejecter).Reject, batch[i:i+1])
		case c.Consumers.Ack == AckBefore:
			if err = c.settle(life, history.Ack, c.conn.Ack, batch[i:i+1]); err == nil {
				err = c.process(life, d, each, nil, batch[i+1:])
			}
		case c.Handler != nil: // It acknowledges each message along with its effects.
			err = c.process(life, d, each, batch[i:])
		default:
			done = append(done, d)
			err = c.process(life, d, each, done, batch[i+1:])
		}
		if err != nil {
			return err
		}
	}
	if err := c.gate.pass(life); err != nil || c.Consumers.Ack != AckAfter {
		return err
	}
	return c.settle(life, history.Ack, c.conn.Ack, done)
}

// process does a delivery's work, unless the client crashes first. If it is to
// extend leases, it breaks off to renew those of the unsettled deliveries.
func (c *consumer) process(life context.Context, d held, takes time.Duration, unsettled ...[]held) error {
	for end := time.Now().Add(takes); c.Consumers.Extend; {
		due := c.leased.Add(c.queue.Contract.Lease / 2)
		if takes = time.Until(end); due.After(end) {
			break
		}
		if err := wait.Sleep(life, time.Until(due)); err != nil {
			return err
		}
		c.leased = time.Now()
		if err := c.settle(life, history.Extend, c.conn.Consumer.(adapters.Extender).Extend, slices.Concat(unsettled...)); err != nil {
			return err
		}
	}
	if err := wait.Sleep(life, takes); err != nil {
		return err
	}
	if c.Handler != nil {
		return c.affect(life, c.conn, d, c.Consumers.Ack == AckAfter)
	}
	c.processed(d)
	return nil
}

// receive makes one recorded receive and records what it delivered.
func (c *client) receive(life context.Context, from adapters.Source, timeout time.Duration, do func(context.Context) ([]adapters.Delivery, error)) ([]held, error) {
	began := c.Recorder.Record(history.Event{Op: history.Receive, Phase: history.Start, Client: c.name})
	ctx, cancel := context.WithTimeout(life, timeout)
	deliveries, err := do(ctx)
	cancel()

	batch := make([]held, len(deliveries))
	c.events = c.events[:0]
	for i, d := range deliveries {
		event := history.Event{
			Op: history.Deliver, Client: c.name, Destination: c.queue.Subscription, Delivery: c.lastDelivery.Add(1), Since: began,
			Copy: d.Copy, Count: d.Count, Dead: from == adapters.DeadLetterQueue, Reason: d.DeadReason,
		}
		if !d.Since.IsZero() {
			event.Since = min(began, c.Recorder.At(d.Since))
		}
		batch[i] = held{Delivery: d, id: event.Delivery}
		t, origin := readTag(d.Body, c.Run)
		event.Msg, event.Attempt = t.msg, t.attempt
		if origin == intact {
			batch[i].msg = t.msg
		} else {
			event.Corrupt, event.Label = origin == damaged, excerpt(d.Body)
		}
		c.events = append(c.events, event)
	}
	c.events = append(c.events, c.ended(history.Event{Op: history.Receive, Client: c.name}, err))
	c.Recorder.Record(c.events...)
	c.delivered.Add(int64(len(batch)))
	return batch, err
}

func (c *client) processed(d held) {
	if d.msg != 0 {
		c.Recorder.Record(history.Event{Op: history.Process, Client: c.name, Msg: d.msg, Delivery: d.id})
	}
}

// settle makes recorded calls that act on deliveries, in batches that the broker takes.
func (c *client) settle(life context.Context, op history.Op, do Settle, all []held) error {
	for batch := range slices.Chunk(all, c.queue.MaxBatch) {
		deliveries := make([]adapters.Delivery, len(batch))
		c.events = c.events[:0]
		for i, d := range batch {
			deliveries[i] = d.Delivery
			c.events = append(c.events, history.Event{Op: op, Msg: d.msg, Delivery: d.id})
		}
		if _, err := c.call(life, c.events, func(ctx context.Context) []error { return do(ctx, deliveries) }); err != nil {
			return err
		}
	}
	return nil
}
