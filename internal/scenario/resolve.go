package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/workloads"
)

// Limits, set above what a test on one machine can use.
const (
	maxClients  = 1000
	maxRate     = 1_000_000
	maxGroups   = 100_000
	maxDuration = 7 * 24 * time.Hour
	// tagRoom is more than any tag needs, for bodies whose size is less.
	tagRoom = 128
)

// Resolved is a valid scenario with every choice made, and what follows from it.
type Resolved struct {
	Scenario
	// Service is the broker.
	Service services.Service
	// Settings describes the run's queue.
	Settings adapters.Queue
	Cast     nemesis.Cast
}

// Resolve checks the scenario, fills in what it leaves to the broker, and draws
// a seed if it has none. Its errors are of type [*Error].
func (s Scenario) Resolve(queueName string) (Resolved, error) {
	r := Resolved{Scenario: s}
	if r.Seed == nil {
		r.Seed = new(1 + rand.Uint64N(999_999))
	}
	if r.Guarantee == history.AtMostOnce {
		r.Producers.Retries = 0
	}
	for _, step := range []func() error{
		r.resolveServer, r.checkRanges, func() error { return r.resolveQueue(queueName) }, r.checkClients, r.resolveEffects, r.resolveFaults,
	} {
		if err := step(); err != nil {
			return Resolved{}, err
		}
	}
	return r, nil
}

// Errorf reports a mistake at one of the scenario's keys.
func (s Scenario) Errorf(key, format string, args ...any) error {
	return s.source.errorf(key, format, args...)
}

func (r *Resolved) resolveServer() (err error) {
	if r.Broker == "" {
		return r.Errorf("broker", "a scenario needs a broker: one of %s", strings.Join(catalog.Brokers(), ", "))
	}
	if r.Broker, err = Choose("broker", r.Broker, catalog.Brokers()); err != nil {
		return r.Errorf("broker", "%v", err)
	}
	r.Service = catalog.Named(r.Broker)
	if r.Server.Name != "" {
		if r.Server.Name, err = Choose("server", r.Server.Name, r.Service.Names()); err != nil {
			return r.Errorf("server.name", "%v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Expect.Servers)) {
		if _, err := Choose("server", name, r.Service.Names()); err != nil {
			return r.Errorf("expect.servers."+name, "%v", err)
		}
	}
	r.Server.Bugs = slices.Clone(r.Server.Bugs)
	for i, bug := range r.Server.Bugs {
		if r.Server.Bugs[i], err = Choose("bug", bug, simulator.Bugs()); err != nil {
			return r.Errorf(fmt.Sprintf("server.bugs[%d]", i), "%v", err)
		}
	}
	if !slices.Contains([]int{0, 1, 3, 5}, r.Server.Nodes) {
		return r.Errorf("server.nodes", "a server has 1, 3 or 5 nodes, not %d", r.Server.Nodes)
	}
	return nil
}

func within[N int | float64 | time.Duration](r *Resolved, key string, value, least, most N) error {
	if value < least || value > most {
		return r.Errorf(key, "%v is out of range: use %v to %v", value, least, most)
	}
	return nil
}

func (r *Resolved) checkRanges() error {
	p, c := r.Producers, r.Consumers
	return cmp.Or(
		within(r, "duration", r.Duration, 100*time.Millisecond, maxDuration),
		within(r, "producers.count", p.Count, 1, maxClients),
		within(r, "producers.rate", int(min(p.Rate, 1e15)), 0, maxRate),
		within(r, "producers.groups", p.Groups, 0, maxGroups/max(p.Count, 1)),
		within(r, "producers.timeout", p.Timeout, time.Millisecond, time.Hour),
		within(r, "consumers.count", c.Count, 0, maxClients),
		within(r, "consumers.processing", c.Processing, 0, time.Hour),
		within(r, "consumers.release", c.Release, 0, 1),
		within(r, "consumers.reject", c.Reject, 0, 1-min(c.Release, 1)),
		within(r, "consumers.timeout", c.Timeout, time.Millisecond, time.Hour),
		within(r, "nemesis.gap", r.Nemesis.Gap, time.Millisecond, maxDuration),
		within(r, "drain.patience", r.Drain.Patience, time.Second, maxDuration),
	)
}

func (r *Resolved) checkClients() error {
	p, c, q := r.Producers, r.Consumers, r.Settings
	if err := cmp.Or(
		within(r, "producers.batch", p.Batch, 1, q.MaxBatch),
		within(r, "consumers.batch", c.Batch, 1, q.MaxBatch),
	); err != nil {
		return err
	}
	auto := c.Ack == workloads.AckAuto
	switch {
	case max(p.Size, tagRoom)*p.Batch > q.MaxBatchBytes:
		return r.Errorf("producers.size", "a batch of %d × %d bytes is over this broker's limit of %d", p.Batch, p.Size, q.MaxBatchBytes)
	case p.Rate > 0 && p.Rate < 0.001:
		return r.Errorf("producers.rate", "%v is less than one message in 1000 seconds; 0 means no limit", p.Rate)
	case c.Count > 0 && c.Count < len(q.Subscriptions):
		return r.Errorf("consumers.count", "each of the %d queues needs a consumer of its own", len(q.Subscriptions))
	case c.Extend && (auto || q.Contract.Lease == 0):
		return r.Errorf("consumers.extend", "these deliveries have no timed lease to extend")
	case c.Release > 0 && auto:
		return r.Errorf("consumers.release", "a message that is acknowledged automatically cannot be returned")
	case c.Reject > 0 && (auto || !q.CanReject):
		return r.Errorf("consumers.reject", "consumers of this queue cannot dead-letter a message")
	}
	return nil
}

func (r *Resolved) resolveFaults() error {
	r.Cast = nemesis.Cast{Producers: r.Producers.Names(), Consumers: r.Consumers.Names(), Nodes: servers.NodeNames(max(r.Server.Nodes, r.Server.Replicas.Size()))}
	r.Cast.Nodes = append(r.Cast.Nodes, r.DatabaseNodes()...)
	r.Nemesis.Faults = slices.Clone(r.Nemesis.Faults)
	for i := range r.Nemesis.Faults {
		fault, key := &r.Nemesis.Faults[i], fmt.Sprintf("nemesis.faults[%d]", i)
		fault.Target = slices.Clone(fault.Target)
		for j, target := range fault.Target {
			fault.Target[j] = strings.ToLower(target)
		}
		if err := fault.Validate(r.Cast, r.Service.Broker.Protocol); err != nil {
			return r.Errorf(key+"."+err.Key, "%s", err.Problem)
		}
		if err := r.checkFaultOnEffects(*fault, key); err != nil {
			return err
		}
		if fault.At != nil && *fault.At >= r.Duration {
			return r.Errorf(key+".at", "%v is not within the run's duration of %v", *fault.At, r.Duration)
		}
		if err := within(r, key+".for", fault.For, 0, maxDuration); err != nil {
			return err
		}
	}
	return nil
}
