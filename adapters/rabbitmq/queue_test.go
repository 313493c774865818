//go:build integration

package rabbitmq_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
)

const patience = time.Minute

// queue is a test's own queue, which is deleted when the test ends.
type queue struct {
	adapters.Queue
	t     *testing.T
	ctx   context.Context
	at    adapters.Endpoint
	admin adapters.Admin
}

func create(t *testing.T, at adapters.Endpoint, settings adapters.Settings) *queue {
	t.Helper()
	return createNamed(t, at, "", settings)
}

func createNamed(t *testing.T, at adapters.Endpoint, prefix string, settings adapters.Settings) *queue {
	t.Helper()
	resolved, err := rabbitmq.Adapter{}.Resolve(prefix+t.Name(), settings)
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	t.Cleanup(cancel)
	admin, err := resolved.Admin(ctx, at)
	must(t, err)
	must(t, admin.Create(ctx))
	t.Cleanup(func() {
		defer admin.Close()
		must(t, admin.Delete(ctx))
	})
	return &queue{resolved, t, ctx, at, admin}
}

func (q *queue) producer() adapters.Producer {
	q.t.Helper()
	p, err := q.Producer(q.ctx, q.at)
	must(q.t, err)
	q.t.Cleanup(func() { _ = p.Close() })
	return p
}

func (q *queue) consumer(from adapters.Source) adapters.Consumer {
	q.t.Helper()
	c, err := q.Consumer(q.ctx, q.at, from)
	must(q.t, err)
	q.t.Cleanup(func() { _ = c.Close() })
	return c
}

// fill sends n messages as fast as it can, and closes its producer at once.
func (q *queue) fill(n, size int) {
	q.t.Helper()
	p := q.producer()
	for batch := range slices.Chunk(messages(n, size), min(q.MaxBatch, q.MaxBatchBytes/size)) {
		must(q.t, p.Send(q.ctx, batch)...)
	}
	must(q.t, adapters.Finish(q.ctx, p), p.Close())
}

func (q *queue) receive(c adapters.Consumer) []adapters.Delivery {
	q.t.Helper()
	deliveries, err := c.Receive(q.ctx, q.MaxBatch, patience)
	if err != nil || len(deliveries) == 0 {
		q.t.Fatalf("Receive = %d deliveries, %v", len(deliveries), err)
	}
	return deliveries
}

// awaitBacklog waits until the queue holds n messages and has no consumer.
func (q *queue) awaitBacklog(n int) {
	q.t.Helper()
	q.await(adapters.Backlog{Messages: n})
}

func (q *queue) await(want adapters.Backlog) {
	q.t.Helper()
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(50 * time.Millisecond) {
		backlog, err := q.admin.Backlog(q.ctx)
		if err == nil && backlog == want {
			return
		}
		if time.Now().After(deadline) {
			q.t.Fatalf("Backlog = %+v, %v; want %+v", backlog, err, want)
		}
	}
}

func messages(n, size int) []adapters.Message {
	return slices.Repeat([]adapters.Message{{Body: bytes.Repeat([]byte("x"), size)}}, n)
}

func must(t *testing.T, results ...error) {
	t.Helper()
	if err := errors.Join(results...); err != nil {
		t.Fatal(err)
	}
}
