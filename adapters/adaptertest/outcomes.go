package adaptertest

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

func checkDeadPort(f *fixture) {
	// The client's end of a connection has a port that nothing listens on, and
	// that no listener can be given meanwhile.
	_, at := f.relay()
	conn, err := net.Dial("tcp", at.Dial)
	f.must("dial", err)
	defer conn.Close()
	f.expectRefusal("a dead port", f.suite.Endpoint.Through(conn.LocalAddr().String()))
}

func checkMissingQueue(f *fixture) {
	p := f.producer()
	p.send(f.messages(1)...)
	f.must("Delete", f.admin.Delete(f.ctx()))
	if !f.contract.UnconfirmedSends {
		if err := errors.Join(p.Send(f.ctx(), f.messages(1))...); err == nil {
			f.failf("a send to a queue that had been deleted succeeded")
		}
	}
	f.expectRefusal("a missing queue", f.suite.Endpoint)
}

// expectRefusal checks that new clients cannot be opened, or else that their
// sends fail for certain and their receives are errors.
func (f *fixture) expectRefusal(what string, at adapters.Endpoint) {
	for _, n := range []int{1, min(2, f.queue.MaxBatch)} {
		if p, err := f.queue.Producer(f.ctx(), at); err == nil {
			f.closer(p)
			f.expectOutcome("Send to "+what, p.Send(f.ctx(), f.messages(n)), n, history.Fail)
		}
	}
	if c, err := f.queue.Consumer(f.ctx(), at, adapters.MainQueue); err == nil {
		f.closer(c)
		if _, err := c.Receive(f.ctx(), 1, patience/2); err == nil {
			f.failf("Receive from %s gave no error", what)
		}
	}
}

// checkDroppedReply lets a send reach the broker on a connection that has been
// used before, and cuts that connection instead of passing on the reply. A new
// connection would work, so a retry at any layer would show.
func checkDroppedReply(f *fixture) {
	r, at := f.relay()
	p, sent, ctx := f.producerAt(at), f.messages(2), f.ctx()
	p.send(sent[0])
	r.muted.Store(true)

	results := make(chan []error, 1)
	go func() {
		defer close(results)
		results <- p.Send(ctx, sent[1:])
	}()
	f.atEnd(func() { r.cut(); <-results })
	f.awaitBacklog(len(sent), 0)
	r.cut()

	switch result := <-results; {
	case f.contract.HiddenResend && errors.Join(result...) == nil:
		// A hidden resend got through, so there may be a second copy.
	case f.contract.UnconfirmedSends && errors.Join(result...) == nil:
		f.expectOnly(sent...)
	default:
		f.expectOutcome("Send without a reply", result, 1, history.Unknown)
		if !f.contract.HiddenResend {
			f.expectOnly(sent...)
		}
	}
}

// checkLostConnection checks that a lost connection does not pass for an empty
// queue.
func checkLostConnection(f *fixture) {
	f.fill(1)
	r, at := f.relay()
	c := f.consumerAt(at, adapters.MainQueue)
	c.consume(1, 1)
	time.AfterFunc(quiet/4, r.shutDown)
	for _, when := range []string{"during", "after"} {
		if _, err := c.Receive(f.ctx(), 1, patience/2); err == nil {
			f.failf("Receive gave no error %s the loss of its connection", when)
		}
	}
}

func checkCloseFreesSockets(f *fixture) {
	r, at := f.relay()
	admin, err := f.queue.Admin(f.ctx(), at)
	f.must("Admin", err)
	closeAdmin := f.closer(admin)
	_, err = admin.Backlog(f.ctx())
	f.must("Backlog", err)
	p, c := f.producerAt(at), f.consumerAt(at, adapters.MainQueue)
	p.send(f.messages(1)...)
	c.consume(1, 1)
	if r.accepted.Load() == 0 {
		f.failf("no connection was made to Endpoint.Dial")
	}

	closeAdmin()
	p.drop()
	c.drop()
	f.eventually(func() error {
		if n := r.clients.Load(); n > 0 {
			return fmt.Errorf("%d sockets are still open", n)
		}
		return nil
	})
}
