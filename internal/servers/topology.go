package servers

import (
	"context"
	"fmt"
	"strings"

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

// ProtocolFor returns the wire protocol that a broker speaks.
func ProtocolFor(broker string) wire.Protocol {
	if broker == "sqs" {
		return wire.SQS()
	}
	return wire.AMQP091()
}

// Encrypted says that the clients' traffic cannot be read on the way.
func (p Plan) Encrypted() bool {
	return strings.HasPrefix(p.spec.Endpoint, "https:") || strings.HasPrefix(p.spec.Endpoint, "amqps:")
}
