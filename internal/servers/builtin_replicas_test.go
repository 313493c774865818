package servers_test

import (
	"errors"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

func TestRefusedReplicas(t *testing.T) {
	queue := func(broker string, settings adapters.Settings) adapters.Queue {
		q, err := catalog.Named(broker).Broker.Resolve("q", settings)
		must(t, err)
		return q
	}
	for _, test := range []struct {
		key  string
		spec servers.Spec
	}{
		{"server.replicas.count", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{Count: 1}}},
		{"server.replicas.count", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{Count: 1 << 30}}},
		{"server.replicas.lag", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{Lag: time.Hour}}},
		{"server.replicas.scope", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{Scope: 5}}},
		{"server.nodes", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{}, Nodes: 3}},
		{"server.replicas", servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{}, Queue: queue("sqs", adapters.Settings{adapters.Type: "fifo"})}},
		{"server.replicas", servers.Spec{Service: "servicebus", Replicas: &simulator.Replicas{}, Queue: queue("servicebus", nil)}},
		{"server.replicas", servers.Spec{Service: "servicebus", Replicas: &simulator.Replicas{}, Queue: queue("servicebus", adapters.Settings{adapters.AutoAck: true})}},
	} {
		_, err := catalog.Choose(t.Context(), test.spec)
		if refusal, ok := errors.AsType[*servers.SpecError](err); !ok || refusal.Key != test.key {
			t.Errorf("Choose(%+v) = %v, want an error about %s", test.spec, err, test.key)
		}
	}
}

func TestOneEndpointReachesEveryReplica(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := servicestest.Start(t, servers.Spec{Service: "sqs", Replicas: &simulator.Replicas{Count: 2}})
	links := server.(interface {
		ImpairLink(from, to string, delay time.Duration) func() int
	})
	there, back := links.ImpairLink("n1", "n2", 0), links.ImpairLink("n2", "n1", 0)

	at := server.Nodes()[0].Endpoint()
	q, err := sqs.Adapter{}.Resolve("q", adapters.Settings{adapters.Lease: time.Hour})
	must(t, err)
	admin, err := q.Admin(ctx, at)
	must(t, err)
	must(t, errors.Join(admin.Create(ctx), admin.Close()))
	producer, err := q.Producer(ctx, at)
	must(t, err)
	must(t, errors.Join(producer.Send(ctx, []adapters.Message{{Body: []byte("m")}})[0], producer.Close()))
	consumer, err := q.Consumer(ctx, at, adapters.MainQueue)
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
