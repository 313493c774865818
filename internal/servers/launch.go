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
func (c Choice) Start(ctx context.Context, logDir string) (Server, error) {
	if err := os.MkdirAll(logDir, 0o755); err != nil {
		return nil, fmt.Errorf("make the folder for server logs: %w", err)
	}
	if c.Spec.Nodes > 1 && c.Route == nil {
		return nil, errors.New("a cluster needs a route between its nodes")
	}
	process.RemoveAbandonedFolders()

	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	l := &Launch{Spec: c.Spec, Probe: c.kind.Probe, name: c.Name, logDir: logDir, Route: c.Route, abort: abort}
	id, err := c.offer.start(ctx, l)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s (%s): %w", c.Name, c.Runtime, err), l.CleanUp())
	}
	s := &server{
		info:  history.Server{Name: id.Name, Version: id.Version, Runtime: string(c.Runtime)},
		nodes: l.nodes,
		stop:  sync.OnceValue(l.CleanUp),
	}
	if l.Cluster != nil {
		return clustered{s, l.Cluster}, nil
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

// Launch collects the parts of a server while it starts.
type Launch struct {
	Spec Spec
	// Probe is that of the server's [Kind].
	Probe  func(context.Context, adapters.Endpoint) error
	name   string
	logDir string
	Route  func(from, to, upstream string) (string, error)
	// abort ends the start-up with a reason.
	abort context.CancelCauseFunc

	nodes []Node
	// Cluster is set for a server of several nodes.
	Cluster  Cluster
	cleanups []func() error
}

// OnStop adds a step to the clean-up, which runs the steps last to first.
func (l *Launch) OnStop(step func() error) { l.cleanups = append(l.cleanups, step) }

// CleanUp undoes all that the launch has done.
func (l *Launch) CleanUp() error {
	var errs []error
	for _, step := range slices.Backward(l.cleanups) {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}

// dataDir makes a private folder that lasts until the server stops.
func (l *Launch) dataDir() (string, error) {
	dir, err := process.NewFolder()
	if err != nil {
		return "", fmt.Errorf("make the server's data folder: %w", err)
	}
	l.OnStop(func() error { return os.RemoveAll(dir) })
	return dir, nil
}

// openLog opens the log for one part of the server, until the server stops.
func (l *Launch) openLog(part string) (*os.File, error) {
	log, err := os.OpenFile(filepath.Join(l.logDir, l.name+"-"+part+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	l.OnStop(log.Close)
	return log, nil
}

// Member is what a runtime knows of one node.
type Member struct {
	Name     string
	Endpoint adapters.Endpoint
	Machine  machine
	// Answers, if set, takes the place of the probe, for a node that cannot take
	// a message without the help of others.
	Answers func(context.Context) error
}

// FirstNode is the name of a server's first node.
const FirstNode = "n1"

// StartNodes starts the members side by side, and returns once all answer.
func (l *Launch) StartNodes(ctx context.Context, members ...Member) error {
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
func (l *Launch) startHelper(ctx context.Context, name string, m machine) error {
	life, err := l.manage(Member{Name: name, Machine: m}).boot(ctx)
	if err != nil {
		return err
	}
	go func() { l.abort(life.death(name)) }()
	return nil
}

func (l *Launch) manage(m Member) *node {
	if m.Answers == nil {
		m.Answers = func(ctx context.Context) error { return l.Probe(ctx, m.Endpoint) }
	}
	n := &node{member: m}
	l.OnStop(n.retire)
	return n
}
