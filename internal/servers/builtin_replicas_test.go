package servers_test

import (
	"errors"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/servers/serverstest"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

func TestRefusedReplicas(t *testing.T) {
	for _, test := range []struct {
		key  string
		spec servers.Spec
	}{
		{"server.replicas.count", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{Count: 1}}},
		{"server.replicas.count", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{Count: 1 << 30}}},
		{"server.replicas.lag", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{Lag: time.Hour}}},
		{"server.replicas.scope", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{Scope: 5}}},
		{"server.nodes", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{}, Nodes: 3}},
		{"server.replicas", servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{}, Queue: adapters.Queue{Type: "fifo"}}},
		{"server.replicas", servers.Spec{Broker: "servicebus", Replicas: &simulator.Replicas{}}},
		{"server.replicas", servers.Spec{Broker: "servicebus", Replicas: &simulator.Replicas{}, Queue: adapters.Queue{AutoAck: true}}},
	} {
		_, err := servers.Choose(t.Context(), test.spec)
		if refusal, ok := errors.AsType[*servers.SpecError](err); !ok || refusal.Key != test.key {
			t.Errorf("Choose(%+v) = %v, want an error about %s", test.spec, err, test.key)
		}
	}
}

func TestOneEndpointReachesEveryReplica(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := serverstest.Start(t, servers.Spec{Broker: "sqs", Replicas: &simulator.Replicas{Count: 2}})
	links := server.(interface {
		ImpairLink(from, to string, delay time.Duration) func() int
	})
	there, back := links.ImpairLink("n1", "n2", 0), links.ImpairLink("n2", "n1", 0)

	at := server.Nodes()[0].Endpoint()
	q, _, err := sqs.Adapter{}.Resolve(adapters.Queue{Name: "q", Lease: time.Hour})
	must(t, err)
	admin, err := sqs.Adapter{}.Admin(ctx, at, q)
	must(t, err)
	must(t, errors.Join(admin.Create(ctx), admin.Close()))
	producer, err := sqs.Adapter{}.Producer(ctx, at, q)
	must(t, err)
	must(t, errors.Join(producer.Send(ctx, []adapters.Message{{Body: []byte("m")}})[0], producer.Close()))
	consumer, err := sqs.Adapter{}.Consumer(ctx, at, q, adapters.MainQueue)
	must(t, err)
	defer consumer.Close()
	for range 2 {
		if got, err := consumer.Receive(ctx, 1, 20*time.Second); len(got) != 1 {
			t.Fatalf("Receive = %v, %v", got, err)
		}
	}
	if hits := there() + back(); hits != 2 {
		t.Errorf("the cut links held %d claims, want 2", hits)
	}
	must(t, server.(servers.Cluster).AwaitWhole(ctx))
}
