package simulator

import (
	"context"
	"errors"
	"time"
)

// lookInterval is how often a blocked receive asks a replica again.
const lookInterval = 250 * time.Millisecond

// beliefs is where the replicas of a queue differ from the queue itself, which
// holds what they would all agree on if news took no time. They can be wrong in
// one way only, by taking a claimed or deleted message to be free, so they can
// repeat a message and never lose one.
//
// A queue without replicas has nil, which holds no claims.
type beliefs struct {
	mesh *mesh
	// claims holds, by ID, the messages that are leased, and those that are
	// deleted until every replica knows.
	claims map[uint64]*claim
	// free holds each replica's copies that it wrongly takes to be free.
	free []indexedHeap[*replicaCopy]
	// lingering counts the claims whose message has left the queue.
	lingering int
}

// claim is one round of leases on a message, as each replica sees it.
type claim struct {
	*beliefs
	entry   *entry
	copies  []replicaCopy
	live    int // copies that are not gone
	deleted bool
}

// replicaCopy is one replica's copy of a claimed message.
type replicaCopy struct {
	slot  // among its replica's free copies
	claim *claim
	at    int
	// timer is the end of the latest claim that this replica has heard of.
	timer timer
	// lease is the last that this replica gave.
	lease uint32
	gone  bool
}

func (c *replicaCopy) before(d *replicaCopy) bool { return c.claim.entry.before(d.claim.entry) }

func newBeliefs(m *mesh, c Config) *beliefs {
	if m == nil || c.Ordering != Unordered {
		return nil
	}
	return &beliefs{mesh: m, claims: map[uint64]*claim{}, free: make([]indexedHeap[*replicaCopy], len(m.links))}
}

// receiveFromReplicas is [Queue.Receive] on a queue that has them. A message
// that becomes ready wakes one blocked call, not one on each replica: that
// would duplicate every message of an idle queue, as no real service does.
func (q *Queue) receiveFromReplicas(ctx context.Context, o ReceiveOptions) ([]Delivery, error) {
	for {
		looked := false
		look, cancel := context.WithTimeout(ctx, lookInterval)
		taken, err := q.b.awaitDeliveries(look, &q.waiters, func() ([]Delivery, error) {
			if looked && len(q.open) == 0 && !q.deleted {
				return nil, nil
			}
			looked = true
			return q.take(o)
		})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return taken, err
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// takeAtReplica serves a receive from one replica: first the older messages
// that it wrongly takes to be free, and then those that are.
func (q *Queue) takeAtReplica(taken []Delivery, o ReceiveOptions, until time.Time) []Delivery {
	at := q.b.mesh.route()
	for free := &q.beliefs.free[at]; len(taken) < max(o.Max, 1) && len(*free) > 0; {
		c := (*free)[0]
		e := c.claim.entry
		if e.state == leased {
			q.b.schedule(&e.timer, later(e.timer.due, until))
		}
		taken = append(taken, e.newLease(until))
		c.grant(until)
	}
	repeated := len(taken)
	taken = q.takeReady(taken, o, until)
	for _, d := range taken[repeated:] {
		q.beliefs.open(q.entries[d.ID]).copies[at].grant(until)
	}
	return taken
}

// open begins a round of leases, of which no replica has heard yet.
func (s *beliefs) open(e *entry) *claim {
	k := &claim{beliefs: s, entry: e, copies: make([]replicaCopy, len(s.free)), live: len(s.free)}
	s.claims[e.ID] = k
	for at := range k.copies {
		c := &k.copies[at]
		c.claim, c.at, c.timer.owner = k, at, c
		c.timeUp()
	}
	return k
}

// close ends a message's round: no replica differs from the queue any more.
func (s *beliefs) close(id uint64) {
	if s == nil || s.claims[id] == nil {
		return
	}
	k := s.claims[id]
	for at := range k.copies {
		k.copies[at].learn(time.Time{})
	}
}

func (s *beliefs) closeAll() {
	if s == nil {
		return
	}
	for id := range s.claims {
		s.close(id)
	}
}

// issuer returns the copy at the replica that gave out a genuine token, which
// is where its holder's requests go. It is nil once the round is over.
func (s *beliefs) issuer(t Token) *replicaCopy {
	if s == nil || s.claims[t.messageID()] == nil {
		return nil
	}
	k := s.claims[t.messageID()]
	for at := range k.copies {
		if k.copies[at].lease == t.lease() {
			return &k.copies[at]
		}
	}
	return &k.copies[0] // its replica has given a later lease, so any will do
}

// delete spreads the news that the message has left the queue.
func (c *replicaCopy) delete() {
	if k := c.claim; !k.deleted {
		k.deleted = true
		k.lingering++
	}
	c.announce(time.Time{})
}

func (c *replicaCopy) grant(until time.Time) {
	c.lease = c.claim.entry.lastLease
	c.announce(until)
}

// announce applies an update here at once, and sends it to the other replicas.
func (c *replicaCopy) announce(until time.Time) {
	k := c.claim
	c.learn(until)
	for to := range k.copies {
		if to != c.at {
			k.mesh.links[c.at][to].send(update{to: &k.copies[to], until: until})
		}
	}
}

// learn hides the copy until a time or, if that is zero, for good.
func (c *replicaCopy) learn(until time.Time) {
	if c.gone {
		return
	}
	k, b := c.claim, c.claim.entry.queue.b
	k.free[c.at].drop(c)
	if !until.IsZero() {
		b.schedule(&c.timer, later(b.now, later(c.timer.due, until)))
		return
	}
	c.gone = true
	b.timers.drop(&c.timer)
	if k.live--; k.live > 0 {
		return
	}
	delete(k.claims, k.entry.ID)
	if k.deleted {
		k.lingering--
	}
}

func (c *replicaCopy) timeUp() { c.claim.free[c.at].put(c) }
