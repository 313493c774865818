//go:build integration && linux

package servers_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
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
	return servers.Spec{Service: broker, Runtime: servers.Docker, Image: servicestest.Image(t, broker)}
}

func TestDockerLifecycle(t *testing.T) {
	withContainer(t, "sqs", 4566, func(choice servers.Choice, server servers.Server) { exercise(t, "sqs", choice, server) })
}

func TestDockerRabbitMQ(t *testing.T) {
	withContainer(t, "rabbitmq", 5672, func(_ servers.Choice, server servers.Server) {
		q := newQueue(t, "rabbitmq", server.Nodes()[0].Endpoint())
		must(t, q.send(t.Context(), "hello"))
		q.expect(t, "hello")
	})
}

func TestNightlyDockerRabbitMQLifecycle(t *testing.T) {
	withContainer(t, "rabbitmq", 5672, func(choice servers.Choice, server servers.Server) { exercise(t, "rabbitmq", choice, server) })
}

// withContainer checks that a broker's container publishes one port, and that it
// leaves nothing behind after use.
func withContainer(t *testing.T, broker string, port int, use func(servers.Choice, servers.Server)) {
	spec, logs := dockerSpec(t, broker), t.TempDir()
	choice, server := startChoice(t, spec, logs)
	// The pinned image, which with-docker.sh takes where it cannot make one, goes by its product's name.
	name := spec.Image
	if spec.Image == servers.PinnedImage(choice) {
		name = map[string]string{"sqs": "LocalStack", "rabbitmq": "RabbitMQ"}[broker]
	}
	if info := server.Info(); info.Name != name || info.Version == "unknown" || info.Runtime != "docker" {
		t.Errorf("Info() = %v", info)
	}
	ids := containersOf(t, os.Getpid())
	if len(ids) != 1 {
		t.Fatalf("containers: %v", ids)
	}
	if got, want := fmt.Sprint(docker(t, "port", ids[0])), fmt.Sprintf("[%d/tcp -> %s]", port, server.Nodes()[0].Endpoint().Dial); got != want {
		t.Errorf("publishes %s, want %s", got, want)
	}
	if got := fmt.Sprint(docker(t, "inspect", "--format", "{{.Config.Healthcheck.Test}}", ids[0])); got != "[[NONE]]" {
		t.Errorf("its health check is %s", got)
	}
	mounts := docker(t, "inspect", "--format", "{{range .Mounts}}{{println .Type .Name}}{{end}}", ids[0])

	use(choice, server)
	must(t, server.Stop())
	expectNoContainers(t, os.Getpid())
	expectCleanLog(t, filepath.Join(logs, choice.Name+"-n1.log"), server)
	for _, mount := range mounts {
		if name, ok := strings.CutPrefix(mount, "volume "); !ok || len(docker(t, "volume", "ls", "--quiet", "--filter", "name="+name)) > 0 {
			t.Errorf("%s is a folder of the host, or was left behind", mount)
		}
	}
}

func TestDockerExplainsARefusedTokenWithoutShowingIt(t *testing.T) {
	const token = "ls-not-a-real-token"
	t.Setenv("LOCALSTACK_AUTH_TOKEN", token)
	choice, err := catalog.Choose(t.Context(), dockerSpec(t, "sqs"))
	must(t, err)
	_, err = choice.Start(t.Context(), t.TempDir())
	// The error ends with the log as it was stored.
	if err == nil || !strings.Contains(err.Error(), "exit status 55 (LocalStack found no valid licence") ||
		!strings.HasSuffix(err.Error(), "licence refused for [secret]") || strings.Contains(err.Error(), token) {
		t.Errorf("got %v", err)
	}
	expectNoContainers(t, os.Getpid())
}

func TestDockerExplainsAPullThatFails(t *testing.T) {
	servicestest.Image(t, "sqs") // Fails outside scripts/with-docker.sh.
	config := fmt.Sprintf(`{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": ["sha256:%064d"]}}`, runtime.GOARCH, 1)
	configDigest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(config)))
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
		switch {
		case strings.HasPrefix(r.URL.Path, "/v2/absent/"):
			http.NotFound(w, r)
		case strings.Contains(r.URL.Path, "/manifests/"):
			w.Header().Set("Content-Type", manifestType)
			fmt.Fprintf(w, `{"schemaVersion": 2, "mediaType": %q,
				"config": {"mediaType": "application/vnd.docker.container.image.v1+json", "size": %d, "digest": %q},
				"layers": [{"mediaType": "application/vnd.docker.image.rootfs.diff.tar.gzip", "size": 4, "digest": "sha256:%064d"}]}`,
				manifestType, len(config), configDigest, 2)
		case strings.HasSuffix(r.URL.Path, configDigest):
			fmt.Fprint(w, config)
		default: // The layer is not what the manifest says, which shows only midway.
			fmt.Fprint(w, "junk")
		}
	}))
	defer registry.Close()
	for name, cause := range map[string]string{"absent": "not found|404", "corrupt": "verification failed|unexpected commit digest"} {
		image := registry.Listener.Addr().String() + "/" + name + ":1"
		choice, err := catalog.Choose(t.Context(), servers.Spec{Service: "sqs", Image: image})
		must(t, err)
		var lines []string
		ctx, cancel := context.WithTimeout(servers.WithProgress(t.Context(), func(line string) { lines = append(lines, line) }), patience)
		defer cancel()
		_, err = choice.Start(ctx, t.TempDir())
		if !regexp.MustCompile("(?s)the pull failed: .*("+cause+")").MatchString(fmt.Sprint(err)) || len(lines) == 0 || !strings.Contains(lines[0], image) {
			t.Errorf("%s: got %v after %q", name, err, lines)
		}
	}
}

// The test runs itself again in a container that has the engine's socket.
func TestDockerFromADevContainer(t *testing.T) {
	const inside = "ONCECHECK_TEST_IN_DEV_CONTAINER"
	spec := dockerSpec(t, "sqs")
	if os.Getenv(inside) != "" {
		choice, server := startChoice(t, spec, t.TempDir())
		if published := servers.PublishedPorts(t); len(published) > 0 {
			t.Errorf("published on the host: %v", published)
		}
		exercise(t, "sqs", choice, server)
		servers.ExpectSharedLoopback(t)
		return
	}
	self, err := os.Executable()
	must(t, err)
	socket := strings.TrimPrefix(docker(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")[0], "unix://")
	// RabbitMQ's image is only there for its C library.
	output, err := exec.Command("docker", "run", "--rm", "--hostname", "workstation",
		"--volume", socket+":/var/run/docker.sock", "--volume", self+":/test:ro", "--env", inside+"=1", "--env", "ONCECHECK_TEST_IMAGE_SQS",
		"--entrypoint", "/test", servicestest.Image(t, "rabbitmq"), "-test.v", "-test.run", "^"+t.Name()+"$").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestDockerStartCancelled(t *testing.T) {
	choice, err := catalog.Choose(t.Context(), dockerSpec(t, "rabbitmq"))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := choice.Start(ctx, t.TempDir())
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
	servicestest.Start(t, spec)
	if len(containersOf(t, pid)) != 1 {
		t.Fatal("the container of a living run is gone")
	}
	kill()
	servicestest.Start(t, spec)
	// Another package's test may have begun the removal first.
	eventually(t, "the dead run's container is gone", func() bool { return len(containersOf(t, pid)) == 0 })
	if len(containersOf(t, os.Getpid())) != 2 {
		t.Error("a container of this run is gone")
	}
}

func TestDockerIsSurveyed(t *testing.T) {
	servicestest.Image(t, "sqs")
	for _, found := range catalog.Survey(t.Context()) {
		if found.Name == "localstack" && found.Present && strings.HasPrefix(found.Detail, "engine at ") {
			return
		}
	}
	t.Errorf("no engine in %v", catalog.Survey(t.Context()))
}
