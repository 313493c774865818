package rabbitmq

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"os"
	"path"
	"path/filepath"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// rabbitMQNode is the set-up of a node that listens on this machine's loopback,
// be it a child process or a container.
type rabbitMQNode struct {
	name                    string
	peers, mapper, reporter netip.AddrPort
	endpoint                adapters.Endpoint
	// files go in its home folder, for its user's eyes only.
	files map[string]string
	// erlangArgs are for the server's own VM, and not the others that it starts.
	erlangArgs string
	answers    func(context.Context) error
}

const rabbitMQConfig = `listeners.tcp.1 = %s
distribution.listener.interface = 127.0.0.1
default_user = %s
default_pass = %s
log.console = true
log.console.use_colors = off
log.file = false
`

// rabbitMQClusterConfig has a net tick of 4 s for the usual 60, which is about
// how long a node takes to miss a silent peer.
const rabbitMQClusterConfig = `net_ticktime = 4
cluster_partition_handling = %s
cluster_formation.peer_discovery_backend = classic_config
cluster_formation.target_cluster_size_hint = %d
`

// autoheal is the default, since nothing else always brings a release before 4.2
// back together. Under pause_minority a node that was frozen stays apart.
const autoheal = "autoheal"

// mirrorPolicy is Erlang. A release without mirroring refuses it, and so fails to start.
const mirrorPolicy = `rabbit_policy:list() =/= [] orelse (ok = rabbit_policy:set(<<"/">>, <<"mirror">>, <<".">>,
    [{<<"ha-mode">>, <<"all">>}, {<<"ha-sync-mode">>, <<"automatic">>}], 0, <<"queues">>, <<"oncecheck">>)).
`

// planRabbitMQ sets up the nodes, and the port mapper and proxies between them.
func planRabbitMQ(l *servers.Launch) ([]*rabbitMQNode, error) {
	password, cookie := rand.Text(), rand.Text()
	var nodes []*rabbitMQNode
	for _, name := range servers.NodeNames(l.Spec.Nodes) {
		addrs, err := l.ReservePorts(4)
		if err != nil {
			return nil, err
		}
		n := &rabbitMQNode{
			name: name, peers: addrs[1], mapper: addrs[2], reporter: addrs[3],
			endpoint: amqpEndpoint(addrs[0], password),
			// Share the processors with the harness: no spinning.
			erlangArgs: "+sbwt none +sbwtdcpu none +sbwtdio none",
			files: map[string]string{
				".erlang.cookie":  cookie,
				"enabled_plugins": "[].\n",
				"rabbitmq.conf":   fmt.Sprintf(rabbitMQConfig, addrs[0], rabbitMQUser, password),
			},
		}
		if l.Spec.Nodes > 1 {
			n.joinCluster(l.Spec)
		}
		nodes = append(nodes, n)
	}
	mapper := newPortMapper()
	for _, n := range nodes {
		via, err := n.routeTo(l, nodes)
		if err != nil {
			return nil, err
		}
		if err := mapper.listen(l, n.mapper, via); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func erlangName(node string) string { return node + "@localhost" }

func (n *rabbitMQNode) joinCluster(spec servers.Spec) {
	config := fmt.Sprintf(rabbitMQClusterConfig, cmp.Or(spec.Partitions, autoheal), spec.Nodes)
	for i, name := range servers.NodeNames(spec.Nodes) {
		config += fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s\n", i+1, erlangName(name))
	}
	n.files["rabbitmq.conf"] += config

	if spec.Queue.Type == rabbitmq.Mirrored {
		n.files["booted.erl"] = mirrorPolicy
	}
	n.files["booted.erl"] += fmt.Sprintf("Port = %d.\n%s", n.reporter.Port(), reporterScript)
	// Quorum queues would have three members whatever the number of nodes. The
	// script runs once the node has booted; its path may hold spaces.
	n.erlangArgs += fmt.Sprintf(` -rabbit quorum_cluster_size %d -eval ok=file:eval(os:getenv("HOME")++"/booted.erl")`, spec.Nodes)

	// A probe's queue would need a majority, which another fault may be withholding.
	n.answers = func(ctx context.Context) error {
		if _, err := n.ask(ctx, aboutCluster); err != nil {
			return err
		}
		_, err := identifyAMQP(ctx, n.endpoint)
		return err
	}
}

// routeTo starts a proxy from this node to each of the others.
func (n *rabbitMQNode) routeTo(l *servers.Launch, nodes []*rabbitMQNode) (detours, error) {
	via := detours{}
	for _, peer := range nodes {
		if peer == n {
			continue
		}
		addr, err := l.Route(n.name, peer.name, peer.peers.String())
		if err != nil {
			return nil, err
		}
		proxy, err := netip.ParseAddrPort(addr)
		if err != nil {
			return nil, fmt.Errorf("the proxy from %s to %s: %w", n.name, peer.name, err)
		}
		via[peer.name] = proxy.Port()
	}
	return via, nil
}

// env returns the node's environment, given the folder that holds its files.
func (n *rabbitMQNode) env(home string) map[string]string {
	return map[string]string{
		"HOME":                  home,
		"RABBITMQ_NODENAME":     erlangName(n.name),
		"RABBITMQ_USE_LONGNAME": "false",
		"RABBITMQ_DIST_PORT":    fmt.Sprint(n.peers.Port()),
		"ERL_EPMD_PORT":         fmt.Sprint(n.mapper.Port()),
		"ERL_AFLAGS":            "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// These three do not exist, and keep the system's own from being read.
		"RABBITMQ_CONF_ENV_FILE":        path.Join(home, "rabbitmq-env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE": path.Join(home, "advanced.config"),
		"RABBITMQ_CONFIG_FILES":         path.Join(home, "conf.d"),

		"RABBITMQ_CONFIG_FILE":                path.Join(home, "rabbitmq.conf"),
		"RABBITMQ_ENABLED_PLUGINS_FILE":       path.Join(home, "enabled_plugins"),
		"RABBITMQ_MNESIA_BASE":                path.Join(home, "data"),
		"RABBITMQ_LOG_BASE":                   path.Join(home, "log"),
		"RABBITMQ_SCHEDULER_BIND_TYPE":        "u",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": n.erlangArgs,
		// The script then becomes the VM instead of forking it, so that when our
		// child has ended, its ports and files are free.
		"RUNNING_UNDER_SYSTEMD": "true",
	}
}

func startRabbitMQ(ctx context.Context, l *servers.Launch, script string) (servers.Identity, error) {
	nodes, err := planRabbitMQ(l)
	if err != nil {
		return servers.Identity{}, err
	}
	var members []servers.Member
	for _, n := range nodes {
		child, err := l.NewChild(n.name, script)
		if err != nil {
			return servers.Identity{}, err
		}
		for file, text := range n.files {
			if err := os.WriteFile(filepath.Join(child.Dir, file), []byte(text), 0o400); err != nil {
				return servers.Identity{}, err
			}
		}
		// conda-forge keeps the matching erl in the installation's own bin folder.
		child.Env = append(child.Env, "PATH="+filepath.Join(script, "../../../../bin")+":"+os.Getenv("PATH"))
		for name, value := range n.env(child.Dir) {
			child.Env = append(child.Env, name+"="+value)
		}
		members = append(members, servers.Member{Name: n.name, Endpoint: n.endpoint, Machine: child, Answers: n.answers})
	}
	if err := l.StartNodes(ctx, members...); err != nil {
		return servers.Identity{}, err
	}
	return finishRabbitMQ(ctx, l, nodes)
}

// startRabbitMQContainers starts a cluster on the host's network. On a network
// of their own, the nodes could not reach proxies that listen only on loopback.
func startRabbitMQContainers(ctx context.Context, l *servers.Launch, image string) (servers.Identity, error) {
	// The image's entry point gives the files in this folder to the server's user.
	const home = "/var/lib/rabbitmq"
	nodes, err := planRabbitMQ(l)
	if err != nil {
		return servers.Identity{}, err
	}
	var specs []servers.Container
	for _, n := range nodes {
		files := map[string][]byte{}
		for file, text := range n.files {
			files[path.Join(home, file)] = []byte(text)
		}
		password, _ := n.endpoint.URL.User.Password()
		specs = append(specs, servers.Container{
			Name: n.name, Image: image, Env: n.env(home), Secrets: []string{password},
			Files: files, PrivateFiles: true, HostNetwork: true, Endpoint: n.endpoint, Answers: n.answers,
		})
	}
	if err := l.StartContainers(ctx, specs...); err != nil {
		return servers.Identity{}, err
	}
	return finishRabbitMQ(ctx, l, nodes)
}

// finishRabbitMQ waits until nodes that have started are one cluster, and names it.
func finishRabbitMQ(ctx context.Context, l *servers.Launch, nodes []*rabbitMQNode) (servers.Identity, error) {
	if len(nodes) > 1 {
		cluster := rabbitMQCluster{nodes: nodes, queue: l.Spec.Queue}
		err := await(ctx, wholeTimeout, "the nodes did not form one cluster", func(ctx context.Context) error {
			if err := cluster.checkNodes(ctx); err != nil {
				return err
			}
			return l.Probe(ctx, nodes[0].endpoint)
		})
		if err != nil {
			return servers.Identity{}, err
		}
		l.Cluster = cluster
	}
	return identifyAMQP(ctx, nodes[0].endpoint)
}
