package nemesis

import (
	"fmt"
	"strings"
	"sync"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Network is a set of named proxies on loopback, one for each client or for
// each ordered pair of nodes, so that a fault can touch one and spare the rest.
type Network struct {
	server *toxiproxy.ApiServer
	seed   uint64
	// dialTimeout bounds each connection to an upstream server.
	dialTimeout time.Duration
	holds       holds

	mu    sync.Mutex
	links map[string]*link
}

// NewNetwork returns a network with no proxies. The seed drives its jitter.
func NewNetwork(seed uint64) *Network {
	registerToxic()
	return &Network{
		server:      toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()),
		seed:        seed,
		dialTimeout: 10 * time.Second,
		links:       map[string]*link{},
		holds:       holds{held: map[*Crossing]struct{}{}},
	}
}

// Route starts the named proxy to upstream and returns its address. Faults can
// be aimed at its traffic only if newSession is given to read it.
func (n *Network) Route(name, upstream string, newSession func() wire.Session) (string, error) {
	return n.RouteTapped(name, upstream, newSession, nil)
}

// RouteTapped is like [Network.Route], and shows the traffic to a tap.
func (n *Network) RouteTapped(name, upstream string, newSession func() wire.Session, tap Tap) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	l := &link{
		name:        name,
		network:     n,
		newSession:  newSession,
		tap:         tap,
		proxy:       toxiproxy.NewProxy(n.server, name, "127.0.0.1:0", upstream),
		rng:         newRand(n.seed + uint64(len(n.links))),
		connections: map[*connection]struct{}{},
	}
	// Toxiproxy can hang when a toxic is added or removed under load, so each way
	// gets one toxic for good, and faults are switched in the link's own state.
	for way, stream := range []string{wire.ToBroker: "upstream", wire.ToClient: "downstream"} {
		spec := fmt.Sprintf(`{"type":%q,"stream":%q}`, toxicType, stream)
		wrapper, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(spec))
		if err != nil {
			return "", fmt.Errorf("set up the proxy for %s: %w", name, err)
		}
		*wrapper.Toxic.(*toxic) = toxic{link: l, way: wire.Way(way)}
	}
	addr, err := l.serve()
	if err != nil {
		return "", fmt.Errorf("start the proxy for %s: %w", name, err)
	}
	n.links[name] = l
	return addr, nil
}

// RouteNodes starts the proxy by which one node reaches another.
func (n *Network) RouteNodes(from, to, upstream string) (string, error) {
	return n.Route(nodeLink(from, to), upstream, nil)
}

func nodeLink(from, to string) string { return from + "→" + to }

// Close stops the named proxies and closes both sides of their connections.
// Without names it stops them all, and ends every hold.
func (n *Network) Close(names ...string) {
	for _, l := range n.named(names) {
		l.close()
	}
	if len(names) == 0 {
		n.holds.releaseAll()
	}
}

// named returns the links with these names, or all if there are none.
func (n *Network) named(names []string) []*link {
	n.mu.Lock()
	defer n.mu.Unlock()
	var links []*link
	for _, name := range names {
		if l := n.links[name]; l != nil {
			links = append(links, l)
		}
	}
	if len(names) == 0 {
		for _, l := range n.links {
			links = append(links, l)
		}
	}
	return links
}

// impair puts a network fault on the named links. The function that it returns
// heals them and says how often each was hit.
func (n *Network) impair(fault Fault, names []string) (heal func() map[string]int) {
	links := n.named(names)
	effects := make([]*effect, len(links))
	for i, l := range links {
		effects[i] = l.impair(fault)
	}
	return func() map[string]int {
		hits := map[string]int{}
		for i, l := range links {
			if count := l.heal(effects[i]); count > 0 {
				hits[l.name] = count
			}
		}
		return hits
	}
}

const toxicType = "oncecheck"

var registerToxic = sync.OnceFunc(func() { toxics.Register(toxicType, new(toxic)) })

// toxic hands one way of each of a proxy's connections to a pipe.
type toxic struct {
	link *link
	way  wire.Way
}

// NewState implements [toxics.StatefulToxic]. Toxiproxy does not say which two
// streams belong together, so a link joins one connection at a time.
func (t *toxic) NewState() any { return t.link.accepting.pipes[t.way] }

// Pipe implements [toxics.Toxic].
func (t *toxic) Pipe(stub *toxics.ToxicStub) { stub.State.(*pipe).run(stub) }
