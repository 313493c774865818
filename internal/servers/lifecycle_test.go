package servers_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

// patience bounds what should happen soon, on a machine that may be very busy.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func accepts(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// testQueue is a queue on a server under test.
type testQueue struct {
	adapter adapters.Adapter
	at      adapters.Endpoint
	queue   adapters.Queue
}

func newQueue(t *testing.T, broker string, at adapters.Endpoint) testQueue {
	t.Helper()
	adapter := catalog.Named(broker).Broker
	queue, err := adapter.Resolve("lifecycle", nil)
	must(t, err)
	q := testQueue{adapter, at, queue}
	must(t, q.create(t.Context()))
	return q
}

func (q testQueue) create(ctx context.Context) error {
	admin, err := q.queue.Admin(ctx, q.at)
	if err != nil {
		return err
	}
	defer admin.Close()
	return admin.Create(ctx)
}

func (q testQueue) send(ctx context.Context, body string) error {
	producer, err := q.queue.Producer(ctx, q.at)
	if err != nil {
		return err
	}
	defer producer.Close()
	return producer.Send(ctx, []adapters.Message{{ID: body, Body: []byte(body)}})[0]
}

// expect reads the queue until it has delivered body.
func (q testQueue) expect(t *testing.T, body string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	consumer, err := q.queue.Consumer(ctx, q.at, adapters.MainQueue)
	must(t, err)
	defer consumer.Close()
	for {
		batch, err := consumer.Receive(ctx, 1, time.Second)
		if err != nil {
			t.Fatalf("waiting for %q: %v", body, err)
		}
		if len(batch) > 0 {
			must(t, consumer.Ack(ctx, batch)[0])
			if string(batch[0].Body) == body {
				return
			}
		}
	}
}

// startChoice starts a server by way of its choice, which the tests hold it to.
func startChoice(t *testing.T, spec servers.Spec, logDir string) (servers.Choice, servers.Server) {
	t.Helper()
	choice, err := catalog.Choose(t.Context(), spec)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The server must outlive the context of its start.
	server, err := choice.Start(ctx, logDir)
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	return choice, server
}

// exercise takes a server through every process fault, and stops it while paused.
func exercise(t *testing.T, broker string, choice servers.Choice, server servers.Server) {
	ctx := t.Context()
	node := server.Nodes()[0]
	process, ok := node.(servers.Process)
	if !ok || !choice.Controlled {
		t.Fatalf("is a Process: %t, Controlled: %t", ok, choice.Controlled)
	}
	addr := node.Endpoint().Dial
	q := newQueue(t, broker, node.Endpoint())

	must(t, process.Pause(ctx))
	sent := make(chan error, 1)
	go func() { sent <- q.send(ctx, "paused") }()
	select {
	case err := <-sent:
		t.Fatalf("a send to a paused server returned: %v", err)
	case <-time.After(700 * time.Millisecond):
	}
	must(t, process.Resume(ctx))
	must(t, <-sent)
	q.expect(t, "paused")

	// Shutdown comes first, to put the queue itself on disk: RabbitMQ 4.2.5 loses
	// a quorum queue that is killed within moments of being declared.
	for i, end := range []func(context.Context) error{process.Shutdown, process.Kill} {
		body := fmt.Sprint("before end ", i)
		must(t, q.send(ctx, body))
		must(t, process.Pause(ctx)) // Either must work on a paused server.
		must(t, end(ctx))
		if accepts(addr) {
			t.Fatalf("end %d: the port is still open", i)
		}
		must(t, end(ctx))
		must(t, process.Resume(ctx))
		if process.Pause(ctx) == nil {
			t.Error("paused a server that is not running")
		}

		must(t, process.Start(ctx))
		if choice.Durable {
			q.expect(t, body)
		} else if err := q.create(ctx); err != nil {
			t.Fatalf("a server that keeps nothing should take the queue anew: %v", err)
		}
	}

	must(t, process.Pause(ctx))
	must(t, server.Stop())
	if accepts(addr) {
		t.Error("the port is still open after Stop")
	}
	if process.Start(ctx) == nil {
		t.Error("a stopped server started again")
	}
}
