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

func TestConformance(t *testing.T)         { conform(t, servers.Native) }
func TestConformanceInDocker(t *testing.T) { conform(t, servers.Docker) }

func conform(t *testing.T, runtime servers.Runtime) {
	adaptertest.Run(t, rabbitmq.Adapter{}, start(t, runtime).Endpoint(),
		adapters.Queue{},
		adapters.Queue{Type: "classic"},
		adapters.Queue{Name: "unguarded", NoConfirms: true, AutoAck: true},
		adapters.Queue{Name: "unguarded", Type: "classic", NoConfirms: true, AutoAck: true, Transient: true},
	)
}
