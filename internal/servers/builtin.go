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

// FrontEnd serves one wire protocol on the simulator's queue model.
type FrontEnd interface {
	Serve(net.Listener) error
	Close() error
}

// Simulation describes the simulator for one broker.
type Simulation struct {
	// Title is the broker's name in prose, such as "SQS".
	Title string
	Ports int
	// FrontEnds makes one front end for each port, anew at every start.
	FrontEnds func(*simulator.Broker) []FrontEnd
	// Endpoint is given one address for each port.
	Endpoint func([]netip.AddrPort) adapters.Endpoint
}

// Simulated offers the simulator, in this process.
func Simulated(sim Simulation) Offer {
	return Offer{
		Runtime: Builtin,
		Name:    "simulator",
		Durable: true,
		Check: func(spec Spec) error {
			_, err := newModel(spec)
			return err
		},
		Find:  func(context.Context) (string, error) { return "part of this program", nil },
		start: sim.start,
	}
}

func newModel(spec Spec) (*simulator.Broker, error) {
	if err := checkReplicas(spec); err != nil {
		return nil, err
	}
	model, err := simulator.New(simulator.Options{Bugs: spec.Bugs, Replicas: spec.Replicas, Seed: spec.Seed})
	if err != nil {
		return nil, BadSpec("server.bugs", "%v", err)
	}
	return model, nil
}

func (sim Simulation) start(ctx context.Context, l *Launch) (Identity, error) {
	model, err := newModel(l.Spec)
	if err != nil {
		return Identity{}, err
	}
	id := Identity{Name: "Oncecheck " + sim.Title + " simulator", Version: version.String()}
	names := NodeNames(l.Spec.Replicas.Size())
	if replicas := l.Spec.Replicas; replicas != nil {
		id.Name += " (a model of " + replicas.String() + ")"
		l.Cluster = replicaSet{model, names}
	}
	var members []Member
	for _, name := range names {
		addrs, err := l.ReservePorts(sim.Ports)
		if err != nil {
			return Identity{}, err
		}
		machine := &inProcess{addrs: addrs, frontEnds: func() []FrontEnd { return sim.FrontEnds(model) }}
		members = append(members, Member{Name: name, Endpoint: sim.Endpoint(addrs), Machine: machine})
	}
	return id, l.StartNodes(ctx, members...)
}

// inProcess is the simulator's machine. Its front ends and their sockets last
// one life, and the model behind them is what a real broker keeps on disk.
type inProcess struct {
	addrs     []netip.AddrPort
	frontEnds func() []FrontEnd
	sockets   *Sockets
}

func (m *inProcess) Boot(context.Context) (*Life, error) {
	sockets := NewSockets()
	var listeners []net.Listener
	for _, addr := range m.addrs {
		listener, err := sockets.Listen(addr)
		if err != nil {
			sockets.CloseAll()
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
			sockets.CloseAll() // If one front end ends, the whole node does.
			errs[i] = errors.Join(err, front.Close())
		})
	}
	life := NewLife("")
	go func() {
		serving.Wait()
		how := "closed"
		if err := errors.Join(errs...); err != nil {
			how = err.Error()
		}
		life.End(how)
	}()
	return life, nil
}

func (m *inProcess) Signal(_ context.Context, s Signal) error {
	switch s {
	case Kill, Terminate: // The model has nothing to flush.
		m.sockets.CloseAll()
	case Freeze:
		m.sockets.freeze()
	case Thaw:
		m.sockets.thaw()
	}
	return nil
}
