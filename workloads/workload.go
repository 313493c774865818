// Package workloads sends uniquely tagged messages through a broker, consumes
// them and drains what is left. It is the only code that records what clients do.
package workloads

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// Recorder takes the events of a run and keeps its clock.
type Recorder interface {
	Record(events ...history.Event) time.Duration
	At(t time.Time) time.Duration
}

// Workload is the traffic of one run. Set its exported fields, then call Start
// and Stop. A drain takes what is left through [Workload.Reader].
type Workload struct {
	// Run is the id that every body carries.
	Run       string
	Seed      uint64
	Producers Producers
	Consumers Consumers
	// Queue is sent to. The consumers read its destinations in turn.
	Queue    adapters.Queue
	Recorder Recorder
	// Handler, if set, gives messages effects, which [Workload.Observe] records.
	Handler Handler

	clients   map[string]*client
	producers []*producer
	running   sync.WaitGroup
	stopping  chan struct{}

	// hungUp says why a connection that had not failed could not be closed in good order.
	hungUp atomic.Pointer[error]

	// sentinels counts those that the readers have sent.
	sentinels int64

	lastDelivery            atomic.Int64
	sent, delivered, failed atomic.Int64
}

// Names returns the names of the producers.
func (p Producers) Names() []string { return numbered("p", p.Count) }

// Names returns the names of the consumers.
func (c Consumers) Names() []string { return numbered("c", c.Count) }

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i+1)
	}
	return names
}

// Start sets the clients going, each against its own endpoint, and returns when
// all have tried to connect. Ending ctx cuts their calls short.
func (w *Workload) Start(ctx context.Context, endpoints map[string]adapters.Endpoint) {
	w.clients, w.stopping = map[string]*client{}, make(chan struct{})
	var tried sync.WaitGroup
	start := func(c *client, job worker) {
		w.clients[c.name] = c
		tried.Add(1)
		w.running.Go(func() { c.live(ctx, job, sync.OnceFunc(tried.Done)) })
	}
	destinations := w.Queue.Destinations()
	for i, name := range w.Consumers.Names() {
		c := &consumer{client: w.newClient(name, destinations[i%len(destinations)], endpoints[name], w.Consumers.Timeout)}
		start(c.client, c)
	}
	for i, name := range w.Producers.Names() {
		p := newProducer(w.newClient(name, w.Queue, endpoints[name], w.Producers.Timeout), i)
		w.producers = append(w.producers, p)
		start(p.client, p)
	}
	tried.Wait()
}

// Stop lets every client finish the work in hand and waits until all have
// closed their connections.
func (w *Workload) Stop() {
	close(w.stopping)
	w.running.Wait()
}

// PrepareDrain comes between Stop and a drain. It settles the transactions in
// doubt, which hide their messages, and says why a drain could prove nothing.
func (w *Workload) PrepareDrain(ctx context.Context, patience time.Duration) error {
	if cause := w.hungUp.Load(); cause != nil {
		return *cause
	}
	if w.Handler == nil {
		return nil
	}
	for _, name := range w.Consumers.Names() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		err := w.Handler.Recover(ctx, name)
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// Progress is a running count of operations.
type Progress struct {
	// Sent counts acknowledged sends, Delivered all deliveries, and Errors the
	// operations that did not succeed.
	Sent, Delivered, Errors int64
}

// Progress may be called at any time, from any goroutine.
func (w *Workload) Progress() Progress {
	return Progress{Sent: w.sent.Load(), Delivered: w.delivered.Load(), Errors: w.failed.Load()}
}

// Crash makes a client drop its connection and the work in hand, and keeps it
// down until restart is called, which reports whether it had been running.
func (w *Workload) Crash(client string) (restart func() bool) {
	return w.clients[client].gate.crash()
}

// Stall freezes a client at its next step until resume is called, which reports
// whether it got that far.
func (w *Workload) Stall(client string) (resume func() bool) {
	return w.clients[client].gate.stall()
}
