//go:build integration

package suite_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/servers/serverstest"
)

// The cluster scenarios that are missing here take minutes, and run nightly.

func TestBundledScenariosOnNativeSQSServers(t *testing.T) {
	expectAllHeld(t, servers.Native, 4, all, "sqs-*")
}

func TestBundledScenariosOnNativeRabbitMQ(t *testing.T) {
	expectAllHeld(t, servers.Native, 2, func(s *scenario.Scenario) bool {
		return s.Server.Nodes <= 1 || s.Name == "rabbitmq-cluster-partition"
	}, "rabbitmq-*")
}

func TestBundledScenariosInDocker(t *testing.T) {
	expectAllHeld(t, servers.Docker, 2, func(s *scenario.Scenario) bool {
		s.Server.Image = serverstest.Image(t, s.Broker)
		return true
	}, "sqs-standard", "sqs-server-gone", "rabbitmq-quorum", "rabbitmq-no-confirms", "rabbitmq-transient")
}
