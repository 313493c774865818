// Package rig builds what a test runs on, and takes it down again: servers, queues,
// databases, the proxies to them, the recorder and the final drain. Its drivers
// decide what happens on it: the runner by a timed schedule, and verify by a
// consumer's steps.
package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/abandoned"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/nemesis"
)

// CallTimeout bounds each of our own calls to a server, which no fault touches.
const CallTimeout = time.Minute

// Topology says what a rig consists of.
type Topology struct {
	// Seed drives the network's jitter.
	Seed uint64
	// Broker, if set, holds the Queues.
	Broker *Server
	Queues []adapters.Queue
	Stores []Server
}

// Server is one that the rig starts, or one that it borrows.
type Server struct {
	// Plan is started with its logs in the folder Logs.
	Plan servers.Choice
	Logs string
	// Shared, if set, is running already. The rig leaves it as it found it.
	Shared servers.Server
}

// Rig is a topology that has been built. One goroutine builds and closes it.
type Rig struct {
	// Network holds the proxies, and the holds on their traffic.
	*nemesis.Network
	Broker servers.Server
	Stores []servers.Server

	cleanups []cleanup
	notes    []string
}

type cleanup struct {
	what string
	do   func(context.Context) error
}

// Build starts the servers side by side and makes the queues. Close the rig even
// after an error.
func Build(ctx context.Context, t Topology) (*Rig, error) {
	r := &Rig{Network: nemesis.NewNetwork(t.Seed)}
	// The proxies go last, since the nodes of a cluster need them until they stop.
	r.OnClose("close the proxies", func(context.Context) error { r.Network.Close(); return nil })
	wanted := t.Stores
	if t.Broker != nil {
		wanted = append(slices.Clip(wanted), *t.Broker)
	}
	running, err := r.start(ctx, wanted)
	if r.Stores = running[:len(t.Stores)]; err != nil || t.Broker == nil {
		return r, err
	}
	r.Broker = running[len(t.Stores)]
	if t.Broker.Shared == nil {
		if note := abandoned.Report(ctx, t.Broker.Plan.Spec.Queue, r.Home()); note != "" {
			r.notes = append(r.notes, note)
		}
	}
	for _, queue := range t.Queues {
		if err := r.create(ctx, queue, t.Broker.Shared != nil || r.Home().External); err != nil {
			return r, fmt.Errorf("create the queue %s: %w", queue.Name, err)
		}
	}
	if err := r.awaitWhole(ctx); err != nil {
		return r, fmt.Errorf("wait for the cluster to share the queue: %w", err)
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context, wanted []Server) ([]servers.Server, error) {
	running := make([]servers.Server, len(wanted))
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range wanted {
		if running[i] = s.Shared; s.Shared != nil {
			continue
		}
		s.Plan.Route = r.RouteNodes
		group.Go(func() (err error) {
			running[i], err = s.Plan.Start(ctx, s.Logs)
			return err
		})
	}
	err := group.Wait()
	for i, server := range running {
		if server != nil && wanted[i].Shared == nil {
			r.OnClose("stop "+server.Info().Name, func(context.Context) error { return server.Stop() })
		}
	}
	return running, err
}

// create makes a queue, which is removed again if its server outlives the rig.
func (r *Rig) create(ctx context.Context, queue adapters.Queue, outlives bool) error {
	claim := abandoned.NewClaim(ctx, queue, r.Home())
	err := createWhenFree(ctx, queue, r.Home())
	if errors.Is(err, adapters.ErrQueueExists) {
		_ = claim.End(nil)
		if note := abandoned.Report(ctx, queue, r.Home()); note != "" {
			return fmt.Errorf("%w. %s", err, note)
		}
		return err
	}
	// A creation that failed may have got part of the way.
	if outlives {
		r.OnClose("remove the queue "+queue.Name, func(ctx context.Context) error {
			return claim.End(administer(ctx, queue, r.Home(), adapters.Admin.Delete))
		})
	}
	if err == nil {
		claim.Created(ctx)
	}
	return err
}

// createWhenFree waits out the minute for which SQS refuses a deleted name.
func createWhenFree(ctx context.Context, queue adapters.Queue, at adapters.Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+CallTimeout)
	defer cancel()
	admin, err := queue.Admin(ctx, at)
	if err != nil {
		return err
	}
	defer admin.Close()
	for {
		if err := admin.Create(ctx); !errors.Is(err, adapters.ErrDeletedRecently) || wait.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

func administer(ctx context.Context, queue adapters.Queue, at adapters.Endpoint, do func(adapters.Admin, context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	admin, err := queue.Admin(ctx, at)
	if err != nil {
		return err
	}
	defer admin.Close()
	return do(admin, ctx)
}

// awaitWhole returns once the nodes of a cluster have found one another.
func (r *Rig) awaitWhole(ctx context.Context) error {
	if cluster, ok := r.Broker.(servers.Cluster); ok {
		return cluster.AwaitWhole(ctx)
	}
	return nil
}

// Home is the broker's first node, with no proxy in the way.
func (r *Rig) Home() adapters.Endpoint { return r.Broker.Nodes()[0].Endpoint() }

// NewFolder makes a private folder that lasts as long as the rig.
func (r *Rig) NewFolder() (string, error) {
	dir, err := process.NewFolder()
	if err == nil {
		r.OnClose("remove "+dir, func(context.Context) error { return process.RemoveFolder(dir) })
	}
	return dir, err
}

// OnClose adds a step to the clean-up, which runs the steps last to first. what
// completes the sentence "Could not …".
func (r *Rig) OnClose(what string, do func(context.Context) error) {
	r.cleanups = append(r.cleanups, cleanup{what, do})
}

// Close takes the rig down. It returns a sentence on each step that failed, and on
// what earlier runs have left; no verdict depends on those.
func (r *Rig) Close() (notes []string) {
	notes, r.notes = r.notes, nil
	for _, step := range slices.Backward(r.cleanups) {
		ctx, cancel := context.WithTimeout(context.Background(), CallTimeout)
		if err := step.do(ctx); err != nil {
			notes = append(notes, fmt.Sprintf("Could not %s: %v.", step.what, err))
		}
		cancel()
	}
	r.cleanups = nil
	return notes
}
