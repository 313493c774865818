package wire_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	client   = "c1"
	patience = 30 * time.Second
)

// broker is a running server and the way to talk to it.
type broker struct {
	adapter  adapters.Adapter
	direct   adapters.Endpoint
	protocol wire.Protocol
	settings adapters.Settings
	queues   atomic.Int32
}

func startBroker(t *testing.T, name string, runtime servers.Runtime, protocol wire.Protocol, settings adapters.Settings) *broker {
	t.Helper()
	adapter := catalog.Named(name).Broker
	server := servicestest.Start(t, servers.Spec{Service: name, Runtime: runtime})
	return &broker{adapter: adapter, direct: server.Nodes()[0].Endpoint(), protocol: protocol, settings: settings}
}

// rig is a fresh queue, and a proxy to it that reads the wire.
type rig struct {
	*broker
	t       *testing.T
	ctx     context.Context
	queue   adapters.Queue
	admin   adapters.Admin
	network *nemesis.Network
	proxied adapters.Endpoint
	hits    int
}

func (b *broker) newRig(t *testing.T) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	r := &rig{broker: b, t: t, ctx: ctx, network: nemesis.NewNetwork(1)}
	t.Cleanup(func() { r.network.Close() })
	var err error
	r.queue, err = b.adapter.Resolve(fmt.Sprintf("wire-%d", b.queues.Add(1)), b.settings)
	r.must(err)
	r.admin, err = r.queue.Admin(ctx, b.direct)
	r.must(err)
	t.Cleanup(func() { r.admin.Close() })
	r.must(r.admin.Create(ctx))
	proxy, err := r.network.Route(client, b.direct.Dial, b.protocol.NewSession)
	r.must(err)
	r.proxied = b.direct.Through(proxy)
	return r
}

func (r *rig) must(errs ...error) {
	r.t.Helper()
	for _, err := range errs {
		if err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) producer(at adapters.Endpoint) adapters.Producer {
	r.t.Helper()
	p, err := r.queue.Producer(r.ctx, at)
	r.must(err)
	r.t.Cleanup(func() { p.Close() })
	return p
}

func (r *rig) consumer(at adapters.Endpoint) adapters.Consumer {
	r.t.Helper()
	c, err := r.queue.Consumer(r.ctx, at, adapters.MainQueue)
	r.must(err)
	r.t.Cleanup(func() { c.Close() })
	return c
}

func (r *rig) send(p adapters.Producer, bodies ...string) []error {
	batch := make([]adapters.Message, len(bodies))
	for i, body := range bodies {
		batch[i] = adapters.Message{ID: body[:min(len(body), 16)], Body: []byte(body)}
	}
	return p.Send(r.ctx, batch)
}

// receive reads until it has n deliveries or an error.
func (r *rig) receive(c adapters.Consumer, n int) (got []adapters.Delivery, err error) {
	for len(got) < n && err == nil {
		var more []adapters.Delivery
		more, err = c.Receive(r.ctx, min(n-len(got), r.queue.MaxBatch), time.Second)
		got = append(got, more...)
	}
	return got, err
}

// awaitBacklog waits until the broker's own count is as wanted.
func (r *rig) awaitBacklog(want adapters.Backlog) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got, err := r.admin.Backlog(r.ctx)
		r.must(err)
		if got.Lag = 0; got == want {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("the broker holds %+v, want %+v", got, want)
		}
	}
}

// wantStored checks that the queue holds these bodies and no others.
func (r *rig) wantStored(want []string) {
	r.t.Helper()
	r.awaitBacklog(adapters.Backlog{Messages: len(want)})
	c := r.consumer(r.direct)
	var got []string
	for len(got) < len(want) {
		deliveries, err := r.receive(c, min(len(want)-len(got), 10))
		r.must(err)
		r.must(c.Ack(r.ctx, deliveries)...)
		for _, d := range deliveries {
			got = append(got, string(d.Body))
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.t.Errorf("the queue held %q, want %q", got, want)
	}
}

// Record implements [nemesis.Recorder].
func (r *rig) Record(events ...history.Event) time.Duration {
	for _, e := range events {
		r.hits += min(e.Fault.Hits, 1)
	}
	return 0
}

// under runs an operation with a fault aimed at it, and checks that it hit.
func (r *rig) under(fault nemesis.Fault, operation func()) {
	r.t.Helper()
	fault.At, fault.Target = new(time.Duration), []string{client}
	done := make(chan error, 1)
	r.hits = 0
	go func() {
		done <- (&nemesis.Nemesis{Recorder: r, Network: r.network}).Run(r.ctx, nemesis.Schedule{fault}, 0)
	}()
	for ; !r.network.Waiting(); time.Sleep(time.Millisecond) {
		r.must(r.ctx.Err())
	}
	operation()
	r.must(<-done)
	if r.hits != 1 {
		r.t.Fatalf("the %s fault at %s did not hit", fault.Kind, fault.On)
	}
}

// Results that a [trial] can expect, besides a part of an error's text.
const (
	success  = ""
	anyError = "*"
)

func (r *rig) wantResults(got []error, want []string) {
	r.t.Helper()
	for i, err := range got {
		if (err == nil) != (want[i] == success) || err != nil && want[i] != anyError && !strings.Contains(err.Error(), want[i]) {
			r.t.Errorf("result %d is %v, want %q", i, err, want[i])
		}
	}
}
