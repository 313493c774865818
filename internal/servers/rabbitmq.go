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

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	rabbitMQImage = "rabbitmq:4.2.5"
	// rabbitMQUser is not guest, who may connect only from the server's own
	// loopback, and a published port is not that.
	rabbitMQUser = "oncecheck"
)

func rabbitMQBroker() broker {
	container := inDocker("rabbitmq", rabbitMQImage, startRabbitMQContainer)
	native := installed("rabbitmq", locateRabbitMQ, startRabbitMQ)
	container.durable, native.durable = true, true
	return broker{
		name:     "rabbitmq",
		adapter:  rabbitmq.Adapter{},
		protocol: wire.AMQP091(),
		offers:   []offer{container, native, external(parseAMQPURL, identifyAMQP)},
	}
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

// locateRabbitMQ returns RabbitMQ's own start script. What packagers put on
// PATH may be a wrapper that switches to the system's user and data.
func locateRabbitMQ(context.Context) (string, error) {
	found, err := onPath("rabbitmq-server", "install the package rabbitmq-server from conda-forge or Debian, or rabbitmq from Homebrew")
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

func startRabbitMQ(ctx context.Context, l *launch, script string) (identity, error) {
	shared := rabbitMQCluster{script: script, password: rand.Text(), cookie: rand.Text(), mapper: newPortMapper()}
	node, err := shared.newNode(l, firstNode)
	if err != nil {
		return identity{}, err
	}
	if err := l.startNodes(ctx, node); err != nil {
		return identity{}, err
	}
	return identifyAMQP(ctx, node.endpoint)
}

// rabbitMQCluster is what the nodes of a native RabbitMQ have in common.
type rabbitMQCluster struct {
	script, password, cookie string
	mapper                   *portMapper
}

const rabbitMQConfig = `listeners.tcp.1 = %s
distribution.listener.interface = 127.0.0.1
default_user = %s
default_pass = %s
log.console = true
log.console.use_colors = off
log.file = false
`

func (c rabbitMQCluster) newNode(l *launch, name string) (member, error) {
	addrs, err := l.reservePorts(3)
	if err != nil {
		return member{}, err
	}
	clients, peers, mapper := addrs[0], addrs[1], addrs[2]
	if err := c.mapper.listen(l, mapper); err != nil {
		return member{}, err
	}
	child, err := l.newChild(name, c.script)
	if err != nil {
		return member{}, err
	}
	in := func(file string) string { return filepath.Join(child.dir, file) }
	for file, text := range map[string]string{
		".erlang.cookie":  c.cookie,
		"enabled_plugins": "[].\n",
		"rabbitmq.conf":   fmt.Sprintf(rabbitMQConfig, clients, rabbitMQUser, c.password),
	} {
		if err := os.WriteFile(in(file), []byte(text), 0o400); err != nil {
			return member{}, err
		}
	}
	child.env = append(child.env,
		// conda-forge keeps the matching erl in the installation's own bin folder.
		"PATH="+filepath.Join(c.script, "../../../../bin")+":"+os.Getenv("PATH"),
		"RABBITMQ_NODENAME="+name+"@localhost",
		fmt.Sprint("RABBITMQ_DIST_PORT=", peers.Port()),
		fmt.Sprint("ERL_EPMD_PORT=", mapper.Port()),
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// These three do not exist, and keep the system's own from being read.
		"RABBITMQ_CONF_ENV_FILE="+in("rabbitmq-env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+in("advanced.config"),
		"RABBITMQ_CONFIG_FILES="+in("conf.d"),
		"RABBITMQ_CONFIG_FILE="+in("rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+in("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE="+in("data"),
		"RABBITMQ_LOG_BASE="+in("log"),
		// Share the processors with the harness: no pinning and no spinning.
		"RABBITMQ_SCHEDULER_BIND_TYPE=u",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+sbwt none +sbwtdcpu none +sbwtdio none",
		// The script then becomes the VM instead of forking it, so that when our
		// child has ended, its ports and files are free.
		"RUNNING_UNDER_SYSTEMD=true",
	)
	return member{name, amqpEndpoint(clients, c.password), child}, nil
}
