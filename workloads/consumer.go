package workloads

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

const (
	// poll is how long a receive waits for a message.
	poll = 250 * time.Millisecond
	// longestPoll is what a broker may round that up to.
	longestPoll = time.Second
)

// consumer competes for messages and handles them as its settings say.
type consumer struct {
	*client
	conn adapters.Consumer
}

// held is a delivery that has been recorded.
type held struct {
	adapters.Delivery
	// msg is 0 unless the body is one of ours and intact.
	msg, id int64
}

func (c *consumer) open(ctx context.Context) (_ io.Closer, err error) {
	c.conn, err = c.Adapter.Consumer(ctx, c.endpoint, c.Queue, adapters.MainQueue)
	return c.conn, err
}

func (c *consumer) step(life context.Context) error {
	receive := func(ctx context.Context) ([]adapters.Delivery, error) {
		return c.conn.Receive(ctx, c.Consumers.Batch, poll)
	}
	var last error
	if c.stopped() {
		stopper, buffers := c.conn.(adapters.Stopper)
		if !buffers {
			return errFinished
		}
		receive, last = stopper.Stop, errFinished
	}

	leased := time.Now()
	batch, receiveErr := c.receive(life, adapters.MainQueue, receive)
	if err := c.handle(life, batch, leased); err != nil {
		return err
	}
	if receiveErr != nil {
		return receiveErr
	}
	return last
}

// handle works through a batch. After an error the rest of it is abandoned, as
// it would be by a handler that throws.
func (c *consumer) handle(life context.Context, batch []held, leased time.Time) error {
	var processed []held
	for i, d := range batch {
		if err := c.gate.pass(life); err != nil {
			return err
		}
		if c.Consumers.Extend && time.Since(leased) > c.Contract.Lease/2 {
			leased = time.Now()
			if err := c.settle(life, history.Extend, c.conn.(adapters.Extender).Extend, append(processed, batch[i:]...)); err != nil {
				return err
			}
		}

		var err error
		switch draw := c.rng.Float64(); {
		case draw < c.Consumers.Release:
			err = c.settle(life, history.Release, c.conn.Release, batch[i:i+1])
		case draw < c.Consumers.Release+c.Consumers.Reject:
			err = c.settle(life, history.Reject, c.conn.(adapters.Rejecter).Reject, batch[i:i+1])
		case c.Consumers.Ack == AckBefore:
			if err = c.settle(life, history.Ack, c.conn.Ack, batch[i:i+1]); err == nil {
				err = c.process(life, d, c.Consumers.Processing)
			}
		default:
			err = c.process(life, d, c.Consumers.Processing)
			processed = append(processed, d)
		}
		if err != nil {
			return err
		}
	}
	if err := c.gate.pass(life); err != nil || c.Consumers.Ack != AckAfter {
		return err
	}
	return c.settle(life, history.Ack, c.conn.Ack, processed)
}

// receive makes one recorded receive and records what it delivered.
func (c *client) receive(life context.Context, from adapters.Source, do func(context.Context) ([]adapters.Delivery, error)) ([]held, error) {
	began := c.Recorder.Record(history.Event{Op: history.Receive, Phase: history.Start, Client: c.name})
	ctx, cancel := context.WithTimeout(life, longestPoll+c.timeout)
	deliveries, err := do(ctx)
	cancel()

	batch := make([]held, len(deliveries))
	c.events = c.events[:0]
	for i, d := range deliveries {
		event := history.Event{
			Op: history.Deliver, Client: c.name, Delivery: c.lastDelivery.Add(1), Since: began,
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

// process does a delivery's work, unless the client crashes first.
func (c *client) process(life context.Context, d held, takes time.Duration) error {
	if err := sleep(life, takes); err != nil {
		return err
	}
	if d.msg != 0 {
		c.Recorder.Record(history.Event{Op: history.Process, Client: c.name, Msg: d.msg, Delivery: d.id})
	}
	return nil
}

// settle makes recorded calls that act on deliveries, in batches that the broker takes.
func (c *client) settle(life context.Context, op history.Op, do func(context.Context, []adapters.Delivery) []error, all []held) error {
	for batch := range slices.Chunk(all, c.Queue.MaxBatch) {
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
