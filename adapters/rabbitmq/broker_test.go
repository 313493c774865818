//go:build integration

package rabbitmq_test

import (
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// TestBroker covers what is particular to RabbitMQ, on one server.
func TestBroker(t *testing.T) {
	node := start(t, servers.Native)
	at := node.Endpoint()
	for _, queueType := range []string{"quorum", "classic"} {
		t.Run(queueType, func(t *testing.T) {
			t.Run("flood", func(t *testing.T) { testFlood(t, at, queueType) })
			t.Run("acks before close", func(t *testing.T) { testAcksBeforeClose(t, at, queueType) })
			t.Run("close alone", func(t *testing.T) { testCloseAlone(t, at, queueType) })
			t.Run("full queue", func(t *testing.T) { testFullQueue(t, at, queueType) })
			t.Run("cancelled", func(t *testing.T) { testCancelled(t, at, queueType) })
		})
	}
	t.Run("foreign consumer", func(t *testing.T) { testForeignConsumer(t, at) })
	t.Run("back-pressure", func(t *testing.T) { testBackPressure(t, at) })
	t.Run("stale receipts", func(t *testing.T) { testStaleReceipts(t, at) })
	t.Run("dead reason", func(t *testing.T) { testDeadReason(t, at) })
	t.Run("wrong password", func(t *testing.T) { testWrongPassword(t, at) })
	t.Run("silent link", func(t *testing.T) { testSilentLink(t, node) })
	t.Run("restart", func(t *testing.T) { testRestart(t, node) })
}

// Neither end of an unguarded queue may lose a message when it is closed in the
// middle of a flood.
func testFlood(t *testing.T, at adapters.Endpoint, queueType string) {
	const n = 30_000
	q := create(t, at, adapters.Settings{adapters.Type: queueType, adapters.NoConfirms: true, adapters.AutoAck: true})
	q.fill(n, 64)
	q.awaitBacklog(n)

	received := 0
	for range 5 {
		c := q.consumer(adapters.MainQueue)
		received += len(q.receive(c))
		pushed, err := c.(adapters.Stopper).Stop(q.ctx)
		must(t, err, adapters.Finish(q.ctx, c), c.Close())
		if received += len(pushed); received == n {
			break
		}
	}
	q.awaitBacklog(n - received)
}

func testAcksBeforeClose(t *testing.T, at adapters.Endpoint, queueType string) {
	const n = 2000
	q := create(t, at, adapters.Settings{adapters.Type: queueType, adapters.Prefetch: n})
	q.fill(n, 64)
	c := q.consumer(adapters.MainQueue)
	var held []adapters.Delivery
	for len(held) < n {
		held = append(held, q.receive(c)...)
	}
	// Newest first, so that each takes a frame and the queue falls behind.
	for _, d := range slices.Backward(held) {
		must(t, c.Ack(q.ctx, []adapters.Delivery{d})...)
	}
	must(t, adapters.Finish(q.ctx, c), c.Close())
	q.awaitBacklog(0)
}

// Without Finish, a busy broker may miss the last messages. Close has to say so,
// and must have lost none if it does not.
func testCloseAlone(t *testing.T, at adapters.Endpoint, queueType string) {
	const n = 300
	q := create(t, at, adapters.Settings{adapters.Type: queueType, adapters.NoConfirms: true})
	p := q.producer()
	must(t, p.Send(q.ctx, messages(n, 64))...)
	start := time.Now()
	if err := p.Close(); err == nil {
		q.awaitBacklog(n)
	} else if waited := time.Since(start); waited < time.Second {
		t.Errorf("Close gave up after %v: %v", waited, err)
	}
}

func testFullQueue(t *testing.T, at adapters.Endpoint, queueType string) {
	q := create(t, at, adapters.Settings{adapters.Type: queueType, adapters.MaxLength: 5, "queue.overflow": "reject-publish"})
	p := q.producer()
	outcomes := map[history.Phase]int{}
	for range 20 {
		for _, err := range p.Send(q.ctx, messages(3, 1)) {
			outcomes[adapters.OutcomeOf(err)]++
		}
	}
	if outcomes[history.OK] < 5 || outcomes[history.Unknown] == 0 || outcomes[history.Fail] > 0 {
		t.Errorf("the outcomes are %v, want at least 5 ok and the rest unknown", outcomes)
	}
	q.awaitBacklog(outcomes[history.OK])
}

func testCancelled(t *testing.T, at adapters.Endpoint, queueType string) {
	q := create(t, at, adapters.Settings{adapters.Type: queueType})
	c := q.consumer(adapters.MainQueue)
	must(t, q.admin.Delete(q.ctx))
	if _, err := c.Receive(q.ctx, 1, patience/2); err == nil {
		t.Error("a consumer whose queue was deleted sees an empty queue")
	}
}

// An idle auto-ack consumer must leave most of a big queue with the broker,
// carry on when it is read, and own up to what Close discards.
func testBackPressure(t *testing.T, at adapters.Endpoint) {
	const n, size, atMostHeld = 600, 256 << 10, 300
	q := create(t, at, adapters.Settings{adapters.Type: "classic", adapters.AutoAck: true})
	q.fill(n, size)
	var read atomic.Int64
	q.at = at.Through(meter(t, at.Dial, &read))
	c := q.consumer(adapters.MainQueue)
	for before := int64(-1); read.Load() < 32<<20 || read.Load() != before; time.Sleep(time.Second) {
		must(t, q.ctx.Err())
		before = read.Load()
	}
	if held := read.Load() / size; held > atMostHeld {
		t.Errorf("an idle consumer was sent %d of %d messages", held, n)
	}
	for received := 0; received < n-1; received++ {
		deliveries, err := c.Receive(q.ctx, 1, patience/2)
		if len(deliveries) != 1 {
			t.Fatalf("nothing came after %d messages: %v", received, err)
		}
	}
	q.await(adapters.Backlog{Consumers: 1})
	if err := c.Close(); err == nil {
		t.Error("Close discarded a message in silence")
	}
}

// meter relays one connection, and counts the bytes that its client is sent.
func meter(t *testing.T, target string, count *atomic.Int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, err := net.Dial("tcp", target)
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close(), server.Close()) })
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(countingWriter{client, count}, server)
	}()
	return listener.Addr().String()
}

type countingWriter struct {
	io.Writer
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.Writer.Write(p)
}

func testStaleReceipts(t *testing.T, at adapters.Endpoint) {
	q := create(t, at, adapters.Settings{})
	q.fill(1, 1)
	first := q.consumer(adapters.MainQueue)
	stale := q.receive(first)
	must(t, adapters.Finish(q.ctx, first))

	second := q.consumer(adapters.MainQueue)
	fresh := q.receive(second)
	if err := second.Ack(q.ctx, stale)[0]; adapters.OutcomeOf(err) != history.Fail {
		t.Errorf("Ack of another connection's delivery = %v, want a definite error", err)
	}
	must(t, second.Ack(q.ctx, fresh)...)
	if err := second.Ack(q.ctx, fresh)[0]; adapters.OutcomeOf(err) != history.Fail {
		t.Errorf("a second Ack = %v, want a definite error", err)
	}
	must(t, adapters.Finish(q.ctx, second))
	q.awaitBacklog(0)
}

func testDeadReason(t *testing.T, at adapters.Endpoint) {
	q := create(t, at, adapters.Settings{adapters.DeadLetters: true, adapters.MaxDeliveries: 1})
	q.fill(1, 1)
	c := q.consumer(adapters.MainQueue)
	must(t, c.Release(q.ctx, q.receive(c))...)
	if reason := q.receive(q.consumer(adapters.DeadLetterQueue))[0].DeadReason; reason != "delivery_limit" {
		t.Errorf("the reason is %q, want delivery_limit", reason)
	}
}

func testWrongPassword(t *testing.T, at adapters.Endpoint) {
	const password = "not the/password"
	at.URL = new(*at.URL)
	at.URL.User = url.UserPassword(at.URL.User.Username(), password)
	_, err := rabbitmq.Queue{Name: "unused"}.Producer(t.Context(), at)
	if err == nil || !strings.Contains(err.Error(), "403") || strings.Contains(err.Error(), "not the") || strings.Contains(err.Error(), "not%20the") {
		t.Errorf("got %v, want a refusal that does not show the password", err)
	}
}

func testSilentLink(t *testing.T, node servers.Node) {
	q := create(t, node.Endpoint(), adapters.Settings{})
	q.at.URL = new(*q.at.URL)
	q.at.URL.RawQuery = "heartbeat=2"
	c := q.consumer(adapters.MainQueue)
	must(t, node.(servers.Process).Pause(q.ctx))
	_, err := c.Receive(q.ctx, 1, patience/2)
	must(t, node.(servers.Process).Resume(q.ctx))
	if err == nil {
		t.Error("a frozen broker looks like an empty queue")
	}
}

func testRestart(t *testing.T, node servers.Node) {
	durable := create(t, node.Endpoint(), adapters.Settings{})
	transient := createNamed(t, node.Endpoint(), "transient", adapters.Settings{adapters.Type: "classic", adapters.Transient: true})
	durable.fill(3, 1)
	transient.fill(3, 1)
	// Not Kill: a quorum queue that is killed within a second of its declaration
	// may never come back, because RabbitMQ has yet to save its name.
	must(t, node.(servers.Process).Shutdown(t.Context()))
	must(t, node.(servers.Process).Start(t.Context()))
	// These are the Admins from before.
	durable.awaitBacklog(3)
	transient.awaitBacklog(0)
}
