package servers_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

func TestChooseRefusesAClusterThatCannotBe(t *testing.T) {
	mirrored := adapters.Queue{Type: "mirrored"}
	const external = "amqp://127.0.0.1:1"
	for want, spec := range map[string]servers.Spec{
		"server.nodes: must be 1, 3 or 5":      {Service: "rabbitmq", Nodes: 2},
		"server.nodes: no sqs server":          {Service: "sqs", Nodes: 3},
		"server.nodes: the run must start":     {Service: "rabbitmq", Nodes: 3, Endpoint: external},
		"server.partitions: only a cluster":    {Service: "sqs", Partitions: "autoheal"},
		`server.partitions: "heal" is not one`: {Service: "rabbitmq", Name: "rabbitmq-3.13", Nodes: 3, Partitions: "heal"},
		"server.partitions: RabbitMQ 4.2":      {Service: "rabbitmq", Nodes: 3, Partitions: "autoheal"},
		"queue.type: mirroring takes":          {Service: "rabbitmq", Nodes: 3, Queue: mirrored},
		"queue.type: mirroring takes a policy": {Service: "rabbitmq", Endpoint: external, Queue: mirrored},
		"queue.type: a mirrored queue needs":   {Service: "rabbitmq", Name: "rabbitmq-3.13", Queue: mirrored},
	} {
		if _, err := catalog.Choose(t.Context(), spec); !errors.As(err, new(*servers.SpecError)) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want a SpecError that begins %q", err, want)
		}
	}
}

func TestEncryptedGoesByTheParsedEndpoint(t *testing.T) {
	for _, c := range []struct {
		broker, endpoint string
		want             bool
	}{
		{"sqs", "", false},
		{"sqs", "http://127.0.0.1:1", false},
		{"sqs", " HTTPS://127.0.0.1:1", true},
		{"rabbitmq", "amqps://127.0.0.1:1", true},
		{"servicebus", "amqp://127.0.0.1:1", false},
		{"servicebus", "sb://127.0.0.1:1", true},
	} {
		choice, err := catalog.Choose(t.Context(), servers.Spec{Service: c.broker, Endpoint: c.endpoint, Allowed: []servers.Runtime{servers.Builtin, servers.External}})
		if err != nil || choice.Encrypted() != c.want {
			t.Errorf("%q: got %t, %v", c.endpoint, choice.Encrypted(), err)
		}
	}
}
