package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// Recorder takes the events of a run.
type Recorder interface {
	Record(events ...history.Event) time.Duration
}

// Nemesis injects the faults of one run. Only the parts that its schedule
// needs have to be set.
type Nemesis struct {
	Cast      Cast
	Recorder  Recorder
	Network   *Network
	Clients   Clients
	Processes map[string]Process
	Cluster   Cluster
	// Stores names the nodes that hold effects, and are no part of the broker.
	Stores []string

	// now is the time on the schedule's clock.
	now      time.Duration
	injected int
	active   []*injection
	// down holds the nodes that a fault has stopped or paused.
	down map[string]bool
}

// injection is a fault that has begun and is not yet healed.
type injection struct {
	record history.Fault
	// until is when it is due to be healed, on the schedule's clock.
	until time.Duration
	heal  healer
	// leader is the node that it struck for being the leader, if it did.
	leader string
}

// healer undoes a fault and says what it hit.
type healer func(ctx context.Context) (map[string]int, error)

// Run carries out the schedule and returns when both it and the duration are
// over, with every fault healed that can be. When ctx ends it heals what needs
// no waiting and returns.
//
// The schedule's clock stands still while a server starts, and while an aimed
// fault waits with no other in force, so faults keep their distances however
// slow the machine is.
func (n *Nemesis) Run(ctx context.Context, schedule Schedule, duration time.Duration) error {
	n.down = map[string]bool{}
	advance := func(to time.Duration) bool {
		if to > n.now {
			select {
			case <-time.After(to - n.now):
				n.now = to
			case <-ctx.Done():
			}
		}
		return ctx.Err() == nil
	}

	var err error
	for err == nil && len(schedule)+len(n.active) > 0 {
		if len(n.active) > 0 && (len(schedule) == 0 || n.active[0].until <= *schedule[0].At) {
			if !advance(n.active[0].until) {
				break
			}
			err = n.healFirst(ctx)
		} else {
			if !advance(*schedule[0].At) {
				break
			}
			err = n.begin(ctx, schedule[0])
			schedule = schedule[1:]
		}
	}
	for len(n.active) > 0 {
		err = errors.Join(err, n.healFirst(ctx))
	}
	if err == nil {
		advance(duration)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// begin injects a fault, at once or at the instant that it is aimed at.
func (n *Nemesis) begin(ctx context.Context, fault Fault) error {
	if fault.Aimed() {
		return n.injectAimed(ctx, fault)
	}
	return n.inject(ctx, fault)
}

func (n *Nemesis) inject(ctx context.Context, fault Fault) error {
	fault, err := n.findLeader(ctx, fault)
	if err != nil {
		return err
	}
	in := &injection{record: n.describe(fault), until: n.now + fault.For}
	if fault.atLeader {
		in.leader = fault.Target[0]
	}
	n.Recorder.Record(history.Event{Op: history.Inject, Phase: history.Start, Fault: new(in.record)})
	in.heal, err = n.apply(ctx, fault)
	n.active = append(n.active, in)
	slices.SortStableFunc(n.active, func(a, b *injection) int { return cmp.Compare(a.until, b.until) })
	if err != nil {
		return fmt.Errorf("inject the %s fault: %w", fault.Kind, err)
	}
	return nil
}

func (n *Nemesis) describe(fault Fault) history.Fault {
	n.injected++
	record := history.Fault{ID: n.injected, Kind: string(fault.Kind), Aim: string(fault.On), Detail: fault.detail()}
	record.Traits = history.TraitsInRun(record.Kind)
	if !fault.Kind.targetsNodes() {
		record.Clients = fault.Target
	} else if !slices.ContainsFunc(fault.Target, func(node string) bool { return !slices.Contains(n.Stores, node) }) {
		record.Target = history.OnStore
	}
	if fault.Kind.Family() == OnNetwork {
		record.Direction = string(cmp.Or(fault.Direction, Both))
	}
	return record
}

// healFirst heals the active fault that is due first.
func (n *Nemesis) healFirst(ctx context.Context) error {
	in := n.active[0]
	n.active = n.active[1:]
	if in.leader != "" {
		// A cluster that has yet to elect anyone has no answer, which is no error.
		if leader, err := n.Cluster.Leader(ctx); err == nil && leader != in.leader {
			in.record.NewLeader = leader
		}
	}
	hit, err := in.heal(ctx)
	in.record.Hit = hit
	for _, count := range hit {
		in.record.Hits += count
	}
	end := history.Event{Op: history.Inject, Phase: history.OK, Fault: &in.record}
	if err != nil {
		end.Phase, end.Error = history.Unknown, err.Error()
	}
	n.Recorder.Record(end)
	if err != nil && !errors.Is(err, errLeftDown) {
		return fmt.Errorf("heal the %s fault: %w", in.record.Kind, err)
	}
	return nil
}
