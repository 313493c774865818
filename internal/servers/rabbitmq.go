package servers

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

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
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

func rabbitMQBroker() broker {
	mirroring := rabbitMQOffers(mirroringName, mirroringImage, locateMirroringRabbitMQ)
	for i := range mirroring {
		mirroring[i].onlyByName = true
	}
	return broker{
		name:     "rabbitmq",
		adapter:  rabbitmq.Adapter{},
		protocol: wire.AMQP091(),
		check:    checkRabbitMQ,
		offers: slices.Concat(rabbitMQOffers("rabbitmq", rabbitMQImage, locateRabbitMQ), mirroring,
			[]offer{external(parseAMQPURL, identifyAMQP)}),
	}
}

// rabbitMQOffers offers one release, in containers and as child processes.
func rabbitMQOffers(name, image string, locate func(context.Context) (string, error)) []offer {
	container := inDocker(name, image, startRabbitMQContainer)
	native := installed(name, locate, startRabbitMQ)
	container.durable, native.durable = true, true
	container.findCluster, native.findCluster = findHostEngine, native.find
	return []offer{container, native}
}

// checkRabbitMQ refuses what a server would accept and then ignore.
func checkRabbitMQ(spec Spec) error {
	const useMirroring = "; set server.name to " + mirroringName
	modes := []string{autoheal, "pause_minority", "ignore"}
	switch mirrored := spec.Queue.Type == rabbitmq.Mirrored; {
	case mirrored && spec.Name != mirroringName:
		return badSpec("queue.type", "mirroring takes a policy that only the run's own server is given, and RabbitMQ 4 has none"+useMirroring)
	case mirrored && spec.Nodes <= 1:
		return badSpec("queue.type", "a mirrored queue needs other nodes for its mirrors; set server.nodes")
	case spec.Partitions != "" && !slices.Contains(modes, spec.Partitions):
		return badSpec("server.partitions", "%q is not one of %s", spec.Partitions, list(modes))
	case spec.Partitions != "" && spec.Name != mirroringName:
		return badSpec("server.partitions", "RabbitMQ 4.2 keeps its metadata by Raft, and has no use for this"+useMirroring)
	}
	return nil
}

func parseAMQPURL(raw string) (adapters.Endpoint, error) {
	at, err := parseURL(raw, map[string]int{"amqp": 5672, "amqps": 5671})
	if err != nil {
		return at, err
	}
	if _, err := amqp.ParseURI(at.URL.String()); err != nil {
		return at, badSpec("endpoint", "not a valid AMQP URL; look at its virtual host and its query")
	}
	return at, nil
}

func amqpEndpoint(addr netip.AddrPort, password string) adapters.Endpoint {
	at := localEndpoint("amqp", addr)
	at.URL.User, at.URL.Path = url.UserPassword(rabbitMQUser, password), "/"
	return at
}

// identifyAMQP reads what the server says of itself as a connection opens.
func identifyAMQP(ctx context.Context, at adapters.Endpoint) (identity, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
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
		return identity{}, fmt.Errorf("ask the server for its version: %w", cmp.Or(context.Cause(ctx), err))
	}
	defer conn.Close()
	product, _ := conn.Properties["product"].(string)
	version, _ := conn.Properties["version"].(string)
	return identity{cmp.Or(product, "AMQP server"), cmp.Or(version, unknownVersion)}, nil
}

func startRabbitMQContainer(ctx context.Context, l *launch, image string) (identity, error) {
	if l.spec.Nodes > 1 {
		return startRabbitMQContainers(ctx, l, image)
	}
	addrs, err := l.reservePorts(1)
	if err != nil {
		return identity{}, err
	}
	password := rand.Text()
	at := amqpEndpoint(addrs[0], password)
	err = l.startContainers(ctx, containerSpec{
		name:     firstNode,
		image:    image,
		env:      map[string]string{"RABBITMQ_DEFAULT_USER": rabbitMQUser, "RABBITMQ_DEFAULT_PASS": password},
		secrets:  []string{password},
		ports:    map[int]netip.AddrPort{5672: addrs[0]},
		endpoint: at,
	})
	if err != nil {
		return identity{}, err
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
	found, err := onPath(program, howToGet)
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
