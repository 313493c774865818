package servicebus_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// longLease cannot run out during a test.
const longLease = 4 * time.Minute

func startSimulator(t testing.TB) adapters.Endpoint {
	return servicestest.Start(t, servers.Spec{Service: "servicebus", Runtime: servers.Builtin}).Nodes()[0].Endpoint()
}

// A rig is a new queue on a simulator of its own.
type rig struct {
	testing.TB
	ctx   context.Context
	at    adapters.Endpoint
	queue adapters.Queue
}

func newRig(t testing.TB, settings adapters.Settings) *rig {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{TB: t, ctx: ctx, at: startSimulator(t)}
	var err error
	r.queue, err = servicebus.Adapter{}.Resolve("q", settings)
	r.ok(err)
	r.ok(r.admin(r.at).Create(ctx))
	return r
}

func (r *rig) ok(results ...error) {
	r.Helper()
	if err := errors.Join(results...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) expectOutcome(results []error, want history.Phase) {
	r.Helper()
	if len(results) != 1 || adapters.OutcomeOf(results[0]) != want {
		r.Fatalf("got %v, want one result that is %s", results, want)
	}
}

func (r *rig) admin(at adapters.Endpoint) adapters.Admin {
	admin, err := r.queue.Admin(r.ctx, at)
	r.ok(err)
	return admin
}

func (r *rig) producer(at adapters.Endpoint) adapters.Producer {
	p, err := r.queue.Producer(r.ctx, at)
	r.ok(err)
	r.Cleanup(func() { p.Close() })
	return p
}

func (r *rig) consumer(at adapters.Endpoint) adapters.Consumer {
	c, err := r.queue.Consumer(r.ctx, at, adapters.MainQueue)
	r.ok(err)
	r.Cleanup(func() { c.Close() })
	return c
}

// messages makes n messages of a group, whose bodies sort in their order.
func messages(group string, n int) []adapters.Message {
	batch := make([]adapters.Message, n)
	for i := range batch {
		id := fmt.Sprintf("%s%05d", group, i)
		batch[i] = adapters.Message{ID: id, Group: group, Body: []byte(id)}
	}
	return batch
}

func (r *rig) send(batch []adapters.Message) { r.ok(r.producer(r.at).Send(r.ctx, batch)...) }

func (r *rig) next(c adapters.Consumer, limit int) []adapters.Delivery {
	r.Helper()
	for {
		got, err := c.Receive(r.ctx, limit, time.Second)
		if r.ok(err); len(got) > 0 {
			return got
		}
	}
}

// An edit sees each frame of one connection, and returns what to pass on in its
// place. Calls do not overlap.
type edit func(frame amqp10.Frame, fromBroker bool) []amqp10.Frame

// proxy returns the endpoint by way of a proxy that edits frames, and that
// terminates TLS if secure is set.
func (r *rig) proxy(secure *tls.Config, change edit) adapters.Endpoint {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	r.Cleanup(func() { listener.Close() })
	var editing sync.Mutex
	pass := func(from, to net.Conn, fromBroker bool) {
		defer to.Close()
		for in := bufio.NewReader(from); ; {
			frame, err := amqp10.ReadFrame(in, 1<<20)
			if err != nil {
				return
			}
			editing.Lock()
			frames := change(frame, fromBroker)
			editing.Unlock()
			for _, frame := range frames {
				_, _ = to.Write(frame.Append(nil)) // the other direction notices a failure
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if secure != nil {
				client = tls.Server(client, secure)
			}
			broker, err := net.Dial("tcp", r.at.Dial)
			if err != nil {
				client.Close()
				return
			}
			go pass(client, broker, false)
			go pass(broker, client, true)
		}
	}()
	return r.at.Through(listener.Addr().String())
}
