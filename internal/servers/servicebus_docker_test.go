//go:build integration

package servers_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestDockerServiceBusEmulatorWiring(t *testing.T) {
	standIn := servicestest.Image(t, "servicebus")
	if !strings.HasPrefix(standIn, "oncecheck-test/") {
		t.Fatalf("%s is not the stand-in, and a test must accept no licence for another image", standIn)
	}
	t.Setenv("ONCECHECK_SERVICEBUS_SQL_IMAGE", standIn)
	t.Setenv("ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA", "Y")
	t.Setenv("ONCECHECK_ACCEPT_SQL_SERVER_EULA", "Y")

	ctx, adapter, logs := t.Context(), servicebus.Adapter{}, t.TempDir()
	q, err := adapter.Resolve("run-1", adapters.Settings{adapters.Type: "sessions", adapters.Deduplicate: true})
	must(t, err)
	choice, server := startChoice(t, servers.Spec{Service: "servicebus", Image: standIn, Queue: q, Connections: 10}, logs)
	if choice.Runtime != servers.Docker || choice.Durable || server.Info().Name != standIn || len(server.Nodes()) != 1 {
		t.Fatalf("got %+v and %+v", choice, server.Info())
	}
	node := server.Nodes()[0]
	admin, err := q.Admin(ctx, node.Endpoint())
	must(t, err)
	must(t, admin.Create(ctx))
	expectBacklog := func(want int) {
		t.Helper()
		if got, err := admin.Backlog(ctx); err != nil || got != (adapters.Backlog{Messages: want}) {
			t.Fatalf("the backlog is %+v, %v; want %d messages", got, err, want)
		}
	}
	expectBacklog(0) // The probe went elsewhere.

	// Sessions and deduplication can only have come from Config.json.
	producer, err := q.Producer(ctx, node.Endpoint())
	must(t, err)
	defer producer.Close()
	message := adapters.Message{ID: "id", Group: "g", Body: []byte("body")}
	must(t, errors.Join(producer.Send(ctx, []adapters.Message{message, message})...))
	expectBacklog(1)
	consumer, err := q.Consumer(ctx, node.Endpoint(), adapters.MainQueue)
	must(t, err)
	defer consumer.Close()
	if got, err := consumer.Receive(ctx, 1, time.Minute); err != nil || len(got) != 1 || string(got[0].Body) != "body" {
		t.Fatalf("received %+v, %v", got, err)
	}

	process := node.(servers.Process)
	must(t, process.Kill(ctx))
	must(t, process.Start(ctx))
	expectBacklog(0)
	must(t, server.Stop())

	for name, lines := range map[string][]string{
		"emulator-sql.log": {"the password is [secret]\n", "the emulator has logged in"},
		"emulator-n1.log":  {"the password is [secret]\n"},
	} {
		text, err := os.ReadFile(filepath.Join(logs, name))
		must(t, err)
		for _, line := range lines {
			if !strings.Contains(string(text), line) {
				t.Errorf("%s lacks %q:\n%s", name, line, text)
			}
		}
	}
}
