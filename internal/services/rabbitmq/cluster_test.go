package rabbitmq

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// Answers of a reporter. A frozen one says nothing, and keeps the connection open.
const (
	seesAll   = `{"running":["n1@localhost","n2@localhost","n3@localhost"],"partitions":[]}`
	followsN1 = `{"leader":"n1@localhost","members":["n1@localhost","n2@localhost","n3@localhost"],"online":true}`
	followsN2 = `{"leader":"n2@localhost","members":["n1@localhost","n2@localhost","n3@localhost"],"online":true}`
	stopped   = `{"problem":"RabbitMQ is not running on it"}`
	frozen    = ""
)

// answers holds what a node says of the cluster, and of any queue.
type answers struct{ cluster, queue string }

// clusterSaying returns a cluster whose reporters give fixed answers.
func clusterSaying(t *testing.T, all ...answers) rabbitMQCluster {
	c := rabbitMQCluster{queue: adapters.Queue{Name: "q", Type: "quorum"}}
	for i, name := range servers.NodeNames(len(all)) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				answer := all[i].queue
				if question, _ := bufio.NewReader(conn).ReadString('\n'); question == "\n" {
					answer = all[i].cluster
				}
				_, _ = io.WriteString(conn, answer)
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}
		}()
		c.nodes = append(c.nodes, &rabbitMQNode{name: name, reporter: netip.MustParseAddrPort(listener.Addr().String())})
	}
	return c
}

func TestOneNodeOutOfStepKeepsAClusterFromBeingWhole(t *testing.T) {
	t.Parallel()
	well := answers{seesAll, followsN1}
	if err := clusterSaying(t, well, well, well).AwaitWhole(t.Context()); err != nil {
		t.Errorf("with all well: %v", err)
	}
	for want, third := range map[string]answers{
		"n3: RabbitMQ is not running on it":         {stopped, stopped},
		"n3 does not see n1, n2":                    {`{"running":["n3@localhost"]}`, followsN1},
		"n3 reports a partition from n1":            {strings.Replace(seesAll, "[]", `["n1@localhost"]`, 1), followsN1},
		"queue q: n3 follows n2, and n1 follows n1": {seesAll, followsN2},
		"queue q: n3 knows of no full copy on n2":   {seesAll, strings.Replace(followsN1, `"n2@localhost",`, "", 1)},
		"queue q: the copy on n3 is not online":     {seesAll, strings.Replace(followsN1, "true", "false", 1)},
	} {
		if err := clusterSaying(t, well, well, third).checkWhole(t.Context()); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLeaderIsTheMajoritysView(t *testing.T) {
	t.Parallel()
	for _, first := range []string{followsN1, stopped, frozen} {
		c := clusterSaying(t, answers{queue: first}, answers{queue: followsN2}, answers{queue: followsN2})
		if leader, err := c.Leader(t.Context()); leader != "n2" || err != nil {
			t.Errorf("while n1 says %q: got %q, %v", first, leader, err)
		}
	}
	c := clusterSaying(t, answers{queue: followsN1}, answers{queue: stopped}, answers{queue: stopped})
	if leader, err := c.vote(t.Context()); err == nil || !strings.Contains(err.Error(), "n1 names n1") {
		t.Errorf("without a majority: got %q, %v", leader, err)
	}
}

func TestAwaitGivesUpWithWhatItSaw(t *testing.T) {
	t.Parallel()
	err := await(t.Context(), time.Millisecond, "not whole", func(context.Context) error { return errors.New("n2 is down") })
	if err == nil || err.Error() != "not whole within 1ms: n2 is down" {
		t.Errorf("got %v", err)
	}
}
