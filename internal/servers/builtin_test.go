package servers_test

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestBuiltinLifecycle(t *testing.T) {
	for _, broker := range []string{"sqs", "servicebus"} {
		t.Run(broker, func(t *testing.T) {
			t.Parallel()
			choice, server := startChoice(t, servers.Spec{Service: broker, Runtime: servers.Builtin}, t.TempDir())
			if info := server.Info(); !strings.Contains(info.Name, "simulator") || info.Runtime != "builtin" || !choice.Durable {
				t.Errorf("Info() = %v, Durable = %t", info, choice.Durable)
			}
			exercise(t, broker, choice, server)
		})
	}
}

func TestExternalServerIsProbedAndLeftAlone(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	node := servicestest.Start(t, servers.Spec{Service: "sqs", Runtime: servers.Builtin}).Nodes()[0]

	choice, server := startChoice(t, servers.Spec{Service: "sqs", Endpoint: node.Endpoint().URL.String()}, t.TempDir())
	if _, controlled := server.Nodes()[0].(servers.Process); controlled || server.Info().Version != "unknown" {
		t.Errorf("is a Process: %t, Info() = %v", controlled, server.Info())
	}
	must(t, server.Stop())
	newQueue(t, "sqs", node.Endpoint())

	must(t, node.(servers.Process).Kill(t.Context()))
	if _, err := choice.Start(t.Context(), t.TempDir()); err == nil {
		t.Error("started against a server that is down")
	}
}
