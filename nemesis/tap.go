package nemesis

import (
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Tap is shown each unit of a link's traffic that has a point. The unit, and all
// that is behind it on its way of the connection, waits until the tap returns.
// Calls for different ways and connections overlap.
type Tap func(*Crossing)

// Crossing is a unit that a [Tap] holds.
type Crossing struct {
	wire.Unit
	pipe     *pipe
	replaced bool
}

// Connection identifies the connection that carries the unit.
func (c *Crossing) Connection() any { return c.pipe.conn }

// Cut closes the connection, so that the unit never arrives.
func (c *Crossing) Cut() {
	l := c.pipe.conn.link
	l.mu.Lock()
	defer l.mu.Unlock()
	c.pipe.conn.close()
}

// Tamper answers in the server's place, and reports whether the unit allows it.
func (c *Crossing) Tamper(how wire.Tampering) bool {
	l := c.pipe.conn.link
	l.mu.Lock()
	defer l.mu.Unlock()
	forged, ok := c.pipe.conn.session.Tamper(c.Unit, how)
	if ok {
		c.replaced = true
		c.pipe.admitForged(forged)
	}
	return ok
}

// showToTap hands the first unread unit to the tap, once the bytes ahead of it
// have left. The tap has its own goroutine, so that a held pipe can be closed.
func (p *pipe) showToTap(unit wire.Unit) {
	if p.tapping || len(p.queue) > 0 || p.closed {
		return
	}
	p.tapping = true
	l, muted := p.conn.link, p.mutedBy != nil
	go func() {
		crossing := &Crossing{Unit: unit, pipe: p}
		if !muted {
			l.tap(crossing)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if !crossing.replaced {
			p.admit(unit.Bytes)
		}
		p.tapping, p.unread = false, p.unread[1:]
		p.wakeUp()
	}()
}

// Orphan closes the server's side of a link's connections, and leaves the
// client's side open and silent. The function that it returns closes that too.
// Connections that are made later work.
func (n *Network) Orphan(name string) (reset func()) {
	heal := n.impair(Fault{Kind: Cut, Direction: ToBroker}, []string{name})
	return func() { heal() }
}

// Holding returns how many deliveries the clients have yet to settle on their
// open connections, and the longest lease that a tapped one has ever asked for.
// See [wire.Holder].
func (n *Network) Holding() (unsettled int, lease time.Duration) {
	for _, l := range n.named(nil) {
		l.mu.Lock()
		lease = max(lease, l.longestLease)
		for c := range l.connections {
			if holder, ok := c.session.(wire.Holder); ok && !c.pipes[wire.ToBroker].closed {
				held, _ := holder.Holding()
				unsettled += held
			}
		}
		l.mu.Unlock()
	}
	return unsettled, lease
}

func (c *connection) noteLease() {
	if holder, ok := c.session.(wire.Holder); ok && c.link.tap != nil {
		_, lease := holder.Holding()
		c.link.longestLease = max(c.link.longestLease, lease)
	}
}
