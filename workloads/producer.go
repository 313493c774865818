package workloads

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// producer sends batches at a fixed pace, and tries each again until it has
// succeeded or run out of retries.
type producer struct {
	*client
	conn adapters.Producer
	// index is its place among the producers. They take turns in the pace and in
	// the message ids, so that a seed gives each message the same sender.
	index   int
	created int64
	groups  []group

	began time.Time
	// pending is what is left of the current batch; it outlives a connection.
	pending []tag
	due     time.Time
}

type group struct {
	name string
	sent int64
}

func newProducer(c *client, index int) *producer {
	p := &producer{client: c, index: index, groups: make([]group, c.Producers.Groups)}
	for i := range p.groups {
		p.groups[i].name = fmt.Sprint("g", index*len(p.groups)+i+1)
	}
	return p
}

func (p *producer) open(ctx context.Context) (_ io.Closer, err error) {
	p.conn, err = p.queue.Producer(ctx, p.endpoint)
	// The pace starts whether or not that worked, so an outage at the start shows as latency.
	if p.began.IsZero() {
		p.began = time.Now()
	}
	return p.conn, err
}

func (p *producer) step(life context.Context) error {
	if len(p.pending) > 0 {
		if err := wait.Sleep(life, backoff); err != nil {
			return err
		}
	} else if err := p.nextBatch(life); err != nil {
		return err
	}
	if err := p.gate.pass(life); err != nil {
		return err
	}
	if p.stopped() {
		return errFinished
	}

	results, err := p.send(life, p.conn, p.pending, p.due)
	again := p.pending[:0]
	for i, t := range p.pending {
		if results[i] == nil {
			p.sent.Add(1)
		} else if t.attempt <= p.Producers.Retries {
			t.attempt++
			again = append(again, t)
		}
	}
	p.pending, p.due = again, time.Time{}
	return err
}

// nextBatch makes a batch of new messages and waits until it is due. A producer
// that has fallen behind does not wait, so a stall does not lower the load.
func (p *producer) nextBatch(life context.Context) error {
	settings := p.Producers
	if settings.Rate > 0 {
		before := p.created*int64(settings.Count) + int64(p.index*settings.Batch)
		p.due = p.began.Add(time.Duration(float64(before) / settings.Rate * float64(time.Second)))
		if ahead := time.Until(p.due); ahead > 0 {
			select {
			case <-time.After(ahead):
			case <-p.stopping:
				return errFinished
			case <-life.Done():
				return context.Cause(life)
			}
		}
	}
	for range settings.Batch {
		t := tag{msg: p.created*int64(settings.Count) + int64(p.index) + 1, attempt: 1}
		if settings.Messages > 0 && t.msg > settings.Messages {
			break
		}
		if len(p.groups) > 0 {
			g := &p.groups[p.rng.IntN(len(p.groups))]
			g.sent++
			t.group, t.seq = g.name, g.sent
		}
		p.created++
		p.pending = append(p.pending, t)
	}
	if len(p.pending) == 0 {
		return errFinished
	}
	return nil
}

// lastMessage is at least the highest id that the producer has used.
func (p *producer) lastMessage() int64 { return p.created * int64(p.Producers.Count) }

// send makes one recorded attempt to send the tagged messages.
func (c *client) send(life context.Context, conn adapters.Producer, tags []tag, due time.Time) ([]error, error) {
	batch := make([]adapters.Message, len(tags))
	c.events = c.events[:0]
	for i, t := range tags {
		batch[i] = adapters.Message{ID: c.Run + "-" + strconv.FormatInt(t.msg, 10), Body: t.body(c.Run, c.Producers.Size)}
		if c.queue.Grouped {
			batch[i].Group = t.group
		}
		start := history.Event{Op: history.Send, Msg: t.msg, Attempt: t.attempt, Group: t.group, Seq: t.seq}
		if !due.IsZero() {
			start.Due = c.Recorder.At(due)
		}
		c.events = append(c.events, start)
	}
	return c.call(life, c.events, func(ctx context.Context) []error { return conn.Send(ctx, batch) })
}
