package rabbitmq

import (
	"context"
	_ "embed" // for the reporter
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"time"
)

//go:embed reporter.erl
var reporterScript string

// reportTimeout is met by a node that is frozen: a dead one refuses at once.
const reportTimeout = 5 * time.Second

// view is what one node says of the cluster, or of a queue.
type view struct {
	// Problem says why it has nothing to tell.
	Problem string `json:"problem"`

	// Running holds the nodes that it is connected to and sees running, and
	// Partitions those whose data it knows to have parted from its own.
	Running    []nodeName `json:"running"`
	Partitions []nodeName `json:"partitions"`

	Leader  nodeName   `json:"leader"`
	Members []nodeName `json:"members"`
	// Online says that its own copy of the queue, if it has one, is at work.
	Online bool `json:"online"`
}

// nodeName is one of [NodeNames], read from the node's name in Erlang.
type nodeName string

func (n *nodeName) UnmarshalText(text []byte) error {
	*n = nodeName(strings.TrimSuffix(string(text), erlangName("")))
	return nil
}

// aboutCluster is the question that names no queue.
const aboutCluster = ""

// ask puts a question to the node's reporter: the name of a queue, or [aboutCluster].
func (n *rabbitMQNode) ask(ctx context.Context, question string) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.reporter.String())
	if errors.Is(err, syscall.ECONNREFUSED) {
		return view{}, fmt.Errorf("%s is down or still starting", n.name)
	}
	if err != nil {
		return view{}, fmt.Errorf("%s does not answer", n.name)
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	var v view
	if _, err = fmt.Fprintln(conn, question); err == nil {
		err = json.NewDecoder(conn).Decode(&v)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return view{}, fmt.Errorf("%s does not answer", n.name)
	case err != nil:
		return view{}, fmt.Errorf("ask %s: %w", n.name, err)
	case v.Problem != "":
		return view{}, fmt.Errorf("%s: %s", n.name, v.Problem)
	}
	return v, nil
}
