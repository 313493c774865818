//go:build integration && linux

package servers_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/servers/serverstest"
)

// docker asks the engine by way of its own client, and returns the lines.
func docker(t *testing.T, args ...string) []string {
	t.Helper()
	output, err := exec.Command("docker", args...).Output()
	must(t, err)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}

// containersOf lists the containers that a process has made.
func containersOf(t *testing.T, pid int) []string {
	t.Helper()
	return docker(t, "ps", "--all", "--quiet", "--filter", fmt.Sprintf("name=oncecheck-[0-9a-f]+-%d-", pid))
}

func expectNoContainers(t *testing.T, pid int) {
	t.Helper()
	if left := containersOf(t, pid); len(left) > 0 {
		t.Errorf("containers left behind: %v", left)
	}
}

func dockerSpec(t *testing.T, broker string) servers.Spec {
	return servers.Spec{Broker: broker, Runtime: servers.Docker, Image: serverstest.Image(t, broker)}
}

func TestDockerLifecycle(t *testing.T) {
	withContainer(t, "sqs", 4566, func(plan servers.Plan, server servers.Server) { exercise(t, "sqs", plan, server) })
}

func TestDockerRabbitMQ(t *testing.T) {
	withContainer(t, "rabbitmq", 5672, func(_ servers.Plan, server servers.Server) {
		q := newQueue(t, "rabbitmq", server.Nodes()[0].Endpoint())
		must(t, q.send(t.Context(), "hello"))
		q.expect(t, "hello")
	})
}

func TestNightlyDockerRabbitMQLifecycle(t *testing.T) {
	withContainer(t, "rabbitmq", 5672, func(plan servers.Plan, server servers.Server) { exercise(t, "rabbitmq", plan, server) })
}

// withContainer checks that a broker's container publishes one port, and that it
// leaves nothing behind after use.
func withContainer(t *testing.T, broker string, port int, use func(servers.Plan, servers.Server)) {
	spec, logs := dockerSpec(t, broker), t.TempDir()
	plan, server := startPlan(t, spec, logs)
	if info := server.Info(); info.Name != spec.Image || info.Version == "unknown" || info.Runtime != "docker" {
		t.Errorf("Info() = %v", info)
	}
	ids := containersOf(t, os.Getpid())
	if len(ids) != 1 {
		t.Fatalf("containers: %v", ids)
	}
	if got, want := fmt.Sprint(docker(t, "port", ids[0])), fmt.Sprintf("[%d/tcp -> %s]", port, server.Nodes()[0].Endpoint().Dial); got != want {
		t.Errorf("publishes %s, want %s", got, want)
	}
	mounts := docker(t, "inspect", "--format", "{{range .Mounts}}{{println .Type .Name}}{{end}}", ids[0])

	use(plan, server)
	must(t, server.Stop())
	expectNoContainers(t, os.Getpid())
	expectCleanLog(t, filepath.Join(logs, plan.Name+"-n1.log"), server)
	for _, mount := range mounts {
		if name, ok := strings.CutPrefix(mount, "volume "); !ok || len(docker(t, "volume", "ls", "--quiet", "--filter", "name="+name)) > 0 {
			t.Errorf("%s is a folder of the host, or was left behind", mount)
		}
	}
}

func TestDockerExplainsARefusedTokenWithoutShowingIt(t *testing.T) {
	const token = "ls-not-a-real-token"
	t.Setenv("LOCALSTACK_AUTH_TOKEN", token)
	plan, err := servers.Choose(t.Context(), dockerSpec(t, "sqs"))
	must(t, err)
	_, err = plan.Start(t.Context(), t.TempDir())
	// The error ends with the log as it was stored.
	if err == nil || !strings.Contains(err.Error(), "exit status 55 (LocalStack found no valid licence") ||
		!strings.HasSuffix(err.Error(), "licence refused for [secret]") || strings.Contains(err.Error(), token) {
		t.Errorf("got %v", err)
	}
	expectNoContainers(t, os.Getpid())
}

func TestDockerGivesUpOnAnImageThatCannotBePulled(t *testing.T) {
	registry, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer registry.Close()
	go func() {
		for conn, err := registry.Accept(); err == nil; conn, err = registry.Accept() {
			conn.Close()
		}
	}()
	serverstest.Image(t, "sqs") // Fails outside scripts/with-docker.sh.
	plan, err := servers.Choose(t.Context(), servers.Spec{Broker: "sqs", Image: registry.Addr().String() + "/absent:1"})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, err := plan.Start(ctx, t.TempDir()); err == nil || ctx.Err() != nil {
		t.Errorf("got %v", err)
	}
}

func TestDockerStartCancelled(t *testing.T) {
	plan, err := servers.Choose(t.Context(), dockerSpec(t, "rabbitmq"))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := plan.Start(ctx, t.TempDir())
		result <- err
	}()
	eventually(t, "the container exists", func() bool { return len(containersOf(t, os.Getpid())) > 0 })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("Start returned %v", err)
	}
	expectNoContainers(t, os.Getpid())
}

func TestDockerRemovesWhatOnlyDeadRunsLeft(t *testing.T) {
	spec := dockerSpec(t, "sqs")
	pid, kill := startHarness(t, spec, t.TempDir())
	serverstest.Start(t, spec)
	if len(containersOf(t, pid)) != 1 {
		t.Fatal("the container of a living run is gone")
	}
	kill()
	serverstest.Start(t, spec)
	// Another package's test may have begun the removal first.
	eventually(t, "the dead run's container is gone", func() bool { return len(containersOf(t, pid)) == 0 })
	if len(containersOf(t, os.Getpid())) != 2 {
		t.Error("a container of this run is gone")
	}
}

func TestDockerIsSurveyed(t *testing.T) {
	serverstest.Image(t, "sqs")
	for _, found := range servers.Survey(t.Context()) {
		if found.Name == "localstack" && found.Present && strings.HasPrefix(found.Detail, "engine at ") {
			return
		}
	}
	t.Errorf("no engine in %v", servers.Survey(t.Context()))
}
