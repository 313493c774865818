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

func TestStandingQueuesAreEmptiedBetweenTurns(t *testing.T) {
	ctx, mock := t.Context(), servicestest.MockSQS(t, simulator.Options{})
	queue, err := catalog.Named("sqs").Broker.Resolve("orders", adapters.Settings{adapters.Lease: time.Second, adapters.DeadLetters: true, adapters.MaxDeliveries: 1})
	must(t, err)
	plan, err := catalog.Choose(ctx, servers.Spec{Service: "sqs", Endpoint: mock.Endpoint})
	must(t, err)
	standing := rig.NewStanding(rig.Server{Plan: plan, Logs: t.TempDir()})
	// The mock would keep a second creation waiting for a minute.
	began := time.Now()
	for range 2 {
		on, err := standing.Build(ctx, 1, []adapters.Queue{queue})
		must(t, err)
		admin, err := queue.Admin(ctx, on.Home())
		must(t, err)
		if left, err := admin.Backlog(ctx); err != nil || left != (adapters.Backlog{}) {
			t.Fatalf("the turn begins with %+v, %v", left, err)
		}

		// The turn breaks off with one message ready, and one leased that is then dead-lettered.
		producer, err := queue.Producer(ctx, on.Home())
		must(t, err)
		must(t, errors.Join(producer.Send(ctx, []adapters.Message{{Body: []byte("a")}, {Body: []byte("b")}})...))
		consumer, err := queue.Consumer(ctx, on.Home(), adapters.MainQueue)
		must(t, err)
		_, err = consumer.Receive(ctx, 1, time.Second)
		must(t, errors.Join(err, consumer.Close(), producer.Close(), admin.Close()))
		on.Close()
	}
	if notes := standing.Close(); len(notes) > 0 || len(mock.QueueNames()) > 0 || time.Since(began) > time.Minute {
		t.Errorf("after %v it says %q, and leaves %q", time.Since(began), notes, mock.QueueNames())
	}
}
