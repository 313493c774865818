package verify

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// crossing is a step of the consumer's on its way, which a hold can catch.
type crossing struct {
	*nemesis.Crossing
	step
	by *instance
	// carries holds the messages that a delivery or a publish names.
	carries []*message
	// asked is when the consumer asked for a delivery, if the wire tells.
	asked time.Time
	// stopped says that it never reached the other side as it was.
	stopped bool
}

// drop closes the step's connection, so that it never arrives.
func (c *crossing) drop() {
	c.stopped = true
	c.Cut()
}

// fail answers the step with an error, and reports whether it allows that.
func (c *crossing) fail() bool {
	c.stopped = c.Tamper(wire.ServerError)
	return c.stopped
}

// stepOf returns what a hold has caught, or nil.
func stepOf(c *nemesis.Crossing) *crossing {
	if c == nil {
		return nil
	}
	return c.Note.(*crossing)
}

// mostTold bounds the steps in a case's story.
const mostTold = 300

// traffic numbers the consumer's steps, offers them to the holds, and keeps count.
type traffic struct {
	run *Run
	// profile is a copy, since a canary's last step may end after the run has learned a new one.
	profile  profile
	network  *nemesis.Network
	journal  *journal
	messages *messages
	// active has a value when the consumer has done something.
	active chan struct{}

	mu    sync.Mutex
	trace *trace
	// told counts the steps in the story so far.
	told int
	seen seen
}

// seen is what has crossed so far.
type seen struct {
	// steps counts those on each channel, and byInstance the deliveries and acks.
	steps      map[channel]int
	byInstance map[tallyKey]int
	// holders lists the instances that each message has been delivered to.
	holders map[*message][]*instance
	// republished says that the consumer has sent one of our messages somewhere.
	republished bool
	// lastServed is the instance that had the latest delivery, at lastDelivery.
	lastServed   *instance
	lastDelivery time.Time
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
	from *message
	// sentBefore counts the messages ahead of it.
	sentBefore int
	count      map[action]int
	steps      []step
}

func newTraffic(r *Run, network *nemesis.Network, journal *journal, messages *messages) *traffic {
	return &traffic{
		run: r, profile: r.profile, network: network, journal: journal, messages: messages, active: make(chan struct{}, 1),
		seen: seen{steps: map[channel]int{}, byInstance: map[tallyKey]int{}, holders: map[*message][]*instance{}},
	}
}

// hold waits for a step that matches.
func (t *traffic) hold(matches func(*crossing) bool) *nemesis.Hold {
	return t.network.Hold(func(c *nemesis.Crossing) bool { return matches(stepOf(c)) })
}

// tap returns the tap of an instance's proxy to a server that speaks a protocol.
func (t *traffic) tap(by *instance, via channel, protocol wire.Protocol) nemesis.Tap {
	return func(unit *nemesis.Crossing) { t.cross(unit, by, via, protocol.Step(unit.Unit)) }
}

// cross numbers a step, waits while a hold has it, and notes that it passed.
func (t *traffic) cross(unit *nemesis.Crossing, by *instance, via channel, described wire.Step) {
	profile := &t.profile
	c := &crossing{Crossing: unit, by: by, asked: described.Asked, carries: t.messages.namedIn(described.Bodies...)}
	c.action, c.canFail = profile.name(action{via, t.run.secrets.HideKnown(described.Name), described.After}), described.CanFail
	c.onFile, c.coarse = via != viaSink && unit.Link == "", described.Coarse
	// A framework's own queues deliver too.
	if c.what == "" || c.isDelivery() && len(c.carries) == 0 && profile.seesDeliveries {
		return
	}
	unit.Note = c
	t.mu.Lock()
	if t.trace != nil {
		t.trace.add(c)
	}
	t.mu.Unlock()

	held := t.network.Pass(unit)
	if !c.stopped {
		t.passed(c)
	}
	if profile.background[c.what] && !held {
		return
	}
	if !c.stopped && !c.after && !c.isDelivery() {
		t.tell(by, strings.TrimPrefix(c.shortName(), "the "))
	}
	select {
	case t.active <- struct{}{}:
	default:
	}
}

func (t *trace) add(c *crossing) {
	const mostSteps = 10_000
	if c.isDelivery() && (len(c.carries) == 0 || slices.Contains(c.carries, t.from)) {
		t.from = nil
	}
	if t.from != nil {
		return
	}
	t.count[c.action]++
	if c.nth = t.count[c.action]; len(t.steps) < mostSteps {
		t.steps = append(t.steps, c.step)
	}
}

func (t *traffic) passed(c *crossing) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.seen
	s.steps[c.via]++
	if c.isEffect() {
		s.lastEffect = time.Now()
	}
	if c.via != viaBroker || c.after {
		return
	}
	s.byInstance[tallyKey{c.by, c.what}]++
	if !c.isDelivery() {
		s.republished = s.republished || len(c.carries) > 0
		return
	}
	if s.lastServed, s.lastDelivery = c.by, time.Now(); s.firstDelivery.IsZero() {
		s.firstDelivery = s.lastDelivery
	}
	for _, m := range c.carries {
		// A consumer in a loop must not fill the history.
		if s.holders[m] = append(s.holders[m], c.by); len(s.holders[m]) <= 100 {
			t.journal.Record(history.Event{Op: history.Deliver, Client: c.by.Name, Msg: m.number, Since: t.journal.at(c.asked)})
		}
	}
}

// tell notes something that an instance did or suffered, for the story.
func (t *traffic) tell(by *instance, what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.told++; t.trace != nil && t.told <= mostTold {
		t.journal.Record(history.Event{Op: history.Step, Client: by.Name, Label: what})
	}
}

// follow numbers the steps from the delivery of a message on, or from now.
func (t *traffic) follow(m *message) {
	sent := t.messages.count()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trace, t.told = &trace{from: m, sentBefore: sent, count: map[action]int{}}, 0
}

// stopTelling keeps further steps out of the story.
func (t *traffic) stopTelling() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.told = mostTold
}

// repeated says whether a request has been made more often than the messages since
// the followed one account for.
func (t *traffic) repeated(request action) bool {
	sent := t.messages.count()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.trace.count[request] > t.profile.times(request)*(sent-t.trace.sentBefore)
}

// unfollow ends that, and returns the steps.
func (t *traffic) unfollow() (steps []step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.trace != nil {
		steps = t.trace.steps
	}
	t.trace = nil
	return steps
}

// following says whether steps are being numbered.
func (t *traffic) following() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.trace != nil
}

// reached says whether the followed message has led to a step, or none is followed.
func (t *traffic) reached(s step) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.trace == nil || t.trace.count[s.action] >= s.nth
}

// inspect returns what read finds in the counts, while they stand still.
func inspect[T any](t *traffic, read func(*seen) T) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	return read(&t.seen)
}

func (t *traffic) firstDelivery() time.Time {
	return inspect(t, func(s *seen) time.Time { return s.firstDelivery })
}

// lastToGet returns the instance that a message was last delivered to, or nil. Where
// deliveries do not name their messages, any since its send stands for it.
func (t *traffic) lastToGet(m *message, sent time.Time) *instance {
	return inspect(t, func(s *seen) *instance {
		if holders := s.holders[m]; len(holders) > 0 {
			return holders[len(holders)-1]
		}
		if !t.profile.seesDeliveries && s.lastDelivery.After(sent) {
			return s.lastServed
		}
		return nil
	})
}

// count returns how often some instances have had a delivery, or made an ack.
func (t *traffic) count(what string, by ...*instance) int {
	return inspect(t, func(s *seen) (n int) {
		for _, i := range by {
			n += s.byInstance[tallyKey{i, what}]
		}
		return n
	})
}
