package nemesis

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// aimPatience is how long an aimed fault waits for the next unit of its point.
// After an earlier fault, timeouts and leases can keep traffic away for seconds.
const aimPatience = 10 * time.Second

// trap waits for the Nth unit of one point on some clients' connections.
type trap struct {
	fault   Fault
	clients []string
	// fire injects the fault on behalf of the client whose unit sprang the trap.
	// That unit is held back until it returns.
	fire func(client string)
	// sprung is closed once the fault is in place.
	sprung chan struct{}

	mu    sync.Mutex
	seen  int
	armed bool
	// lastSeen is when the wait began, or a unit last brought the Nth nearer.
	lastSeen time.Time
}

func newTrap(fault Fault, clients []string, fire func(client string)) *trap {
	return &trap{fault: fault, clients: clients, fire: fire, sprung: make(chan struct{}), lastSeen: time.Now()}
}

// await arms a trap for at most the given time and reports whether it fired.
// The trap never fires outside this call.
func (n *Network) await(ctx context.Context, t *trap, wait time.Duration) bool {
	t.setArmed(true)
	n.trap.Store(t)
	defer n.trap.Store(nil)
	select {
	case <-t.sprung:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	if t.setArmed(false) {
		return false
	}
	<-t.sprung
	return true
}

// Aiming says whether an aimed fault is waiting for its instant.
func (n *Network) Aiming() bool { return n.trap.Load() != nil }

func (t *trap) setArmed(armed bool) (was bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	was, t.armed = t.armed, armed
	return was
}

// patience is how much longer the trap is worth waiting on.
func (t *trap) patience() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return aimPatience - time.Since(t.lastSeen)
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
	p.admitForged(forged)
	return true
}

// admitForged sends bytes each way in place of one of this pipe's units.
func (p *pipe) admitForged(forged [2][]byte) {
	p.admit(forged[p.way])
	back := p.conn.pipes[p.way.Opposite()]
	back.unread = append(back.unread, wire.Unit{Bytes: forged[back.way]})
	back.wakeUp()
}

// offer counts a unit and says whether the trap fires on it. For a fault that
// answers in the server's place, it returns the bytes to send instead.
func (t *trap) offer(session wire.Session, unit wire.Unit) (forged [2][]byte, fires bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.armed {
		return forged, false
	}
	if t.seen++; t.seen < t.fault.Nth {
		t.lastSeen = time.Now()
		return forged, false
	}
	fires = true
	if t.fault.Kind.Family() == OnProtocol {
		forged, fires = session.Tamper(unit, wire.Tampering(t.fault.Kind))
	}
	t.armed = !fires
	return forged, fires
}
