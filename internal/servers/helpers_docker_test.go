//go:build integration

package servers

import (
	"context"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/adapters/sqs"

	"github.com/moby/moby/client"

	"github.com/oncecheck/oncecheck/internal/process"
)

// startWithHelper starts the SQS stand-in twice over: as a helper and as a node.
// The node answers only if port is the one that it listens on.
func startWithHelper(t *testing.T, helper Container, port int) (Server, error) {
	image := os.Getenv("ONCECHECK_TEST_IMAGE_SQS")
	if image == "" {
		t.Fatal("run this test under scripts/with-docker.sh")
	}
	helper.Image = image
	o := InDocker("pair", image, func(ctx context.Context, l *Launch, image string) (Identity, error) {
		addrs, err := l.ReservePorts(1)
		if err != nil {
			return Identity{}, err
		}
		return Identity{}, l.StartContainers(ctx, helper, Container{
			Name: FirstNode, Image: image, Ports: map[int]netip.AddrPort{port: addrs[0]}, Endpoint: LocalEndpoint("http", addrs[0]),
		})
	})
	return Choice{Runtime: Docker, Name: o.Name, kind: Kind{Probe: ProbeQueue(sqs.Adapter{})}, offer: o}.Start(t.Context(), t.TempDir())
}

func TestDockerHelperPublishesNothingAndGoesWithItsNetwork(t *testing.T) {
	docker := func(args ...string) string {
		output, err := exec.Command("docker", args...).Output()
		if err != nil {
			t.Fatalf("docker %v: %v", args, err)
		}
		return strings.TrimSpace(string(output))
	}
	name := "helper-" + randomName()
	server, err := startWithHelper(t, Container{Name: name}, 4566)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop() //nolint:errcheck // Checked below, unless the test has failed.
	id, network, _ := strings.Cut(docker("ps", "--filter", "name="+name, "--format", "{{.ID}} {{.Networks}}"), " ")
	if ports := docker("port", id); ports != "" || !strings.HasPrefix(network, "oncecheck-") {
		t.Errorf("the helper publishes %q on the network %q", ports, network)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if left := docker("network", "ls", "--quiet", "--filter", "name="+network) + docker("ps", "--all", "--quiet", "--filter", "id="+id); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestDockerHelperThatDiesFailsTheStart(t *testing.T) {
	_, err := startWithHelper(t, Container{Name: "database", Env: map[string]string{"LOCALSTACK_AUTH_TOKEN": "refused"}}, 1)
	if err == nil || !strings.Contains(err.Error(), "database ended: exit status 55") {
		t.Errorf("got %v", err)
	}
}

// PublishedPorts lists the host's ports that this process's containers have.
func PublishedPorts(t *testing.T) (ports []uint16) {
	e, err := connectEngine(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	tag := process.NewOwnerTag()
	ours := client.Filters{}.Add("name", tag[:strings.LastIndex(tag, "-")+1])
	containers, err := e.ContainerList(t.Context(), client.ContainerListOptions{Filters: ours})
	if err != nil || len(containers.Items) == 0 {
		t.Fatalf("no container of this process: %v", err)
	}
	for _, c := range containers.Items {
		for _, port := range c.Ports {
			if port.PublicPort != 0 {
				ports = append(ports, port.PublicPort)
			}
		}
	}
	return ports
}

// ExpectSharedLoopback starts the SQS stand-in as a cluster's node is started. It
// listens on every interface, so this is only for a test inside a container.
func ExpectSharedLoopback(t *testing.T) {
	o := InDocker("shared", os.Getenv("ONCECHECK_TEST_IMAGE_SQS"), func(ctx context.Context, l *Launch, image string) (Identity, error) {
		return Identity{}, l.StartContainers(ctx, Container{
			Name: FirstNode, Image: image, HostNetwork: true, Endpoint: LocalEndpoint("http", netip.AddrPortFrom(Loopback, 4566)),
		})
	})
	server, err := Choice{Runtime: Docker, Name: o.Name, kind: Kind{Probe: ProbeQueue(sqs.Adapter{})}, offer: o}.Start(t.Context(), t.TempDir())
	if err == nil {
		err = server.Stop()
	}
	if err != nil {
		t.Error(err)
	}
}
