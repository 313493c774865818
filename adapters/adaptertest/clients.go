package adaptertest

import (
	"context"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// producer and consumer wrap the adapter's, and fail the check on an error.
// Their drop is Close alone, whereas close finishes a healthy connection first.
type (
	producer struct {
		adapters.Producer
		f    *fixture
		drop func()
	}
	consumer struct {
		adapters.Consumer
		f    *fixture
		drop func()
	}
)

func (f *fixture) producer() producer { return f.producerAt(f.suite.Endpoint) }
func (f *fixture) consumer() consumer { return f.consumerAt(f.suite.Endpoint, adapters.MainQueue) }

// The constructors' contexts end at once, which a connection has to outlive.

func (f *fixture) producerAt(at adapters.Endpoint) producer {
	ctx, cancel := context.WithCancel(f.ctx())
	defer cancel()
	p, err := f.queue.Producer(ctx, at)
	f.must("Producer", err)
	return producer{p, f, f.closer(p)}
}

func (f *fixture) consumerAt(at adapters.Endpoint, from adapters.Source) consumer {
	ctx, cancel := context.WithCancel(f.ctx())
	defer cancel()
	c, err := f.queue.Consumer(ctx, at, from)
	f.must("Consumer", err)
	return consumer{c, f, f.closer(c)}
}

func (p producer) close() {
	p.f.must("Finish", adapters.Finish(p.f.ctx(), p.Producer))
	p.drop()
}

func (c consumer) close() {
	c.f.must("Finish", adapters.Finish(c.f.ctx(), c.Consumer))
	c.drop()
}

func (p producer) send(messages ...adapters.Message) {
	for batch := range slices.Chunk(messages, p.f.queue.MaxBatch) {
		p.f.expectOutcome("Send", p.Send(p.f.ctx(), batch), len(batch), history.OK)
	}
}

// poll is one call of Receive.
func (c consumer) poll(limit int, wait time.Duration) []adapters.Delivery {
	deliveries, err := c.Receive(c.f.ctx(), limit, wait)
	c.f.must("Receive", err)
	if len(deliveries) > limit {
		c.f.failf("received %d deliveries, over the limit of %d", len(deliveries), limit)
	}
	return deliveries
}

// next waits for 1 to limit deliveries. It also returns the earliest time at
// which their leases can have begun.
func (c consumer) next(limit int) ([]adapters.Delivery, time.Time) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		leased := time.Now()
		deliveries := c.poll(min(limit, c.f.queue.MaxBatch), quiet)
		for _, d := range deliveries {
			if !d.Since.IsZero() && d.Since.Before(leased) {
				leased = d.Since
			}
		}
		if len(deliveries) > 0 {
			return deliveries, leased
		}
	}
	c.f.failf("nothing was delivered in %v", patience)
	return nil, time.Time{}
}

// hold receives n deliveries and leaves them unsettled. It may return fewer of
// a group, which yields nothing more while any of it is held.
func (c consumer) hold(n int) []adapters.Delivery {
	held, _ := c.next(n)
	for len(held) < n && !c.f.queue.Grouped {
		more, _ := c.next(n - len(held))
		held = append(held, more...)
	}
	return held
}

// consume receives and acknowledges n deliveries, up to limit at a time.
func (c consumer) consume(n, limit int) []adapters.Delivery {
	var all []adapters.Delivery
	for len(all) < n {
		deliveries, _ := c.next(min(limit, n-len(all)))
		c.ack(deliveries)
		all = append(all, deliveries...)
	}
	return all
}

func (c consumer) ack(deliveries []adapters.Delivery) {
	if c.f.contract.AutoAck {
		return
	}
	for batch := range slices.Chunk(deliveries, c.f.queue.MaxBatch) {
		c.f.expectOutcome("Ack", c.Ack(c.f.ctx(), batch), len(batch), history.OK)
	}
}

func (c consumer) release(batch []adapters.Delivery) {
	c.f.expectOutcome("Release", c.Release(c.f.ctx(), batch), len(batch), history.OK)
}

func (c consumer) expectNothing() {
	if extra := c.poll(c.f.queue.MaxBatch, quiet); len(extra) > 0 {
		c.f.failf("unexpected delivery of %.40q", bodies(extra))
	}
}

// expectCount checks the broker's count of deliveries, where it gives one.
func (f *fixture) expectCount(deliveries []adapters.Delivery, want int) {
	for _, d := range deliveries {
		known := d.Count != 0 || f.contract.MaxDeliveries > 0
		if known && d.Count != want {
			f.failf("delivery %d of %.40q has the count %d", want, d.Body, d.Count)
		}
	}
}
