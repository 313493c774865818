package servers

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/version"
)

// frontEnd serves one wire protocol on the simulator's queue model.
type frontEnd interface {
	Serve(net.Listener) error
	Close() error
}

// simulation describes the simulator for one broker.
type simulation struct {
	// title is the broker's name in prose, such as "SQS".
	title string
	ports int
	// frontEnds makes one front end for each port, anew at every start.
	frontEnds func(*simulator.Broker) []frontEnd
	// endpoint is given one address for each port.
	endpoint func([]netip.AddrPort) adapters.Endpoint
}

// simulated offers the simulator, in this process.
func simulated(sim simulation) offer {
	return offer{
		runtime: Builtin,
		name:    "simulator",
		durable: true,
		check: func(spec Spec) error {
			_, err := newModel(spec)
			return err
		},
		find:  func(context.Context) (string, error) { return "part of this program", nil },
		start: sim.start,
	}
}

func newModel(spec Spec) (*simulator.Broker, error) {
	if err := checkReplicas(spec); err != nil {
		return nil, err
	}
	model, err := simulator.New(simulator.Options{Bugs: spec.Bugs, Replicas: spec.Replicas, Seed: spec.Seed})
	if err != nil {
		return nil, badSpec("server.bugs", "%v", err)
	}
	return model, nil
}

func (sim simulation) start(ctx context.Context, l *launch) (identity, error) {
	model, err := newModel(l.spec)
	if err != nil {
		return identity{}, err
	}
	id := identity{name: "Oncecheck " + sim.title + " simulator", version: version.String()}
	names := NodeNames(l.spec.Replicas.Size())
	if replicas := l.spec.Replicas; replicas != nil {
		id.name += " (a model of " + replicas.String() + ")"
		l.cluster = replicaSet{model, names}
	}
	var members []member
	for _, name := range names {
		addrs, err := l.reservePorts(sim.ports)
		if err != nil {
			return identity{}, err
		}
		machine := &inProcess{addrs: addrs, frontEnds: func() []frontEnd { return sim.frontEnds(model) }}
		members = append(members, member{name: name, endpoint: sim.endpoint(addrs), machine: machine})
	}
	return id, l.startNodes(ctx, members...)
}

// inProcess is the simulator's machine. Its front ends and their sockets last
// one life, and the model behind them is what a real broker keeps on disk.
type inProcess struct {
	addrs     []netip.AddrPort
	frontEnds func() []frontEnd
	sockets   *sockets
}

func (m *inProcess) boot(context.Context) (*life, error) {
	sockets := newSockets()
	var listeners []net.Listener
	for _, addr := range m.addrs {
		listener, err := sockets.listen(addr)
		if err != nil {
			sockets.closeAll()
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	m.sockets = sockets

	fronts := m.frontEnds()
	errs := make([]error, len(fronts))
	var serving sync.WaitGroup
	for i, front := range fronts {
		serving.Go(func() {
			err := front.Serve(listeners[i])
			sockets.closeAll() // If one front end ends, the whole node does.
			errs[i] = errors.Join(err, front.Close())
		})
	}
	life := newLife("")
	go func() {
		serving.Wait()
		how := "closed"
		if err := errors.Join(errs...); err != nil {
			how = err.Error()
		}
		life.end(how)
	}()
	return life, nil
}

func (m *inProcess) signal(_ context.Context, s signal) error {
	switch s {
	case kill, terminate: // The model has nothing to flush.
		m.sockets.closeAll()
	case freeze:
		m.sockets.freeze()
	case thaw:
		m.sockets.thaw()
	}
	return nil
}
