package verify

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// outputQueue observes the messages that a consumer publishes.
type outputQueue struct {
	at    adapters.Endpoint
	queue adapters.Queue
	stop  context.CancelFunc
	done  chan struct{}

	mu       sync.Mutex
	bodies   []sighting
	failure  error
	sentinel string
	flushed  chan struct{}
}

// watchQueue reads a queue until Close. Its lease must be long, since a second
// delivery to us would look like a second effect.
func watchQueue(ctx context.Context, at adapters.Endpoint, queue adapters.Queue) (*outputQueue, error) {
	consumer, err := queue.Consumer(ctx, at, adapters.MainQueue)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	o := &outputQueue{at: at, queue: queue, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		defer consumer.Close()
		err := o.watch(ctx, consumer)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.failure = fmt.Errorf("read the output queue: %w", err)
	}()
	return o, nil
}

func (o *outputQueue) watch(ctx context.Context, consumer adapters.Consumer) error {
	for {
		deliveries, err := consumer.Receive(ctx, min(o.queue.MaxBatch, 10), 5*time.Second)
		if err != nil {
			return err
		}
		if len(deliveries) == 0 {
			continue
		}
		o.keep(deliveries)
		for _, err := range consumer.Ack(ctx, deliveries) {
			if err != nil {
				return err
			}
		}
	}
}

func (o *outputQueue) keep(deliveries []adapters.Delivery) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, d := range deliveries {
		switch body := string(d.Body); {
		case d.Count > 1: // We have it already.
		case o.flushed != nil && body == o.sentinel:
			close(o.flushed)
			o.flushed = nil
		default:
			o.bodies = append(o.bodies, sighting{Text: body})
		}
	}
}

// Read implements [effectReader].
func (o *outputQueue) Read(context.Context) ([]sighting, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clip(o.bodies), o.failure
}

// Flush implements [flusher]. It waits for a sentinel to make the round trip,
// and then for the broker to report nothing left.
func (o *outputQueue) Flush(ctx context.Context) error {
	sentinel, flushed := rand.Text(), make(chan struct{})
	o.mu.Lock()
	o.sentinel, o.flushed = sentinel, flushed
	o.mu.Unlock()
	if err := sendSentinel(ctx, o.queue, o.at, sentinel); err != nil {
		return err
	}
	select {
	case <-flushed:
	case <-o.done:
		return o.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	admin, err := o.queue.Admin(ctx, o.at)
	if err != nil {
		return err
	}
	defer admin.Close()
	for {
		if backlog, err := adapters.Peek(ctx, admin); err != nil || backlog.Messages == 0 {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Close stops reading.
func (o *outputQueue) Close() {
	o.stop()
	<-o.done
}
