//go:build integration && unix

package bench_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/nemesis"
)

const (
	// sendFor is how long a baseline sends. It then consumes what is left.
	sendFor = 2 * time.Second
	// patience bounds all of it.
	patience = 2 * time.Minute
)

// baseline is a way to use a broker without the harness.
type baseline struct {
	name    string
	clients func(runner.Plan) (senders, receivers []client)
}

// client connects by the variables that a user's consumer would get, calls
// [race.begin], and works until it has no more to send or ctx ends.
type client func(ctx context.Context, r *race, env map[string]string) error

// pipelined has the scenario's own numbers of clients.
func pipelined(producer, consumer client) func(runner.Plan) (senders, receivers []client) {
	return func(plan runner.Plan) (senders, receivers []client) {
		return slices.Repeat([]client{producer}, plan.Producers.Count), slices.Repeat([]client{consumer}, plan.Consumers.Count)
	}
}

// race is what the clients of a baseline share.
type race struct {
	runner.Plan
	body []byte

	connected   sync.WaitGroup
	began       func() time.Time
	sent, acked atomic.Int64
}

// begin waits until every client is connected.
func (r *race) begin() {
	r.connected.Done()
	r.began()
}

func (r *race) sending() bool { return time.Since(r.began()) < sendFor }

func (l lab) runBaseline(ctx context.Context, base baseline) measurement {
	plan, err := runner.Prepare(ctx, l.scenario, l.where)
	must(l.b, err)
	home := l.server.Nodes()[0].Endpoint()
	admin, err := plan.Settings.Admin(ctx, home)
	must(l.b, err)
	defer admin.Close()
	must(l.b, admin.Create(ctx))
	defer func() { must(l.b, admin.Delete(ctx)) }()

	network := nemesis.NewNetwork(0)
	defer network.Close()
	senders, receivers := base.clients(plan)
	r := &race{Plan: plan, body: bytes.Repeat([]byte("x"), plan.Producers.Size)}
	r.connected.Add(len(senders) + len(receivers))
	working, stop := context.WithTimeout(ctx, patience)
	defer stop()
	group, working := errgroup.WithContext(working)
	var cpuBefore time.Duration
	r.began = sync.OnceValue(func() time.Time {
		select {
		case <-done(&r.connected):
		case <-working.Done():
		}
		cpuBefore = cpuTime()
		return time.Now()
	})

	var sending sync.WaitGroup
	for i, work := range slices.Concat(senders, receivers) {
		proxy, err := network.Route(fmt.Sprint(i), home.Dial, nil)
		must(l.b, err)
		way, err := plan.Settings.Connector.(adapters.Introducer).Introduce(ctx, home.Through(proxy))
		must(l.b, err)
		if i < len(senders) {
			sending.Add(1)
		}
		group.Go(func() error {
			if i < len(senders) {
				defer sending.Done()
			}
			return work(working, r, way.Env)
		})
	}
	for sending.Wait(); r.acked.Load() < r.sent.Load() && working.Err() == nil; {
		time.Sleep(time.Millisecond)
	}
	took := time.Since(r.began())
	m := measurement{r.sent.Load(), took, cpuTime() - cpuBefore}
	must(l.b, context.Cause(working))
	stop()
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		must(l.b, err)
	}
	return m
}

func done(group *sync.WaitGroup) <-chan struct{} {
	ch := make(chan struct{})
	go func() {
		group.Wait()
		close(ch)
	}()
	return ch
}
