package verify

import (
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// crossing is a step of the consumer's that waits for us to let it go.
type crossing struct {
	step
	by *instance
	// carries holds the messages that a delivery or a publish names.
	carries []*message
	// cut closes its connection, and tamper answers in the server's place.
	cut    func()
	tamper func(wire.Tampering) bool
	// stopped says that it never reached the other side as it was.
	stopped bool
	// released is closed to let a trapped crossing go on.
	released chan struct{}
}

// traffic is what the taps have seen. The stage's lock guards it.
type traffic struct {
	trace *trace
	trap  *trap
	told  int
	// tally counts each instance's deliveries and acks.
	tally map[tallyKey]int
	// seen counts the steps on each channel, and recognised the deliveries that
	// named their message.
	seen       [3]int
	recognised int
	// firstDelivery and lastEffect are when those crossed.
	firstDelivery, lastEffect time.Time
}

type tallyKey struct {
	by   *instance
	what string
}

// trace numbers the steps from the delivery of one message on.
type trace struct {
	// from is that message, until it has been delivered.
	from  *message
	count map[action]int
	steps []step
}

// trap catches the first crossing that matches, for the director to deal with.
type trap struct {
	matches func(*crossing) bool
	caught  chan *crossing
}

var brokerActions = map[wire.Point]action{
	wire.Delivery: {what: delivery},
	wire.Ack:      {what: ack}, wire.AckReply: {what: ack, after: true},
	wire.Send: {what: publish}, wire.SendReply: {what: publish, after: true},
}

func (s *stage) tapBroker(by *instance) nemesis.Tap {
	return func(unit *nemesis.Crossing) {
		c := &crossing{by: by, cut: unit.Cut, tamper: unit.Tamper}
		c.action = brokerActions[unit.Point]
		c.canFail = unit.Point != wire.Delivery && slices.Contains(s.protocol.Tamperings[wire.ServerError], unit.Point)
		if unit.Point == wire.Delivery || unit.Point == wire.Send {
			s.mu.Lock()
			c.carries = s.namedIn(string(unit.Bytes))
			s.mu.Unlock()
		}
		// A framework's own queues deliver too.
		if unit.Point != wire.Delivery || len(c.carries) > 0 || !s.profile.seesDeliveries {
			s.cross(c)
		}
	}
}

func newSQLSession() wire.Session {
	return wire.NewPostgresSession(func(string) [2]wire.Point { return [2]wire.Point{wire.Request, wire.Reply} })
}

func (s *stage) tapDatabase(by *instance) nemesis.Tap {
	names := &statementNames{latest: map[any]struct{ shape, name string }{}}
	return func(unit *nemesis.Crossing) {
		c := &crossing{by: by, cut: unit.Cut, tamper: unit.Tamper}
		c.via, c.after = viaDatabase, unit.Point == wire.Reply
		if c.what = names.of(unit.Connection(), s.secrets.HideKnown(unit.Statement), c.after); c.what != "" {
			c.canFail = !c.after && !strings.HasPrefix(strings.ToUpper(c.what), "ROLLBACK")
			s.cross(c)
		}
	}
}

func (s *stage) tapSink(by *instance) func(*subject.Call) {
	return func(call *subject.Call) {
		c := &crossing{by: by, cut: func() { call.Cut = true }, tamper: func(wire.Tampering) bool { call.Fail = true; return true }}
		c.action, c.canFail = action{viaSink, pathNoise.ReplaceAllString(s.secrets.Hide(call.What), "?"), call.After}, true
		s.cross(c)
	}
}

// cross numbers a step, holds it if a trap waits for it, and notes that it passed.
func (s *stage) cross(c *crossing) {
	c.action = s.profile.name(c.action)
	s.mu.Lock()
	if s.trace != nil {
		s.trace.add(c)
	}
	if t := s.trap; t != nil && t.matches(c) {
		s.trap, c.released = nil, make(chan struct{})
		t.caught <- c
		s.mu.Unlock()
		<-c.released
		s.mu.Lock()
	}
	if !c.stopped {
		s.passed(c)
	}
	s.mu.Unlock()

	if s.profile.background[c.what] && c.released == nil {
		return
	}
	if !c.stopped && !c.after && c.what != delivery {
		s.tell(c.by, strings.TrimPrefix(strings.TrimPrefix(step{action: c.action}.String(), "before "), "the "))
	}
	select {
	case s.stirred <- struct{}{}:
	default:
	}
}

func (t *trace) add(c *crossing) {
	const mostSteps = 10_000
	if c.what == delivery && (len(c.carries) == 0 || slices.Contains(c.carries, t.from)) {
		t.from = nil
	}
	if t.from == nil && len(t.steps) < mostSteps {
		t.count[c.action]++
		c.nth = t.count[c.action]
		t.steps = append(t.steps, c.step)
	}
}

func (s *stage) passed(c *crossing) {
	s.seen[c.via]++
	if c.isEffect() {
		s.lastEffect = time.Now()
	}
	if c.via != viaBroker || c.after {
		return
	}
	if s.tally == nil {
		s.tally = map[tallyKey]int{}
	}
	s.tally[tallyKey{c.by, c.what}]++
	if c.what == delivery && s.firstDelivery.IsZero() {
		s.firstDelivery = time.Now()
	}
	for _, m := range c.carries {
		if c.what == publish {
			m.republished = true
			continue
		}
		s.recognised++
		// A consumer in a loop must not fill the history.
		if m.holders = append(m.holders, c.by); len(m.holders) <= 100 {
			s.recordLocked(history.Event{Op: history.Deliver, Client: c.by.Name, Msg: m.number})
		}
	}
}

// follow numbers the steps from the delivery of a message on, or from now.
func (s *stage) follow(m *message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trace, s.told = &trace{from: m, count: map[action]int{}}, 0
}

// unfollow ends that, and returns the steps.
func (s *stage) unfollow() (steps []step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trace != nil {
		steps = s.trace.steps
	}
	s.trace = nil
	return steps
}

func (s *stage) arm(matches func(*crossing) bool) *trap {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trap = &trap{matches: matches, caught: make(chan *crossing, 1)}
	return s.trap
}

// withdraw takes a trap away, and returns what it has caught, if anything.
func (s *stage) withdraw(t *trap) *crossing {
	s.disarm()
	select {
	case c := <-t.caught:
		return c
	default:
		return nil
	}
}

func (s *stage) disarm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trap = nil
}

// look returns what read finds while the taps stand still.
func look[T any](s *stage, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}
