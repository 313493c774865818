package servers

import (
	"errors"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/oncecheck/oncecheck/adapters"
)

func TestChooseRefusesAClusterThatCannotBe(t *testing.T) {
	mirrored := adapters.Queue{Type: "mirrored"}
	const external = "amqp://127.0.0.1:1"
	for want, spec := range map[string]Spec{
		"server.nodes: must be 1, 3 or 5":      {Broker: "rabbitmq", Nodes: 2},
		"server.nodes: no sqs server":          {Broker: "sqs", Nodes: 3},
		"server.nodes: the run must start":     {Broker: "rabbitmq", Nodes: 3, Endpoint: external},
		"server.partitions: only a cluster":    {Broker: "sqs", Partitions: "autoheal"},
		`server.partitions: "heal" is not one`: {Broker: "rabbitmq", Name: mirroringName, Nodes: 3, Partitions: "heal"},
		"server.partitions: RabbitMQ 4.2":      {Broker: "rabbitmq", Nodes: 3, Partitions: "autoheal"},
		"queue.type: mirroring takes":          {Broker: "rabbitmq", Nodes: 3, Queue: mirrored},
		"queue.type: mirroring takes a policy": {Broker: "rabbitmq", Endpoint: external, Queue: mirrored},
		"queue.type: a mirrored queue needs":   {Broker: "rabbitmq", Name: mirroringName, Queue: mirrored},
	} {
		if _, err := Choose(t.Context(), spec); !errors.As(err, new(*SpecError)) || !strings.HasPrefix(err.Error(), want) {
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
		plan, err := Choose(t.Context(), Spec{Broker: c.broker, Endpoint: c.endpoint, Allowed: []Runtime{Builtin, External}})
		if err != nil || plan.Encrypted() != c.want {
			t.Errorf("%q: got %t, %v", c.endpoint, plan.Encrypted(), err)
		}
	}
}

func TestOnlyAnEngineOnOurOwnNetworkRunsClusters(t *testing.T) {
	plain := system.Info{OperatingSystem: "Debian GNU/Linux 12", SecurityOptions: []string{"name=seccomp,profile=default"}}
	if !sharesLoopback("linux", plain) {
		t.Error("a plain engine on Linux is refused")
	}
	if sharesLoopback("darwin", plain) ||
		sharesLoopback("linux", system.Info{OperatingSystem: "Docker Desktop"}) ||
		sharesLoopback("linux", system.Info{SecurityOptions: []string{"name=rootless"}}) {
		t.Error("an engine with a network of its own is taken")
	}
}
