package simulator

import (
	"cmp"
	"time"

	"github.com/tidwall/btree"
)

// Ordering says what a queue makes of its messages' groups.
type Ordering int

// Orderings.
const (
	// Unordered ignores groups, and hands out the oldest ready message.
	Unordered Ordering = iota
	// Groups hands out each group in order, and nothing that comes after a leased
	// message. One that has returned does not wait for later ones that are still
	// leased, but does for the groups that were waiting when it was handed out. One
	// receive may take several of a group.
	Groups
	// Sessions hands out each group in order to the one [Session] that holds it.
	Sessions
)

// Config holds a queue's settings.
type Config struct {
	Ordering Ordering
	// Lease is how long a delivery, or a session's lock, lasts by default.
	Lease time.Duration
	// LateAcks lets a message's latest token acknowledge it after the lease is
	// over, as on a standard SQS queue.
	LateAcks bool
	// LateExtensions lets any of a message's tokens change the lease that the
	// message is under, whoever holds it, as on a standard SQS queue. If it is
	// under none, the change succeeds and does nothing.
	LateExtensions bool
	// DeduplicationWindow is how long after a send its [Message.DeduplicationID]
	// makes others be discarded. Zero turns that off.
	DeduplicationWindow time.Duration

	// DeadLetters is another queue of the same broker, or nil. Messages keep
	// their ID, sequence number and delivery count when they move there.
	DeadLetters *Queue
	// MaxDeliveries is how often a message is delivered before it moves to
	// DeadLetters. There is no limit if it is zero or there is no such queue.
	MaxDeliveries int
	// MoveOnReceive leaves a message that has used up its deliveries in place
	// until a receive comes upon it, as SQS does. Otherwise it moves when its
	// last lease ends, as on Service Bus.
	MoveOnReceive bool

	// TTL caps the life of the messages that arrive from now on; zero is no cap.
	// A message does not expire while it is leased.
	TTL time.Duration
	// DeadLetterExpired moves expired messages to DeadLetters.
	DeadLetterExpired bool

	// NameCooldown is how long after a queue's deletion this one cannot be created
	// under its name.
	NameCooldown time.Duration

	// Meta belongs to the front end, which must treat it as immutable.
	Meta any
}

// Counts says how many messages a queue holds. Ready includes those that wait
// for their group or session.
type Counts struct{ Ready, Leased, Delayed int }

// Queue is one queue of a [Broker].
type Queue struct {
	b       *Broker
	id      uint64
	name    string
	config  Config
	deleted bool
	used    bool // it has held a message

	lastSequence int64
	entries      map[uint64]*entry // by ID
	bySequence   *btree.BTreeG[*entry]
	bySession    *btree.BTreeG[*entry] // empty unless the queue has sessions
	inState      [states]int

	groups  map[string]*group
	open    indexedHeap[*group] // those that can yield a message to a newcomer
	waiters waitlist
	latest  *entry // handed out last, outside sessions
	beliefs *beliefs

	sends    window[Sent]    // by deduplication ID
	receives window[attempt] // by attempt ID
}

func newQueue(b *Broker, name string, c Config) *Queue {
	unlocked := btree.Options{NoLocks: true}
	return &Queue{
		b: b, id: b.nextID(), name: name, config: c, beliefs: newBeliefs(b.mesh, c),
		entries:    map[uint64]*entry{},
		groups:     map[string]*group{},
		bySequence: btree.NewBTreeGOptions(sentBefore, unlocked),
		bySession: btree.NewBTreeGOptions(func(x, y *entry) bool {
			return x.Group < y.Group || x.Group == y.Group && sentBefore(x, y)
		}, unlocked),
	}
}

// sentBefore falls back on IDs because a dead-letter queue can have several sources.
func sentBefore(x, y *entry) bool {
	return cmp.Or(cmp.Compare(x.Sequence, y.Sequence), cmp.Compare(x.ID, y.ID)) < 0
}

// Name returns the name that the queue was created with.
func (q *Queue) Name() string { return q.name }

// Config returns the current settings.
func (q *Queue) Config() Config {
	q.b.lock()
	defer q.b.unlock()
	return q.config
}

// Configure replaces the settings, except for the ordering, which is fixed.
func (q *Queue) Configure(c Config) {
	q.b.lock()
	defer q.b.unlock()
	c.Ordering = q.config.Ordering
	q.config = c
}

// Counts returns exact figures. A deleted message counts as leased while any
// replica has a copy, so that zero means that nothing more can come.
func (q *Queue) Counts() Counts {
	q.b.lock()
	defer q.b.unlock()
	counts := Counts{Ready: q.inState[ready], Leased: q.inState[leased] + q.inState[stranded], Delayed: q.inState[delayed]}
	if q.beliefs != nil {
		counts.Leased += q.beliefs.lingering
	}
	if q.b.staleCounts && q.used && counts == (Counts{}) {
		counts.Ready = 1
	}
	return counts
}

// Peek returns up to limit messages in any state, in order of sequence number
// and starting at from. It changes nothing.
func (q *Queue) Peek(from int64, limit int) []Stored {
	q.b.lock()
	defer q.b.unlock()
	return peek(q.bySequence, Stored{Sequence: from}, limit, func(*entry) bool { return true })
}

func peek(index *btree.BTreeG[*entry], from Stored, limit int, within func(*entry) bool) []Stored {
	var found []Stored
	index.Ascend(&entry{Stored: from}, func(e *entry) bool {
		if len(found) >= limit || !within(e) {
			return false
		}
		found = append(found, e.Stored)
		return true
	})
	return found
}

// Purge removes every message, leased and delayed ones too, and forgets their
// deduplication IDs.
func (q *Queue) Purge() {
	q.b.lock()
	defer q.b.unlock()
	q.purge()
}

func (q *Queue) purge() {
	q.sends = window[Sent]{}
	q.beliefs.closeAll()
	for _, e := range q.entries {
		e.remove()
	}
}

// deadLetters returns the dead-letter queue if there still is one.
func (q *Queue) deadLetters() *Queue {
	if target := q.config.DeadLetters; target != nil && !target.deleted {
		return target
	}
	return nil
}
