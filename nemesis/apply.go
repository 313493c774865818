package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Clients is the run's producers and consumers, as targets. Each method returns
// a function that ends the fault and says whether it touched the client.
type Clients interface {
	// Crash makes the client drop its connection and the work in hand.
	Crash(client string) (restart func() bool)
	// Stall freezes the client at its next step, with the work in hand.
	Stall(client string) (resume func() bool)
}

// Process is one node of the server, as a target.
type Process interface {
	Kill(ctx context.Context) error
	Shutdown(ctx context.Context) error
	Start(ctx context.Context) error
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}

// Cluster is a server of several nodes.
type Cluster interface {
	// Leader names the node that leads the run's queue.
	Leader(ctx context.Context) (string, error)
}

var errLeftDown = errors.New("the scenario leaves the server down")

// apply makes a fault take hold. It returns a healer even with an error, for
// whatever part of the fault did take hold.
func (n *Nemesis) apply(ctx context.Context, fault Fault) (healer, error) {
	switch fault.Kind.Family() {
	case OnNetwork:
		return instantly(n.Network.impair(fault, fault.Target)), nil
	case OnCluster:
		return instantly(n.impairLinks(fault)), nil
	case OnClient:
		return instantly(n.disturbClients(fault)), nil
	case OnProcess:
		return n.disturbProcesses(ctx, fault)
	default:
		// The trap that called for a protocol fault has already forged the answer.
		return instantly(func() map[string]int { return map[string]int{fault.Target[0]: 1} }), nil
	}
}

func instantly(heal func() map[string]int) healer {
	return func(context.Context) (map[string]int, error) { return heal(), nil }
}

func (n *Nemesis) disturbClients(fault Fault) func() map[string]int {
	disturb := n.Clients.Stall
	if fault.Kind == Crash {
		disturb = n.Clients.Crash
	}
	ends := map[string]func() bool{}
	for _, client := range fault.Target {
		ends[client] = disturb(client)
	}
	return func() map[string]int {
		hit := map[string]int{}
		for client, end := range ends {
			if end() {
				hit[client] = 1
			}
		}
		return hit
	}
}

func (n *Nemesis) disturbProcesses(ctx context.Context, fault Fault) (healer, error) {
	stop, revive := Process.Kill, Process.Start
	switch fault.Kind {
	case Restart:
		stop = Process.Shutdown
	case Pause:
		stop, revive = Process.Pause, Process.Resume
	}
	// A node that another fault holds down is that fault's to bring back.
	var targets []string
	for _, node := range fault.Target {
		if !n.down[node] {
			targets = append(targets, node)
		}
	}
	stopped, err := n.onEach(ctx, targets, stop)
	hit := map[string]int{}
	for _, node := range stopped {
		hit[node], n.down[node] = 1, true
	}
	return func(ctx context.Context) (map[string]int, error) {
		if fault.Permanent {
			return hit, errLeftDown
		}
		if fault.Kind == Pause {
			ctx = context.WithoutCancel(ctx)
		}
		revived, err := n.onEach(ctx, stopped, revive)
		for _, node := range revived {
			delete(n.down, node)
		}
		return hit, err
	}, err
}

// onEach acts on the nodes side by side, since members of a cluster wait for
// one another as they start. It returns those on which it succeeded.
func (n *Nemesis) onEach(ctx context.Context, nodes []string, act func(Process, context.Context) error) ([]string, error) {
	errs := make([]error, len(nodes))
	var group sync.WaitGroup
	for i, node := range nodes {
		group.Go(func() { errs[i] = act(n.Processes[node], ctx) })
	}
	group.Wait()
	var done []string
	for i, node := range nodes {
		if errs[i] == nil {
			done = append(done, node)
		}
	}
	return done, errors.Join(errs...)
}

// findLeader replaces the leader selector with the leader's name.
func (n *Nemesis) findLeader(ctx context.Context, fault Fault) (Fault, error) {
	if !slices.Contains(fault.Target, Leader) {
		return fault, nil
	}
	leader, err := n.Cluster.Leader(ctx)
	if err != nil {
		return fault, fmt.Errorf("find the leader for the %s fault: %w", fault.Kind, err)
	}
	fault.Target, fault.atLeader = []string{leader}, true
	return fault, nil
}
