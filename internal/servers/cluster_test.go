//go:build integration && linux

package servers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/nemesis"
)

func TestIntegrationCluster(t *testing.T) {
	dir := privateTemp(t)
	exerciseCluster(t, servers.Spec{Service: "rabbitmq", Runtime: servers.Native}, freezeLeader)
	expectNothingLeft(t, dir)
}

func TestNightlyClusterOutlivesAllItsNodes(t *testing.T) {
	dir := privateTemp(t)
	exerciseCluster(t, servers.Spec{Service: "rabbitmq", Runtime: servers.Native}, freezeLeader, killAll)
	expectNothingLeft(t, dir)
}

func TestNightlyDockerCluster(t *testing.T) {
	exerciseCluster(t, dockerSpec(t, "rabbitmq"), freezeLeader, killAll)
	expectNoContainers(t, os.Getpid())
}

// exerciseCluster wants three nodes to keep a message through some ordeals.
func exerciseCluster(t *testing.T, spec servers.Spec, ordeals ...func(*testing.T, servers.Cluster, []servers.Node)) {
	ctx := t.Context()
	spec.Nodes, spec.Queue = 3, adapters.Queue{Name: "lifecycle", Type: "quorum"}
	choice, err := catalog.Choose(ctx, spec)
	must(t, err)
	network := nemesis.NewNetwork(1)
	defer network.Close()
	var routes []string
	var peerPort string
	choice.Route = func(from, to, upstream string) (string, error) {
		routes = append(routes, from+to)
		_, peerPort, _ = strings.Cut(upstream, ":")
		return network.RouteNodes(from, to, upstream)
	}
	server, err := choice.Start(ctx, t.TempDir())
	must(t, err)
	defer func() { must(t, server.Stop()) }()
	if got := fmt.Sprint(routes); got != "[n1n2 n1n3 n2n1 n2n3 n3n1 n3n2]" {
		t.Errorf("routes: %s", got)
	}
	expectLoopbackListeners(t, processesWith("RABBITMQ_DIST_PORT="+peerPort))

	cluster, nodes := server.(servers.Cluster), server.Nodes()
	q := newQueue(t, "rabbitmq", nodes[0].Endpoint())
	must(t, cluster.AwaitWhole(ctx))
	must(t, q.send(ctx, "kept"))
	for _, ordeal := range ordeals {
		ordeal(t, cluster, nodes)
		must(t, cluster.AwaitWhole(ctx))
	}
	q.at = nodes[2].Endpoint()
	q.expect(t, "kept")
}

func freezeLeader(t *testing.T, cluster servers.Cluster, nodes []servers.Node) {
	ctx := t.Context()
	old, err := cluster.Leader(ctx)
	must(t, err)
	leader := nodes[slices.Index(servers.NodeNames(3), old)].(servers.Process)
	must(t, leader.Pause(ctx))
	eventually(t, "another node leads", func() bool {
		now, err := cluster.Leader(ctx)
		return err == nil && now != old
	})
	brief, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := cluster.AwaitWhole(brief); err == nil || !strings.Contains(err.Error(), old+" does not answer") {
		t.Errorf("with %s frozen, AwaitWhole returned %v", old, err)
	}
	must(t, leader.Resume(ctx))
}

func killAll(t *testing.T, _ servers.Cluster, nodes []servers.Node) {
	for _, act := range []func(servers.Process, context.Context) error{servers.Process.Kill, servers.Process.Start} {
		errs := make([]error, len(nodes))
		var group sync.WaitGroup
		for i, node := range nodes {
			group.Go(func() { errs[i] = act(node.(servers.Process), t.Context()) })
		}
		group.Wait()
		must(t, errors.Join(errs...))
	}
}
