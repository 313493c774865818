package servers

import (
	"context"
	"fmt"
	"slices"

	"github.com/oncecheck/oncecheck/nemesis/wire"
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
func (b broker) shaped(spec Spec, offers []offer) ([]offer, error) {
	if !slices.Contains([]int{0, 1, 3, 5}, spec.Nodes) {
		return nil, badSpec("server.nodes", "must be 1, 3 or 5, not %d", spec.Nodes)
	}
	if spec.Nodes > 1 && spec.Replicas != nil {
		return nil, badSpec("server.nodes", "the replicas are the nodes; set server.replicas.count instead")
	}
	if spec.Nodes > 1 {
		if offers[0].runtime == External {
			return nil, badSpec("server.nodes", "the run must start a cluster itself, to come between its nodes; an external server counts as one node")
		}
		if offers = where(offers, func(o offer) bool { return o.findCluster != nil }); len(offers) == 0 {
			return nil, badSpec("server.nodes", "no %s server can be run as a cluster", b.name)
		}
		for i, o := range offers {
			offers[i].find = o.findCluster
		}
	} else if spec.Partitions != "" {
		return nil, badSpec("server.partitions", "only a cluster has partitions to handle; set server.nodes")
	}
	if b.check == nil {
		return offers, nil
	}
	return offers, b.check(spec)
}

// ProtocolFor returns the wire protocol of one of [Brokers].
func ProtocolFor(broker string) wire.Protocol {
	b, _ := brokerNamed(broker)
	return b.protocol
}

// Encrypted says that the clients' traffic cannot be read on the way.
func (p Plan) Encrypted() bool {
	if p.offer.parse == nil {
		return false
	}
	at, err := p.offer.parse(p.spec.Endpoint)
	return err == nil && slices.Contains([]string{"https", "amqps", "sb"}, at.URL.Scheme)
}
