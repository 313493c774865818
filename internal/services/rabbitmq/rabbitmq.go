// Package rabbitmq describes RabbitMQ and runs it, alone or as a cluster.
package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	rabbitMQImage = "rabbitmq:4.2.5"
	// The last release with mirrored queues and a choice of partition handling.
	mirroringName  = "rabbitmq-3.13"
	mirroringImage = "rabbitmq:3.13.7"
	// rabbitMQUser is not guest, who may connect only from the server's own
	// loopback, and a published port is not that.
	rabbitMQUser = "oncecheck"
)

// Service describes RabbitMQ.
func Service() services.Service {
	mirroring := rabbitMQOffers(mirroringName, mirroringImage, locateMirroringRabbitMQ)
	for i := range mirroring {
		mirroring[i].OnlyByName = true
	}
	offers := slices.Concat(rabbitMQOffers("rabbitmq", rabbitMQImage, locateRabbitMQ), mirroring,
		[]servers.Offer{servers.AtEndpoint(parseAMQPURL, servers.SchemeIs("amqps"), identifyAMQP)})
	return services.Service{
		Kind: servers.Kind{Name: "rabbitmq", Offers: offers, Check: checkRabbitMQ, Probe: servers.ProbeQueue(rabbitmq.Adapter{})},
		// RabbitMQ 4.2 does not recover a quorum queue that is under a second old.
		Broker: &services.Broker{Adapter: rabbitmq.Adapter{}, Protocol: wire.AMQP091(), QueueSettling: 2 * time.Second},
	}
}

// rabbitMQOffers offers one release, in containers and as child processes.
func rabbitMQOffers(name, image string, locate func(context.Context) (string, error)) []servers.Offer {
	container := servers.InDocker(name, image, startRabbitMQContainer)
	native := servers.Installed(name, locate, startRabbitMQ)
	container.Durable, native.Durable = true, true
	container.FindCluster, native.FindCluster = servers.FindHostEngine, native.Find
	return []servers.Offer{container, native}
}

// checkRabbitMQ refuses what a server would accept and then ignore.
func checkRabbitMQ(spec servers.Spec) error {
	const useMirroring = "; set server.name to " + mirroringName
	modes := []string{autoheal, "pause_minority", "ignore"}
	switch mirrored := spec.Queue.Type == rabbitmq.Mirrored; {
	case mirrored && spec.Name != mirroringName:
		return servers.BadSpec("queue.type", "mirroring takes a policy that only the run's own server is given, and RabbitMQ 4 has none"+useMirroring)
	case mirrored && spec.Nodes <= 1:
		return servers.BadSpec("queue.type", "a mirrored queue needs other nodes for its mirrors; set server.nodes")
	case spec.Partitions != "" && !slices.Contains(modes, spec.Partitions):
		return servers.BadSpec("server.partitions", "%q is not one of %s", spec.Partitions, servers.List(modes))
	case spec.Partitions != "" && spec.Name != mirroringName:
		return servers.BadSpec("server.partitions", "RabbitMQ 4.2 keeps its metadata by Raft, and has no use for this"+useMirroring)
	}
	return nil
}

func parseAMQPURL(raw string) (adapters.Endpoint, error) {
	at, err := servers.ParseURL(raw, map[string]int{"amqp": 5672, "amqps": 5671})
	if err != nil {
		return at, err
	}
	if _, err := amqp.ParseURI(at.URL.String()); err != nil {
		return at, servers.BadSpec("endpoint", "not a valid AMQP URL; look at its virtual host and its query")
	}
	return at, nil
}

func amqpEndpoint(addr netip.AddrPort, password string) adapters.Endpoint {
	at := servers.LocalEndpoint("amqp", addr)
	at.URL.User, at.URL.Path = url.UserPassword(rabbitMQUser, password), "/"
	return at
}

// identifyAMQP reads what the server says of itself as a connection opens.
func identifyAMQP(ctx context.Context, at adapters.Endpoint) (servers.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, servers.ProbeTimeout)
	defer cancel()
	config := amqp.Config{Dial: func(network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, at.Dial)
		if err == nil {
			context.AfterFunc(ctx, func() { conn.Close() })
		}
		return conn, err
	}}
	if at.RootCAs != nil {
		config.TLSClientConfig = &tls.Config{RootCAs: at.RootCAs}
	}
	conn, err := amqp.DialConfig(at.URL.String(), config)
	if err != nil {
		return servers.Identity{}, fmt.Errorf("ask the server for its version: %w", cmp.Or(context.Cause(ctx), err))
	}
	defer conn.Close()
	product, _ := conn.Properties["product"].(string)
	version, _ := conn.Properties["version"].(string)
	return servers.Identity{Name: cmp.Or(product, "AMQP server"), Version: cmp.Or(version, servers.UnknownVersion)}, nil
}

func startRabbitMQContainer(ctx context.Context, l *servers.Launch, image string) (servers.Identity, error) {
	if l.Spec.Nodes > 1 {
		return startRabbitMQContainers(ctx, l, image)
	}
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return servers.Identity{}, err
	}
	password := rand.Text()
	at := amqpEndpoint(addrs[0], password)
	err = l.StartContainers(ctx, servers.Container{
		Name:     servers.FirstNode,
		Image:    image,
		Env:      map[string]string{"RABBITMQ_DEFAULT_USER": rabbitMQUser, "RABBITMQ_DEFAULT_PASS": password},
		Secrets:  []string{password},
		Ports:    map[int]netip.AddrPort{5672: addrs[0]},
		Endpoint: at,
	})
	if err != nil {
		return servers.Identity{}, err
	}
	return identifyAMQP(ctx, at)
}

func locateRabbitMQ(context.Context) (string, error) {
	return startScript("rabbitmq-server", "install the package rabbitmq-server from conda-forge or Debian, or rabbitmq from Homebrew")
}

// locateMirroringRabbitMQ finds 3.13 under a name of its own, so that it can be
// installed beside a current release.
func locateMirroringRabbitMQ(context.Context) (string, error) {
	return startScript("rabbitmq-server-3.13", "run scripts/install-servers.sh --nightly, or make a link of that name to the rabbitmq-server of a 3.13 installation")
}

// startScript returns RabbitMQ's own start script. What packagers put on PATH
// may be a wrapper that switches to the system's user and data.
func startScript(program, howToGet string) (string, error) {
	found, err := servers.OnPath(program, howToGet)
	if err != nil {
		return "", err
	}
	for _, dir := range []string{".", "../lib/rabbitmq/bin", "../libexec/sbin"} {
		script, err := filepath.EvalSymlinks(filepath.Join(filepath.Dir(found), dir, "rabbitmq-server"))
		if err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(script), "rabbitmq-env")); err == nil {
			return script, nil
		}
	}
	return "", fmt.Errorf("%s is not RabbitMQ's own start script; put the sbin folder of a RabbitMQ installation first on PATH", found)
}
