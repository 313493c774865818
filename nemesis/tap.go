package nemesis

import (
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Tap is shown each unit of a link's traffic that has a point, and calls
// [Network.Pass] for those that holds should see. The unit, and all that is behind
// it on its way of the connection, waits until the tap returns. Calls for
// different ways and connections overlap.
type Tap func(*Crossing)

// mustShow says whether a tap or a hold wants to see a unit.
func (p *pipe) mustShow(unit wire.Unit) bool {
	l := p.conn.link
	return unit.Point != "" && !p.closed && p.mutedBy == nil && (l.tap != nil || l.network.holds.watch(l.name, unit.Point))
}

// show hands the first unread unit to the tap, or else to the holds. That has its
// own goroutine, so that a held pipe can be closed.
func (p *pipe) show(unit wire.Unit) {
	l, back := p.conn.link, p.conn.pipes[p.way.Opposite()]
	p.showing = true
	onward, forged := unit.Bytes, false
	crossing := &Crossing{Unit: unit, Link: l.name, Client: p.conn.client}
	crossing.Cut = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.conn.close()
	}
	crossing.Tamper = func(how wire.Tampering) bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		out, ok := p.conn.session.Tamper(unit, how)
		if ok {
			// The answer takes its place now, since the session rewrites what follows it.
			onward, forged = out[p.way], true
			back.unread, back.forgeries = append(back.unread, wire.Unit{Bytes: out[back.way]}), back.forgeries+1
		}
		return ok
	}
	go func() {
		if l.tap != nil {
			l.tap(crossing)
		} else {
			l.network.Pass(crossing)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		p.admit(onward)
		p.showing, p.unread = false, p.unread[1:]
		p.wakeUp()
		if forged {
			back.forgeries--
			back.wakeUp()
		}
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
