package nemesis

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// link is one proxy, its connections and the faults that are on it.
type link struct {
	name       string
	network    *Network
	newSession func() wire.Session
	tap        Tap
	proxy      *toxiproxy.Proxy
	// stopServing closes the port and every socket, and ends the dials under way.
	stopServing func()
	// joining guards accepting, which is the connection being set up.
	joining   sync.Mutex
	accepting *connection

	// mu guards the rest, and the state of every connection and pipe.
	mu          sync.Mutex
	rng         *rand.Rand
	effects     []*effect
	connections map[*connection]struct{}
	// longestLease is the longest that a client of a tapped link has asked for.
	longestLease time.Duration
}

// effect is a fault while it is on one link.
type effect struct {
	Fault
	hits int
}

// connection is the two ways of one proxied TCP connection.
type connection struct {
	link    *link
	pipes   [2]*pipe
	session wire.Session
	client  Client
	// clientGone says that nothing more can be read from the client.
	clientGone atomic.Bool
}

func (l *link) accept(from, to netip.AddrPort) *connection {
	c := &connection{link: l}
	c.client = Client{From: from, To: to, conn: c}
	for way := range c.pipes {
		c.pipes[way] = newPipe(c, wire.Way(way))
	}
	if l.newSession != nil {
		c.session = l.newSession()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections[c] = struct{}{}
	for _, e := range l.effects {
		if e.Kind == Cut && e.Direction.covers(wire.ToBroker) && e.Direction.covers(wire.ToClient) {
			c.cut(e)
		}
	}
	return c
}

func (l *link) impair(fault Fault) *effect {
	e := &effect{Fault: fault}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.effects = append(l.effects, e)
	if e.Kind == Cut {
		for c := range l.connections {
			c.cut(e)
		}
	}
	return e
}

// heal takes an effect off the link and returns its hits.
func (l *link) heal(e *effect) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.effects = slices.DeleteFunc(l.effects, func(other *effect) bool { return other == e })
	for c := range l.connections {
		for _, p := range c.pipes {
			if p.mutedBy == e {
				// A stream with a gap in it must never resume.
				c.close()
			}
			p.wakeUp()
		}
	}
	return e.hits
}

func (l *link) close() {
	l.stopServing()
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.connections {
		c.close()
	}
}

// cut closes the ways that the effect covers. A peer that is not told is left
// with a silent, half-open connection until the heal.
func (c *connection) cut(e *effect) {
	e.hits++
	for _, p := range c.pipes {
		if e.Direction.covers(p.way) {
			p.close()
		} else {
			p.mute(e)
		}
	}
	if c.pipes[wire.ToBroker].closed && c.pipes[wire.ToClient].closed {
		c.close()
	}
}

func (c *connection) close() {
	for _, p := range c.pipes {
		p.close()
	}
	delete(c.link.connections, c)
}
