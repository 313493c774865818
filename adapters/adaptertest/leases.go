package adaptertest

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// checkAck acknowledges the later of some deliveries. Only those may be gone.
func checkAck(f *fixture) {
	sent := f.fill(3)
	c := f.consumer()
	held := c.hold(len(sent))
	acked := held[1:]
	c.ack(acked)
	c.release(held[:1])
	c.close()
	f.awaitBacklog(len(sent)-len(acked), 0)
	f.expectOnly(slices.DeleteFunc(sent, func(m adapters.Message) bool {
		return slices.Contains(bodies(acked), string(m.Body))
	})...)
}

// checkRelease releases a batch, and then a single delivery.
func checkRelease(f *fixture) {
	c := f.consumer()
	p := f.producer()
	for _, n := range []int{min(3, f.queue.MaxBatch), 1} {
		sent := f.messages(n)
		p.send(sent...)
		released := c.hold(n)
		c.release(released)
		again := c.consume(n, n)
		f.expectBodies(again, bodiesSent(sent))
		f.expectCount(slices.DeleteFunc(again, func(d adapters.Delivery) bool {
			return !slices.Contains(bodies(released), string(d.Body))
		}), 2)
	}
}

// checkExclusive checks that a held delivery hides its message, and on an
// ordered queue the rest of its group.
func checkExclusive(f *fixture) {
	n := 1
	if f.contract.Ordered && f.queue.Grouped {
		n = 2
	}
	f.fill(n)
	f.consumer().hold(1)
	f.consumer().expectNothing()
}

// checkDisconnect cuts the connection of a consumer that holds a delivery.
func checkDisconnect(f *fixture) {
	sent := f.fill(1)
	r, at := f.relay()
	c := f.consumerAt(at, adapters.MainQueue)
	c.hold(1)
	if f.contract.AutoAck {
		// The broker may settle it for itself a moment after sending it.
		c.expectNothing()
	}
	r.shutDown()
	if f.contract.LeaseEndsOnDisconnect && !f.contract.AutoAck {
		f.expectOnly(sent...)
	} else {
		f.expectOnly()
	}
}

func checkPrefetch(f *fixture) {
	c := f.consumer()
	beforeSend := time.Now()
	f.producer().send(f.messages(prefetch + 1)...)
	held := c.hold(prefetch)
	for _, d := range held {
		if d.Since.IsZero() || d.Since.After(beforeSend) {
			f.failf("a prefetched delivery has Since %v, but could have been pushed from %v", d.Since, beforeSend)
		}
	}
	c.expectNothing()
	c.ack(held[:1])
	c.hold(1)
}

func checkLeaseExpiry(f *fixture) {
	sent := f.fill(1)
	_, leased := f.consumer().next(1)
	again, _ := f.consumer().next(1)
	f.expectNotBefore("the message came back", leased, f.contract.Lease)
	f.expectBodies(again, bodiesSent(sent))
	f.expectCount(again, 2)
}

func checkExtension(f *fixture) {
	var extended time.Time
	f.withinLease(func(c consumer, held []adapters.Delivery) []error {
		extender, ok := c.Consumer.(adapters.Extender)
		if !ok {
			f.failf("the queue has timed leases, but %T is no Extender", c.Consumer)
		}
		time.Sleep(f.contract.Lease / 3)
		extended = time.Now()
		return extender.Extend(f.ctx(), held)
	})
	f.consumer().next(1)
	f.expectNotBefore("an extended message came back", extended, f.contract.Lease)
}

func checkAckOutlastsLease(f *fixture) {
	f.withinLease(func(c consumer, held []adapters.Delivery) []error { return c.Ack(f.ctx(), held) })
	time.Sleep(f.contract.Lease)
	f.expectOnly()
}

// withinLease has act work on a delivery whose lease is known to have lasted
// until act returned. A slow machine may miss the lease; nothing can be judged
// then, so it starts over with an empty queue.
func (f *fixture) withinLease(act func(c consumer, held []adapters.Delivery) []error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		f.fill(1)
		c := f.consumer()
		held, leased := c.next(1)
		results := act(c, held)
		if time.Since(leased) < f.contract.Lease {
			f.expectOutcome("a call within the lease", results, len(held), history.OK)
			return
		}
		c.close()
		f.must("Delete", f.admin.Delete(f.ctx()))
		f.createAnother()
	}
	f.failf("no call ended within the lease of %v", f.contract.Lease)
}

// expectNotBefore checks that period has passed since start.
func (f *fixture) expectNotBefore(what string, start time.Time, period time.Duration) {
	const serverClockStep = 20 * time.Millisecond
	if passed := time.Since(start); passed < period-serverClockStep {
		f.failf("%s too early: after %v of %v", what, passed, period)
	}
}
