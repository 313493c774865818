//go:build integration

package rabbitmq_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func start(t *testing.T, runtime servers.Runtime) servers.Node {
	t.Helper()
	server := servicestest.Start(t, servers.Spec{Service: "rabbitmq", Runtime: runtime})
	t.Logf("on %+v", server.Info())
	return server.Nodes()[0]
}

func TestConformance(t *testing.T) {
	conform(t, servers.Native, adapters.Settings{adapters.NoConfirms: true, adapters.AutoAck: true})
}

// The image holds RabbitMQ 3.10, where the news that a channel has closed can
// overtake its publishes on their way to a quorum queue, which then drops them
// (https://github.com/rabbitmq/ra/issues/393). Without confirms nothing promises
// otherwise, so that queue is checked with them.
func TestNightlyConformanceInDocker(t *testing.T) {
	conform(t, servers.Docker, adapters.Settings{adapters.AutoAck: true})
}

func conform(t *testing.T, runtime servers.Runtime, carelessQuorum adapters.Settings) {
	adaptertest.Run(t, rabbitmq.Adapter{}, start(t, runtime).Endpoint(),
		adapters.Settings{},
		adapters.Settings{adapters.Type: "classic"},
		carelessQuorum,
		adapters.Settings{adapters.Type: "classic", adapters.NoConfirms: true, adapters.AutoAck: true, adapters.Transient: true},
	)
}
