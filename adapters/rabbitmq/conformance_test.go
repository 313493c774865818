//go:build integration

package rabbitmq_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/servers/serverstest"
)

func start(t *testing.T, runtime servers.Runtime) servers.Node {
	t.Helper()
	server := serverstest.Start(t, servers.Spec{Broker: "rabbitmq", Runtime: runtime})
	t.Logf("on %+v", server.Info())
	return server.Nodes()[0]
}

func TestConformance(t *testing.T) {
	conform(t, servers.Native, adapters.Queue{Name: "unguarded", NoConfirms: true, AutoAck: true})
}

// The image holds RabbitMQ 3.10, where the news that a channel has closed can
// overtake its publishes on their way to a quorum queue, which then drops them
// (https://github.com/rabbitmq/ra/issues/393). Without confirms nothing promises
// otherwise, so that queue is checked with them.
func TestNightlyConformanceInDocker(t *testing.T) {
	conform(t, servers.Docker, adapters.Queue{Name: "auto-ack", AutoAck: true})
}

func conform(t *testing.T, runtime servers.Runtime, carelessQuorum adapters.Queue) {
	adaptertest.Run(t, rabbitmq.Adapter{}, start(t, runtime).Endpoint(),
		adapters.Queue{},
		adapters.Queue{Type: "classic"},
		carelessQuorum,
		adapters.Queue{Name: "unguarded", Type: "classic", NoConfirms: true, AutoAck: true, Transient: true},
	)
}
