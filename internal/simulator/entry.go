package simulator

import "time"

type state int

const (
	detached state = iota // between two other states, or gone
	delayed
	ready
	leased
	stranded // by a planted bug
	states
)

// entry is a message in a queue. Its methods are the model's state machine:
// each transition detaches it from one state and attaches it to the next.
type entry struct {
	Stored
	slot         // among its group's ready or blocking messages
	timer timer  // the end of its delay, its lease or its life, by state
	rank  uint64 // its place in the order of delivery
	// turn is its group's place among the others while it is the first: its rank or, with
	// [Groups], the time of its last delivery on the same scale.
	turn  uint64
	queue *Queue
	state state

	// Leases are numbered from 1. Tokens from firstLease on are current.
	firstLease, lastLease uint32
	// deliveredHere keeps a ring of dead-letter queues from passing it on for ever.
	deliveredHere bool
}

func (e *entry) before(f *entry) bool { return e.rank < f.rank }

// group is the unit of ordering. An unordered queue has one, without a name.
// It exists while it has ready or leased messages, or a holder.
type group struct {
	slot   // among the queue's open groups
	name   string
	ready  indexedHeap[*entry]
	leased int
	// blocking holds the leased messages, on a queue with [Groups] only.
	blocking indexedHeap[*entry]
	holder   *Session
	// head is the turn of the first ready message when the group was last reviewed.
	head uint64
}

func (g *group) before(h *group) bool { return g.head < h.head }

// firstBlocking returns the earliest message that holds the group up, or nil.
func (g *group) firstBlocking() *entry {
	if len(g.blocking) == 0 {
		return nil
	}
	return g.blocking[0]
}

// mayPass says whether e can be handed out while blocker, which may be nil, is
// leased. Only a message that has returned can, and only if it comes first.
func (e *entry) mayPass(blocker *entry) bool {
	return blocker == nil || e.deliveredHere && e.before(blocker)
}

func (q *Queue) group(name string) *group {
	if q.config.Ordering == Unordered {
		name = ""
	}
	g := q.groups[name]
	if g == nil {
		g = &group{name: name}
		q.groups[name] = g
	}
	return g
}

// review follows every change to a group, and settles who can read it next.
func (q *Queue) review(g *group) {
	switch {
	case g.holder != nil:
		q.open.drop(g)
		if len(g.ready) > 0 {
			q.b.signal(&g.holder.waiters)
		}
	case len(g.ready) > 0 && g.ready[0].mayPass(g.firstBlocking()):
		g.head = g.ready[0].turn
		q.open.put(g)
		q.b.signal(&q.waiters)
	default:
		q.open.drop(g)
		if len(g.ready) == 0 && g.leased == 0 {
			delete(q.groups, g.name)
		}
	}
}

// admit adds an entry that is in no queue.
func (q *Queue) admit(e *entry, delay, ttl time.Duration) {
	e.queue, e.deliveredHere, e.firstLease = q, false, e.lastLease+1
	e.turn, q.used = e.rank, true
	q.b.used += e.cost()
	q.entries[e.ID] = e
	q.bySequence.Set(e)
	if q.config.Ordering == Sessions {
		q.bySession.Set(e)
	}
	if limit := q.config.TTL; limit > 0 && (ttl <= 0 || ttl > limit) {
		ttl = limit
	}
	start := q.b.now.Add(max(delay, 0))
	e.Expires = time.Time{}
	if ttl > 0 {
		e.Expires = start.Add(ttl)
	}
	if delay <= 0 {
		e.makeReady()
		return
	}
	e.attach(delayed)
	q.b.schedule(&e.timer, start)
}

func (e *entry) attach(s state) {
	q := e.queue
	e.state = s
	q.inState[s]++
	switch s {
	case ready:
		g := q.group(e.Group)
		g.ready.put(e)
		q.review(g)
	case leased:
		g := q.group(e.Group)
		g.leased++
		if q.config.Ordering == Groups {
			g.blocking.put(e)
		}
		if g.holder != nil {
			g.holder.leased[e] = struct{}{}
		}
		q.review(g)
	}
}

func (e *entry) detach() {
	q, was := e.queue, e.state
	if was == detached {
		return
	}
	e.state = detached
	q.inState[was]--
	q.b.timers.drop(&e.timer)
	switch was {
	case ready:
		g := q.group(e.Group)
		g.ready.drop(e)
		q.review(g)
	case leased:
		g := q.group(e.Group)
		g.leased--
		g.blocking.drop(e)
		if g.holder != nil {
			delete(g.holder.leased, e)
		}
		q.review(g)
	}
}

func (e *entry) remove() {
	q := e.queue
	e.detach()
	q.b.used -= e.cost()
	delete(q.entries, e.ID)
	q.bySequence.Delete(e)
	q.bySession.Delete(e)
}

func (e *entry) timeUp() {
	if e.state == leased {
		e.endLease(counted)
		return
	}
	e.makeReady()
}

// makeReady offers the message to receivers, unless its life is over.
func (e *entry) makeReady() {
	q := e.queue
	e.detach()
	switch {
	case e.Expires.IsZero():
		e.attach(ready)
	case e.Expires.After(q.b.now):
		e.attach(ready)
		q.b.schedule(&e.timer, e.Expires)
	case q.config.DeadLetterExpired && q.deadLetters() != nil:
		e.deadLetter(ReasonExpired, "The message expired.")
	default:
		e.remove()
	}
}

// tally says whether a lease that ends unacknowledged was a delivery.
type tally bool

const (
	counted   tally = true
	uncounted tally = false
)

func (e *entry) endLease(t tally) {
	e.queue.beliefs.close(e.ID)
	switch {
	case t == uncounted:
		if e.Deliveries--; e.Deliveries == 0 {
			e.FirstDelivered = time.Time{}
		}
		e.makeReady()
	case e.queue.b.bugs.strand(e):
	case !e.queue.config.MoveOnReceive && e.giveUp():
	default:
		e.makeReady()
	}
}

// giveUp dead-letters the message if it has used up its deliveries.
func (e *entry) giveUp() bool {
	limit := e.queue.config.MaxDeliveries
	if limit <= 0 || e.Deliveries < limit || !e.deliveredHere || e.queue.deadLetters() == nil {
		return false
	}
	e.deadLetter(ReasonMaxDeliveries, "The message used up its deliveries.")
	return true
}

func (e *entry) deadLetter(reason, description string) {
	source := e.queue
	source.beliefs.close(e.ID)
	e.remove()
	e.Dead = &DeadLetter{Source: source.name, Reason: reason, Description: description}
	source.deadLetters().admit(e, 0, 0)
}
