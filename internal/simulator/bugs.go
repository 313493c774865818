package simulator

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// bug is a fault planted in the model, to prove that a checker catches it.
type bug int

const (
	dropsSend bug = iota
	forgetsAck
	leasesTwice
	expiresEarly
	reordersGroup
	forgetsDeduplication
	corrupts
	invents
	neverRedelivers
	acceptsRefusedSend
	breaksGroupLock
	bugKinds
)

var bugNames = [bugKinds]string{
	dropsSend:            "drops-send",
	forgetsAck:           "forgets-ack",
	leasesTwice:          "leases-twice",
	expiresEarly:         "expires-early",
	reordersGroup:        "reorders-group",
	forgetsDeduplication: "forgets-deduplication",
	corrupts:             "corrupts",
	invents:              "invents",
	neverRedelivers:      "never-redelivers",
	acceptsRefusedSend:   "accepts-refused-send",
	breaksGroupLock:      "breaks-group-lock",
}

const (
	// A bug strikes again after minGap to maxGap opportunities.
	minGap, maxGap = 10, 20
	// earlyDivisor divides a lease that expires early.
	earlyDivisor = 10
	// overtakingTime is how long a message waits for its successors to pass it.
	overtakingTime = time.Second
)

// Bugs lists the names of the planted bugs.
func Bugs() []string { return slices.Clone(bugNames[:]) }

// bugs holds a trigger for each bug that is switched on.
type bugs [bugKinds]*trigger

// trigger counts down the opportunities until a bug strikes. Unlike a
// probability, that leaves no seed on which it never does.
type trigger struct {
	rng  *rand.Rand
	left int
}

func plant(names []string, seed uint64) (bugs, error) {
	var planted bugs
	for _, name := range names {
		kind := bug(slices.Index(bugNames[:], name))
		if kind < 0 {
			return bugs{}, fmt.Errorf("the simulator has no bug named %q; it has %s", name, strings.Join(Bugs(), ", "))
		}
		t := &trigger{rng: rand.New(rand.NewPCG(seed, uint64(kind))), left: 1}
		// A run may hold only one resend or one redelivery.
		if kind != forgetsDeduplication && kind != neverRedelivers {
			t.left = 3 + t.rng.IntN(5)
		}
		planted[kind] = t
	}
	return planted, nil
}

// strikes counts one opportunity for a bug, and says whether it takes it.
func (p *bugs) strikes(kind bug) bool {
	t := p[kind]
	if t == nil {
		return false
	}
	if t.left--; t.left > 0 {
		return false
	}
	t.left = minGap + t.rng.IntN(maxGap-minGap+1)
	return true
}

// corrupt changes one byte of a new message. It picks an ASCII one, so that
// text stays valid UTF-8.
func (p *bugs) corrupt(e *entry) {
	if len(e.Body) == 0 || !p.strikes(corrupts) {
		return
	}
	start := p[corrupts].rng.IntN(len(e.Body))
	for i := range e.Body {
		at := (start + i) % len(e.Body)
		if old := e.Body[at]; old <= '~' {
			e.Body = bytes.Clone(e.Body)
			e.Body[at] = 'x'
			if old|' ' == 'x' { // in either case
				e.Body[at] = 'y'
			}
			return
		}
	}
}

// reorder holds a new message back while its group moves on. Swapping two
// queued messages would not do: quick consumers leave no two queued, and
// receives that overlap prove nothing about order.
func (p *bugs) reorder(q *Queue, e *entry) {
	if q.config.Ordering != Unordered && p.strikes(reordersGroup) {
		e.Delay += overtakingTime
		e.rank += overtakers
	}
}

// overtakers is how many later messages go first even if the consumers are so
// far behind that overtakingTime makes no difference.
const overtakers = 1000

// invent stores a message that looks like a real one in all but its body.
func (p *bugs) invent(q *Queue, like Message) {
	if p.strikes(invents) {
		like.Body = fmt.Appendf(nil, "nobody sent this message %016x", p[invents].rng.Uint64())
		q.admit(q.newEntry(like), like.Delay, like.TTL)
	}
}

// leaseAgain hands out the message that was handed out last, if it is still
// leased. The tokens of both holders work.
func (p *bugs) leaseAgain(latest *entry, until time.Time) []Delivery {
	if latest == nil || latest.state != leased || latest.Dead != nil || !p.strikes(leasesTwice) {
		return nil
	}
	return []Delivery{latest.newLease(until)}
}

// shorten cuts a lease or a session's lock short without telling its holder.
func (p *bugs) shorten(q *Queue, t *timer) {
	if p.strikes(expiresEarly) {
		q.b.schedule(t, q.b.now.Add(t.due.Sub(q.b.now)/earlyDivisor))
	}
}

// strand keeps a message whose lease has ended from ever being ready again.
// Its group moves on, so that a run can still drain the rest.
func (p *bugs) strand(e *entry) bool {
	if !p.strikes(neverRedelivers) {
		return false
	}
	e.detach()
	e.attach(stranded)
	return true
}
