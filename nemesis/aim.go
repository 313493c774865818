package nemesis

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// trap waits for the Nth unit of one point on some clients' connections.
type trap struct {
	fault   Fault
	clients []string
	// fire injects the fault on behalf of the client whose unit sprang the trap.
	// That unit is held back until it returns.
	fire func(client string)
	// sprung is closed once the fault is in place.
	sprung chan struct{}

	mu       sync.Mutex
	seen     int
	disarmed bool
}

// aim calls fire at the instant that the fault is aimed at, and returns after
// it. It reports false if the instant did not come within the patience given.
func (n *Network) aim(ctx context.Context, fault Fault, clients []string, patience time.Duration, fire func(client string)) bool {
	t := &trap{fault: fault, clients: clients, fire: fire, sprung: make(chan struct{})}
	n.trap.Store(t)
	defer n.trap.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-t.sprung:
		return true
	case <-ctx.Done():
	}
	t.mu.Lock()
	firing := t.disarmed
	t.disarmed = true
	t.mu.Unlock()
	if firing {
		<-t.sprung
	}
	return firing
}

// trapFor returns the trap that waits for units like this one, if any does.
func (p *pipe) trapFor(unit wire.Unit) *trap {
	l := p.conn.link
	t := l.network.trap.Load()
	if t == nil || unit.Point != t.fault.On || p.closed || p.mutedBy != nil || !slices.Contains(t.clients, l.name) {
		return nil
	}
	return t
}

// spring fires the trap if this is its Nth unit, and reports whether the unit
// has been replaced. It is called with the link's mutex held, and lets go of it
// while a fault that may need it is injected.
func (p *pipe) spring(t *trap, unit wire.Unit) (replaced bool) {
	l := p.conn.link
	forged, fires := t.offer(p.conn.session, unit)
	if !fires {
		return false
	}
	defer close(t.sprung)
	if t.fault.Kind.Family() != OnProtocol {
		l.mu.Unlock()
		defer l.mu.Lock()
		t.fire(l.name)
		return false
	}
	t.fire(l.name)
	p.admit(forged[p.way])
	back := p.conn.pipes[p.way.Opposite()]
	back.unread = append(back.unread, wire.Unit{Bytes: forged[back.way]})
	back.wakeUp()
	return true
}

// offer counts a unit and says whether the trap fires on it. For a fault that
// answers in the server's place, it returns the bytes to send instead.
func (t *trap) offer(session wire.Session, unit wire.Unit) (forged [2][]byte, fires bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen++; t.disarmed || t.seen < t.fault.Nth {
		return forged, false
	}
	fires = true
	if t.fault.Kind.Family() == OnProtocol {
		forged, fires = session.Tamper(unit, wire.Tampering(t.fault.Kind))
	}
	t.disarmed = fires
	return forged, fires
}
