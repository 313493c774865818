package servers

import (
	"context"
	"fmt"
	"slices"
)

// Cluster is a [Server] of several nodes.
type Cluster interface {
	// Leader names the node that leads the run's queue.
	Leader(ctx context.Context) (string, error)
	// AwaitWhole returns once every node sees every other, and the queue is
	// served by all of them.
	AwaitWhole(ctx context.Context) error
}

// NodeNames returns the names of a server's nodes. It has at least one.
func NodeNames(count int) []string {
	names := make([]string, max(count, 1))
	for i := range names {
		names[i] = fmt.Sprint("n", i+1)
	}
	return names
}

// shaped keeps the offers that can have the spec's number of nodes, of which
// there is at least one.
func (k Kind) shaped(spec Spec, offers []Offer) ([]Offer, error) {
	if !slices.Contains([]int{0, 1, 3, 5}, spec.Nodes) {
		return nil, BadSpec("server.nodes", "must be 1, 3 or 5, not %d", spec.Nodes)
	}
	if spec.Nodes > 1 && spec.Replicas != nil {
		return nil, BadSpec("server.nodes", "the replicas are the nodes; set server.replicas.count instead")
	}
	if spec.Nodes > 1 {
		if offers[0].Runtime == External {
			return nil, BadSpec("server.nodes", "the run must start a cluster itself, to come between its nodes; an external server counts as one node")
		}
		if offers = where(offers, func(o Offer) bool { return o.FindCluster != nil }); len(offers) == 0 {
			return nil, BadSpec("server.nodes", "no %s server can be run as a cluster", k.Name)
		}
		for i, o := range offers {
			offers[i].Find = o.FindCluster
		}
	} else if spec.Partitions != "" {
		return nil, BadSpec("server.partitions", "only a cluster has partitions to handle; set server.nodes")
	}
	if k.Check == nil {
		return offers, nil
	}
	return offers, k.Check(spec)
}

// Encrypted says that the clients' traffic cannot be read on the way.
func (c Choice) Encrypted() bool {
	if c.offer.parse == nil {
		return false
	}
	at, err := c.offer.parse(c.Spec.Endpoint)
	return err == nil && c.offer.encrypted(at)
}
