package servers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/process"
)

// Start starts the server and returns once it has answered a real request. Its
// output goes to *.log files in logDir. Cancelling ctx abandons the start and
// cleans up; once Start has returned, ctx has no hold on the server.
func (p Plan) Start(ctx context.Context, logDir string) (Server, error) {
	if err := os.MkdirAll(logDir, 0o755); err != nil {
		return nil, fmt.Errorf("make the folder for server logs: %w", err)
	}
	if p.spec.Nodes > 1 && p.Route == nil {
		return nil, errors.New("a cluster needs a route between its nodes")
	}
	process.RemoveAbandonedFolders()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	l := &launch{spec: p.spec, adapter: p.broker.adapter, name: p.Name, logDir: logDir, route: p.Route, abort: abort}
	id, err := p.offer.start(ctx, l)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s (%s): %w", p.Name, p.Runtime, err), l.cleanUp())
	}
	s := &server{
		info:  history.Server{Name: id.name, Version: id.version, Runtime: string(p.Runtime)},
		nodes: l.nodes,
		stop:  sync.OnceValue(l.cleanUp),
	}
	if l.cluster != nil {
		return clustered{s, l.cluster}, nil
	}
	return s, nil
}

type clustered struct {
	Server
	Cluster
}

type server struct {
	info  history.Server
	nodes []Node
	stop  func() error
}

func (s *server) Info() history.Server { return s.info }
func (s *server) Nodes() []Node        { return slices.Clone(s.nodes) }
func (s *server) Stop() error          { return s.stop() }

// launch collects the parts of a server while it starts.
type launch struct {
	spec    Spec
	adapter adapters.Adapter
	name    string
	logDir  string
	route   func(from, to, upstream string) (string, error)
	// abort ends the start-up with a reason.
	abort context.CancelCauseFunc

	nodes []Node
	// cluster is set for a server of several nodes.
	cluster  Cluster
	cleanups []func() error
}

// onStop adds a step to the clean-up, which runs the steps last to first.
func (l *launch) onStop(step func() error) { l.cleanups = append(l.cleanups, step) }

func (l *launch) cleanUp() error {
	var errs []error
	for _, step := range slices.Backward(l.cleanups) {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}

// dataDir makes a private folder that lasts until the server stops.
func (l *launch) dataDir() (string, error) {
	dir, err := process.NewFolder()
	if err != nil {
		return "", fmt.Errorf("make the server's data folder: %w", err)
	}
	l.onStop(func() error { return os.RemoveAll(dir) })
	return dir, nil
}

// openLog opens the log for one part of the server, until the server stops.
func (l *launch) openLog(part string) (*os.File, error) {
	log, err := os.OpenFile(filepath.Join(l.logDir, l.name+"-"+part+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	l.onStop(log.Close)
	return log, nil
}

// member is what a runtime knows of one node.
type member struct {
	name     string
	endpoint adapters.Endpoint
	machine  machine
	// answers, if set, takes the place of the probe, for a node that cannot take
	// a message without the help of others.
	answers func(context.Context) error
}

// firstNode is the name of a server's first node.
const firstNode = "n1"

// startNodes starts the members side by side, and returns once all answer.
func (l *launch) startNodes(ctx context.Context, members ...member) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range members {
		n := l.manage(m)
		l.nodes = append(l.nodes, n)
		group.Go(func() error { return n.Start(ctx) })
	}
	return group.Wait()
}

// startHelper starts a part that the nodes depend on and clients never see.
// If it ends during the start-up, the start-up fails.
func (l *launch) startHelper(ctx context.Context, name string, m machine) error {
	life, err := l.manage(member{name: name, machine: m}).boot(ctx)
	if err != nil {
		return err
	}
	go func() { l.abort(life.death(name)) }()
	return nil
}

func (l *launch) manage(m member) *node {
	n := &node{member: m, adapter: l.adapter}
	l.onStop(n.retire)
	return n
}
