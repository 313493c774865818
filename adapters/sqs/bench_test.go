package sqs_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// BenchmarkSimulator sends, receives and deletes 64-byte messages in batches of
// ten. One operation is one batch, and the simulator shares the process.
func BenchmarkSimulator(b *testing.B) {
	const clients = 8
	at := start(b, servers.Builtin, "")
	q, err := sqs.Adapter{}.Resolve("bench", adapters.Settings{adapters.Lease: time.Minute})
	if err != nil {
		b.Fatal(err)
	}
	admin, err := q.Admin(b.Context(), at)
	if err != nil {
		b.Fatal(err)
	}
	defer admin.Close()
	if err := admin.Create(b.Context()); err != nil {
		b.Fatal(err)
	}

	var left atomic.Int64
	left.Store(int64(b.N))
	group, ctx := errgroup.WithContext(b.Context())
	b.ResetTimer()
	for range clients {
		group.Go(func() error { return cycle(ctx, at, q, &left) })
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N*q.MaxBatch)/b.Elapsed().Seconds(), "messages/s")
	if backlog, err := admin.Backlog(b.Context()); err != nil || backlog.Messages != 0 {
		b.Fatalf("Backlog = %+v, %v; want it empty", backlog, err)
	}
}

// cycle takes batches through the queue until none is left to do.
func cycle(ctx context.Context, at adapters.Endpoint, q adapters.Queue, left *atomic.Int64) error {
	p, err := q.Producer(ctx, at)
	if err != nil {
		return err
	}
	defer p.Close()
	c, err := q.Consumer(ctx, at, adapters.MainQueue)
	if err != nil {
		return err
	}
	defer c.Close()

	batch := slices.Repeat([]adapters.Message{{Body: bytes.Repeat([]byte("x"), 64)}}, q.MaxBatch)
	for left.Add(-1) >= 0 {
		if err := errors.Join(p.Send(ctx, batch)...); err != nil {
			return err
		}
		for owed := len(batch); owed > 0; {
			deliveries, err := c.Receive(ctx, owed, time.Second)
			if err := errors.Join(append(c.Ack(ctx, deliveries), err)...); err != nil {
				return err
			}
			owed -= len(deliveries)
		}
	}
	return nil
}
