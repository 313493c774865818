package rig_test

import (
	"errors"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ordersQueue(t *testing.T, lease time.Duration) adapters.Queue {
	t.Helper()
	queue, err := catalog.Named("sqs").Broker.Resolve("orders", adapters.Settings{adapters.Lease: lease, adapters.DeadLetters: true, adapters.MaxDeliveries: 1})
	must(t, err)
	return queue
}

// takeTwoTurns expects each turn on an external SQS to begin with empty queues. It
// sends two messages in each, and leaves them to breakOff.
func takeTwoTurns(t *testing.T, breakOff func(adapters.Queue, adapters.Endpoint)) {
	t.Helper()
	ctx, mock, queue := t.Context(), servicestest.MockSQS(t, simulator.Options{}), ordersQueue(t, time.Second)
	plan, err := catalog.Choose(ctx, servers.Spec{Service: "sqs", Endpoint: mock.Endpoint})
	must(t, err)
	standing := rig.NewStanding(rig.Server{Plan: plan, Logs: t.TempDir()})
	for range 2 {
		on, err := standing.Build(ctx, 1, []adapters.Queue{queue})
		must(t, err)
		admin, err := queue.Admin(ctx, on.Home())
		must(t, err)
		if left, err := admin.Backlog(ctx); err != nil || left != (adapters.Backlog{}) {
			t.Fatalf("the turn begins with %+v, %v", left, err)
		}
		producer, err := queue.Producer(ctx, on.Home())
		must(t, err)
		must(t, errors.Join(producer.Send(ctx, []adapters.Message{{Body: []byte("a")}, {Body: []byte("b")}})...))
		must(t, errors.Join(producer.Close(), admin.Close()))
		breakOff(queue, on.Home())
		on.Close()
	}
	if notes := standing.Close(); len(notes) > 0 || len(mock.QueueNames()) > 0 {
		t.Errorf("it says %q, and leaves %q", notes, mock.QueueNames())
	}
}

func TestStandingQueuesAreEmptiedBetweenTurns(t *testing.T) {
	began := time.Now()
	// One message stays ready, and one is leased and then dead-lettered.
	takeTwoTurns(t, func(queue adapters.Queue, at adapters.Endpoint) {
		consumer, err := queue.Consumer(t.Context(), at, adapters.MainQueue)
		must(t, err)
		_, err = consumer.Receive(t.Context(), 1, time.Second)
		must(t, errors.Join(err, consumer.Close()))
	})
	if time.Since(began) > time.Minute {
		t.Error("it waited for a deleted name, so the queues were replaced")
	}
}
