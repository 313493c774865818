package nemesis

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Crossing is a request, reply or message on its way, which a [Hold] can catch.
type Crossing struct {
	// Unit is empty for one that passes no proxy.
	wire.Unit
	// Link names the proxy that it passes.
	Link string
	// Client is that of its connection, if it passes a proxy.
	Client Client
	// Note is whatever a [Tap] has to say of it to the holds.
	Note any
	// Cut closes its connection, so that it never arrives.
	Cut func()
	// Tamper answers in the server's place, and reports whether it allows that.
	// Neither side hears of it until the crossing goes on.
	Tamper func(wire.Tampering) bool

	release func()
}

// Release lets a crossing that was caught go on. It may be called again.
func (c *Crossing) Release() { c.release() }

// Hold catches the first crossing that it matches.
type Hold struct {
	set *holds
	// at and links limit it to the units at one point on some proxies. A hold
	// without them sees only what a tap passes on.
	at    wire.Point
	links []string

	match  func(*Crossing) bool
	caught chan *Crossing
}

// holds are those of a network that are waiting.
type holds struct {
	// mu is taken before a link's mutex, never after, so pipes read waiting without it.
	mu      sync.Mutex
	waiting atomic.Pointer[[]*Hold]
	// held holds the crossings that have been caught and not released.
	held map[*Crossing]struct{}
}

// Hold waits for a crossing that a tap passes on. Any number can wait at once; a
// crossing goes to the oldest that matches it. Calls of match never overlap.
func (n *Network) Hold(match func(*Crossing) bool) *Hold { return n.holdAt("", nil, match) }

func (n *Network) holdAt(at wire.Point, links []string, match func(*Crossing) bool) *Hold {
	h := &Hold{set: &n.holds, at: at, links: links, match: match, caught: make(chan *Crossing, 1)}
	n.holds.mu.Lock()
	defer n.holds.mu.Unlock()
	n.holds.waiting.Store(new(append(slices.Clip(n.holds.list()), h)))
	return h
}

// Caught gives the crossing, once. It waits until it is released.
func (h *Hold) Caught() <-chan *Crossing { return h.caught }

// Await waits at most so long for the crossing, and withdraws the hold.
func (h *Hold) Await(ctx context.Context, longest time.Duration) *Crossing {
	select {
	case c := <-h.caught:
		return c
	case <-time.After(longest):
	case <-ctx.Done():
	}
	return h.Withdraw()
}

// Withdraw ends the wait, and returns what was caught if nobody has taken it yet.
func (h *Hold) Withdraw() *Crossing {
	h.set.mu.Lock()
	defer h.set.mu.Unlock()
	h.set.remove(h)
	select {
	case c := <-h.caught:
		return c
	default:
		return nil
	}
}

// Pass offers a crossing to the holds, and returns once it may go on. It reports
// whether one of them caught it.
func (n *Network) Pass(c *Crossing) (caught bool) {
	s, released := &n.holds, make(chan struct{})
	c.release = sync.OnceFunc(func() { close(released) })
	s.mu.Lock()
	for _, h := range s.list() {
		if caught = (h.at == "" || h.watches(c.Link, c.Point)) && h.match(c); caught {
			s.remove(h)
			s.held[c] = struct{}{}
			h.caught <- c
			break
		}
	}
	s.mu.Unlock()
	if caught {
		<-released
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, c)
	}
	return caught
}

// Waiting says whether any hold is waiting for its crossing.
func (n *Network) Waiting() bool { return len(n.holds.list()) > 0 }

func (h *Hold) watches(link string, point wire.Point) bool {
	return h.at == point && slices.Contains(h.links, link)
}

func (s *holds) list() []*Hold {
	if waiting := s.waiting.Load(); waiting != nil {
		return *waiting
	}
	return nil
}

func (s *holds) remove(h *Hold) {
	s.waiting.Store(new(slices.DeleteFunc(slices.Clone(s.list()), func(other *Hold) bool { return other == h })))
}

func (s *holds) watch(link string, point wire.Point) bool {
	return slices.ContainsFunc(s.list(), func(h *Hold) bool { return h.watches(link, point) })
}

func (s *holds) releaseAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting.Store(nil)
	for c := range s.held {
		c.Release()
	}
}
