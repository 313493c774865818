package verify

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

const (
	// shortLease keeps the wait for a redelivery short.
	shortLease = 2 * time.Second
	// outputLease outlasts any wait of ours between a delivery and its ack.
	outputLease = 5 * time.Minute
	// manyDeliveries keeps the sweep's own faults from dead-lettering a message.
	manyDeliveries = 100
)

// settleQueues fills in the defaults that suit a test of a foreign consumer.
func (r *Run) settleQueues(context.Context) error {
	r.service = catalog.Named(r.Broker)
	plain, _ := r.service.Broker.Resolve("q", nil) // Every broker has defaults.
	byDefault := func(q *Queue, key string, value any) (used bool) {
		if used = !q.Settings.Settings().Has(key); used {
			q.Settings = q.Settings.With(adapters.Settings{key: value})
		}
		return used
	}
	if plain.Lease > 0 {
		r.leaseIsOurs = byDefault(&r.Queue, adapters.Lease, shortLease)
		if r.hasOutput() {
			byDefault(&r.Output, adapters.Lease, outputLease)
		}
		if plain.Contract.DeadLetters || r.Queue.Settings.Settings().Has(adapters.DeadLetters) {
			byDefault(&r.Queue, adapters.MaxDeliveries, manyDeliveries)
		}
	}
	var err error
	r.queues, err = r.resolveQueues("q")
	return err
}

func (r *Run) chooseServer(ctx context.Context) (err error) {
	if replicas := r.Server.Replicas; replicas != nil {
		// Two idle instances race for a message only if a claim is slow.
		replicas.Lag, r.Instances = cmp.Or(replicas.Lag, time.Second), max(r.Instances, 2)
	}
	spec := servers.Spec{
		Service: r.Broker, Runtime: cmp.Or(r.Runtime, servers.Auto), Endpoint: r.Endpoint,
		Name: r.Server.Name, Image: r.Server.Image, Bugs: r.Server.Bugs, Replicas: r.Server.Replicas, Seed: *r.Seed,
	}
	// A server that is configured from this queue is of no use, whatever it holds.
	spec.Queue, _ = r.service.Broker.Resolve("oncecheck-"+r.id, adapters.Settings{adapters.Type: r.Queue.Settings.Settings()[adapters.Type]})
	if r.Host, err = catalog.Choose(ctx, spec); err == nil && r.Host.OneQueue() {
		if spec.Runtime != servers.Auto {
			return &scenario.Error{Key: "--runtime", Problem: r.Host.Name + " gets its one queue when it starts, but each case needs its own: use builtin, or --endpoint"}
		}
		spec.Runtime = servers.Builtin
		r.Host, err = catalog.Choose(ctx, spec)
	}
	if err != nil {
		return err
	}
	if r.Host.Encrypted() {
		return &scenario.Error{Key: "--endpoint", Problem: "the consumer's steps can be read only on a plain connection, and this one has TLS"}
	}
	r.Notes = append(r.Notes, r.Host.Notes...)
	return nil
}

// chooseParallel runs the cases side by side, unless they share something.
func (r *Run) chooseParallel() {
	// Cases mostly wait for leases to end.
	const perProcessor, most = 8, 32
	r.parallel = cmp.Or(r.Sweep.Parallel, max(min(perProcessor*runtime.GOMAXPROCS(0), most)/r.Instances, 1))
	named := r.Queue.Name != "" || r.Output.Name != "" || slices.ContainsFunc(r.queues, func(q adapters.Queue) bool { return q.FixedName })
	var shared string
	switch {
	case r.Database.Existing:
		shared = "your database"
	case named && r.Host.Runtime != servers.Builtin:
		shared = "the names of their queues"
	case r.Sweep.Parallel == 0 && slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Total && e.Command != "" }):
		shared = "the total that a command prints (set sweep.parallel if each has its own)"
	default:
		return
	}
	r.parallel = 1
	r.note("The cases run one after another, since they share " + shared + ".")
}
