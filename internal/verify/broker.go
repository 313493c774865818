package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/abandoned"
	"github.com/oncecheck/oncecheck/internal/rig"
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

// ownConnections is the most that we hold open to the broker in a case: a producer,
// a peek, and the peek before it, which may not have closed yet. Watching an output
// queue takes outputConnections more. The consumer needs spareConnections beyond
// one for each instance: for a rival instance, and for one that is left half open.
const ownConnections, outputConnections, spareConnections = 3, 2, 2

// brokerState is how the cases get their queues.
type brokerState struct {
	// limitIsOurs says that the file gives no limit on deliveries.
	limitIsOurs bool
	// standing is set where the cases take turns on one set of queues.
	standing *rig.Standing
}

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
			r.limitIsOurs = byDefault(&r.Queue, adapters.MaxDeliveries, manyDeliveries)
		}
	}
	var err error
	r.queues, err = r.resolveQueues("q")
	return err
}

// chooseServer takes the simulator unless the user asks for another server, so that
// the verdict does not depend on what happens to be installed.
func (r *Run) chooseServer(ctx context.Context) (err error) {
	if replicas := r.Server.Replicas; replicas != nil {
		// Two idle instances race for a message only if a claim is slow.
		replicas.Lag, r.Instances = cmp.Or(replicas.Lag, time.Second), max(r.Instances, 2)
	}
	spec := servers.Spec{
		Service: r.Broker, Runtime: cmp.Or(r.Runtime, servers.Auto), Endpoint: r.Endpoint,
		Name: r.Server.Name, Image: r.Server.Image, Bugs: r.Server.Bugs, Replicas: r.Server.Replicas, Seed: *r.Seed,
	}
	// An expiry is a setting too, over which a consumer's own declaration would be refused.
	if _, declared := r.service.Broker.Adapter.(adapters.Declared); !declared {
		spec.Expiry = r.Sweep.Late + abandoned.Expiry
	}
	simulated := slices.ContainsFunc(r.service.Offers, func(o servers.Offer) bool { return o.Runtime == servers.Builtin })
	if simulated && spec.Runtime == servers.Auto && cmp.Or(spec.Endpoint, spec.Name, spec.Image) == "" {
		spec.Runtime = servers.Builtin
	}
	if r.Host, err = catalog.Choose(ctx, spec); err != nil {
		return err
	}
	if r.Host.Encrypted() {
		return &scenario.Error{Key: "--endpoint", Problem: "the consumer's steps can be read only on a plain connection, and this one has TLS"}
	}
	r.Notes = append(r.Notes, r.Host.Notes...)
	return r.fitLimits()
}

// fitLimits brings our defaults within the server's limits, and refuses what the
// user has set beyond them.
func (r *Run) fitLimits() (err error) {
	limits := r.Host.Limits()
	if r.leaseIsOurs && limits.MinLease > shortLease {
		r.Queue.Settings = r.Queue.Settings.With(adapters.Settings{adapters.Lease: limits.MinLease})
	}
	if r.limitIsOurs && limits.MaxDeliveries > 0 {
		r.Queue.Settings = r.Queue.Settings.With(adapters.Settings{adapters.MaxDeliveries: min(limits.MaxDeliveries, manyDeliveries)})
	}
	if r.queues, err = r.resolveQueues("q"); err != nil {
		return err
	}
	for i, queue := range r.queues {
		if refusal, ok := errors.AsType[*servers.SpecError](r.Host.CheckQueue(queue)); ok {
			return r.errorf(strings.Replace(refusal.Key, "queue", []string{"queue", "output"}[i], 1), "%s", refusal.Problem)
		}
	}
	r.Host.Spec.Queue = r.queues[0] // The search for what earlier runs have left goes by it.
	room := limits.Connections - ownConnections - spareConnections
	if r.hasOutput() {
		room -= outputConnections
	}
	if limits.Connections > 0 && r.Instances > room {
		return r.errorf("instances", "%s allows %d connections, which with the test's own leaves room for %d instances, not %d",
			limits.Of, limits.Connections, room, r.Instances)
	}
	return nil
}

// namesQueues says whether every case's queues have the same names.
func (r *Run) namesQueues() bool {
	return r.Queue.Name != "" || r.Output.Name != "" || slices.ContainsFunc(r.queues, func(q adapters.Queue) bool { return q.FixedName })
}

// sharesQueues says whether new queues for each case could be too dear.
func (r *Run) sharesQueues() bool {
	return r.Host.Provisioned() || r.namesQueues() && r.Host.MayRefuseDeletedNames()
}

// sharedBroker returns the server to start for all cases, if there is one.
func (r *Run) sharedBroker() *rig.Server {
	r.broker = rig.Server{Plan: r.Host, Logs: string(r.folder)}
	if r.sharesQueues() {
		r.standing = rig.NewStanding(r.broker)
		r.secrets.AddWritten(r.Endpoint)
	}
	if r.sharesQueues() || r.Host.Runtime == servers.Builtin {
		return nil
	}
	return &r.broker
}

// closeBroker ends what [Run.sharedBroker] has begun.
func (r *Run) closeBroker() {
	if r.standing != nil {
		r.note(r.standing.Close()...)
	}
}

// buildRig returns a rig with empty queues, as [Run.resolveQueues] gives them. It
// may have to wait for a server to start. Close the rig, if there is one, even after an error.
func (r *Run) buildRig(ctx context.Context) (on *rig.Rig, queues []adapters.Queue, err error) {
	name := "oncecheck-" + r.id
	if r.standing == nil {
		name += fmt.Sprint("-", r.lastTrial.Add(1))
	}
	if queues, err = r.resolveQueues(name); err != nil {
		return nil, nil, err
	}
	if r.standing == nil {
		on, err = rig.Build(ctx, rig.Topology{Seed: *r.Seed, Broker: &r.broker, Queues: queues})
	} else {
		on, err = r.standing.Build(ctx, *r.Seed, queues)
	}
	if errors.Is(err, adapters.ErrQueueExists) {
		err = r.errorf("queue.name", "a test uses only queues that it makes itself, since it doubles and drains messages: %v", errors.Unwrap(err))
	}
	return on, queues, err
}

// chooseParallel runs the cases side by side, unless they share something.
func (r *Run) chooseParallel() {
	// Cases mostly wait for leases to end.
	const perProcessor, most = 8, 32
	r.parallel = cmp.Or(r.Sweep.Parallel, max(min(perProcessor*runtime.GOMAXPROCS(0), most)/r.Instances, 1))
	var shared string
	switch {
	case r.Database.Existing:
		shared = "your database"
	case r.sharesStores():
		shared = "the address of a store"
	case r.Host.Limits().Connections > 0:
		shared = fmt.Sprintf("the %d connections that %s allows", r.Host.Limits().Connections, r.Host.Limits().Of)
	case r.Host.Provisioned():
		shared = "the queues that the server starts with"
	case r.namesQueues() && r.Host.Runtime != servers.Builtin:
		shared = "the names of their queues"
	case r.Sweep.Parallel == 0 && slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Total && e.Command != "" }):
		shared = "the total that a command prints (set sweep.parallel if each has its own)"
	default:
		return
	}
	r.parallel = 1
	r.note("The cases run one after another, since they share " + shared + ".")
}
