package adaptertest

import (
	"errors"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// checkResolve checks that the queue and the contract agree, and that a stored
// scenario, whose queue is already resolved, resolves to the same.
func checkResolve(f *fixture) {
	q, c := f.queue, f.contract
	again, err := f.suite.Adapter.Resolve(q.Name, f.settings.With(adapters.Settings{adapters.Type: q.Type, adapters.Lease: q.Lease}))
	f.must("Resolve", err)
	if again.Type != q.Type || again.Contract != c {
		f.failf("resolving again gives %+v, want %+v", again, q)
	}
	if q.MaxBatch < 1 || q.MaxBatchBytes < 1 {
		f.failf("the queue %+v lacks its batch limits", q)
	}
	if c.AutoAck != f.settings.Has(adapters.AutoAck) || c.UnconfirmedSends != f.settings.Has(adapters.NoConfirms) || c.Transient != f.settings.Has(adapters.Transient) {
		f.failf("the contract %+v is not that of the queue %+v", c, q)
	}

	_, err = f.suite.Adapter.Resolve(q.Name, f.settings.With(adapters.Settings{adapters.Type: "no-such-type"}))
	if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != "queue.type" {
		f.failf("an unknown type gives %v, want an error about queue.type", err)
	}
}

func checkCreateAndDelete(f *fixture) {
	f.fill(1)
	// Any Admin can carry on another's work.
	second := f.adminAt(f.suite.Endpoint)
	if err := second.Create(f.ctx()); !errors.Is(err, adapters.ErrQueueExists) {
		f.failf("a second Create gives %v, want %v", err, adapters.ErrQueueExists)
	}
	f.awaitBacklog(1, 0)

	f.must("Delete", f.adminAt(f.suite.Endpoint).Delete(f.ctx()))
	if backlog, err := f.admin.Backlog(f.ctx()); err == nil {
		f.failf("a deleted queue has the backlog %+v, want an error", backlog)
	}
	err := f.admin.Create(f.ctx())
	if errors.Is(err, adapters.ErrDeletedRecently) {
		// SQS keeps a deleted name back for a minute, which proves the deletion too.
		f.createAnother()
		return
	}
	f.must("Create after Delete", err)
	f.awaitBacklog(0, 0)
}

func checkBacklog(f *fixture) {
	const n = 5
	f.awaitBacklog(0, 0)
	f.fill(n)
	c := f.consumer()
	held := c.hold(2)
	if got := f.backlog(); !f.contract.AutoAck && got.Messages != n && got.Consumers == 0 {
		f.failf("the backlog %+v hides leased messages: want %d, or a consumer", got, n)
	}
	c.ack(held)
	c.consume(n-len(held), n)
	c.close()
	f.awaitBacklog(0, 0)
}

func checkDeliveryLimit(f *fixture) {
	sent := f.fill(1)
	c := f.consumer()
	for count := 1; count <= f.contract.MaxDeliveries; count++ {
		held := c.hold(1)
		f.expectCount(held, count)
		c.release(held)
	}
	// Some brokers move a message only when it is next asked for.
	c.expectNothing()
	c.close()
	f.expectDead(sent)
}

// checkNoDeliveryLimit looks for a limit that the broker has by default and
// the contract does not declare.
func checkNoDeliveryLimit(f *fixture) {
	const beyondUsualLimits = 25
	sent := f.fill(1)
	c := f.consumer()
	for range beyondUsualLimits {
		c.release(c.hold(1))
	}
	f.expectBodies(c.consume(1, 1), bodiesSent(sent))
}

func checkReject(f *fixture) {
	sent := f.fill(1)
	c := f.consumer()
	rejecter, ok := c.Consumer.(adapters.Rejecter)
	if !ok {
		f.failf("the queue says CanReject, but %T is no Rejecter", c.Consumer)
	}
	f.must("Reject", rejecter.Reject(f.ctx(), c.hold(1))...)
	c.expectNothing()
	c.close()
	f.expectDead(sent)
}

func checkMaxLength(f *fixture) {
	sent := f.messages(3 * f.contract.MaxLength)
	p := f.producer()
	p.send(sent...)
	if f.contract.UnconfirmedSends {
		p.close()
	}
	f.awaitBacklog(f.contract.MaxLength, 0)
	f.expectOnly(sent[len(sent)-f.contract.MaxLength:]...)
}

func checkExpiry(f *fixture) {
	sent := f.messages(1)
	start := time.Now()
	f.producer().send(sent...)
	f.awaitBacklog(0, 1)
	f.expectNotBefore("the message expired", start, f.contract.Expiry)
	f.expectDead(sent)
}

// expectDead checks that the messages, and no others, are dead letters, and
// that acknowledging them removes them.
func (f *fixture) expectDead(want []adapters.Message) {
	f.awaitBacklog(0, len(want))
	c := f.consumerAt(f.suite.Endpoint, adapters.DeadLetterQueue)
	f.expectBodies(c.consume(len(want), len(want)), bodiesSent(want))
	c.close()
	f.awaitBacklog(0, 0)
}
