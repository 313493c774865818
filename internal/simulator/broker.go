// Package simulator is the built-in broker: one in-memory model of queues with
// leases, which the wire front ends in its subpackages translate to and from.
// It knows no protocol. Limits and validation belong to the front ends.
//
// Everything is safe for concurrent use. Each operation costs O(log n) for
// every message that it touches, and the broker runs no goroutine of its own,
// so it needs no closing.
package simulator

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"
)

// Errors of the model. Compare with [errors.Is].
var (
	ErrQueueExists = errors.New("the queue already exists")
	// ErrDeletedRecently means that [Config.NameCooldown] has yet to pass.
	ErrDeletedRecently = errors.New("a queue of this name was deleted recently")
	// ErrFull means that [Options.Capacity] is used up.
	ErrFull = errors.New("the simulator is full: consume or delete some of its queues")
	// ErrNoQueue also comes from the operations of a queue that was deleted.
	ErrNoQueue           = errors.New("the queue does not exist")
	ErrNoDeadLetterQueue = errors.New("the queue has no dead-letter queue")
	ErrNoGroup           = errors.New("every message of this queue needs a group")
	ErrSessionRequired   = errors.New("this queue is read and locked by session")
	ErrNoSessions        = errors.New("this queue has no sessions")
	ErrSessionHeld       = errors.New("another receiver holds the session")
	ErrSessionLost       = errors.New("the session was closed or its lock ran out")

	// ErrInvalidToken means that this queue never issued the token.
	ErrInvalidToken = errors.New("the token was not issued by this queue")
	// ErrLeaseLost means that the token is genuine but its lease is over.
	ErrLeaseLost = errors.New("the lease is over")
	// ErrMessageGone is the [ErrLeaseLost] of a message that has left the queue.
	ErrMessageGone = fmt.Errorf("%w and the message has left the queue", ErrLeaseLost)
)

// Options configures a [Broker].
type Options struct {
	// Bugs names the planted bugs to switch on. See [Bugs].
	Bugs []string
	// Replicas, if set, must have passed [Replicas.Check].
	Replicas *Replicas
	// Seed decides at which of their opportunities the bugs strike, and which
	// replica each receive reaches.
	Seed uint64
	// Capacity is roughly how many bytes the queues and their messages may take.
	// Zero is no limit.
	Capacity int
	// StaleCounts makes [Queue.Counts] report a ready message in every empty queue
	// that has ever held one, like a service whose counts lag for minutes. It is
	// for testing those who read counts.
	StaleCounts bool
}

// What a message and a queue take beyond their content, against [Options.Capacity].
const (
	messageOverhead = 1 << 10
	queueOverhead   = 32 << 10
)

// Broker holds named queues.
type Broker struct {
	tokenKey    maphash.Seed
	capacity    int
	staleCounts bool

	// One lock guards all queues, so that dead-lettering is atomic.
	mu      sync.Mutex
	now     time.Time // the instant of the operation that holds mu
	queues  map[string]*Queue
	lastID  uint64           // of messages and queues alike
	used    int              // of the capacity
	deleted window[struct{}] // by name
	bugs    bugs
	mesh    *mesh // nil without replicas

	timers    indexedHeap[*timer]
	alarm     *time.Timer
	alarmAt   time.Time   // zero while the alarm is off
	watchers  int         // blocked calls and held sessions
	signalled []*waitlist // those whose waiters may be able to proceed
}

// New returns a broker with no queues.
func New(o Options) (*Broker, error) {
	makeHeadroom()
	planted, err := plant(o.Bugs, o.Seed)
	if err != nil {
		return nil, err
	}
	b := &Broker{tokenKey: maphash.MakeSeed(), capacity: o.Capacity, staleCounts: o.StaleCounts, queues: map[string]*Queue{}, bugs: planted}
	b.mesh = newMesh(b, o.Replicas, o.Seed)
	return b, nil
}

// CreateQueue adds a queue. If the name is taken, it returns the queue that has
// it along with [ErrQueueExists]. It also fails with [ErrDeletedRecently] or
// [ErrFull].
func (b *Broker) CreateQueue(name string, c Config) (*Queue, error) {
	b.lock()
	defer b.unlock()
	if q := b.queues[name]; q != nil {
		return q, ErrQueueExists
	}
	if _, recent := b.deleted.get(name, b.now, c.NameCooldown); recent {
		return nil, ErrDeletedRecently
	}
	if !b.hasRoom(queueOverhead) {
		return nil, ErrFull
	}
	b.used += queueOverhead
	q := newQueue(b, name, c)
	b.queues[name] = q
	return q, nil
}

// Queue finds a queue, or returns [ErrNoQueue].
func (b *Broker) Queue(name string) (*Queue, error) {
	b.lock()
	defer b.unlock()
	if q := b.queues[name]; q != nil {
		return q, nil
	}
	return nil, ErrNoQueue
}

// QueueNames lists the queues in sorted order.
func (b *Broker) QueueNames() []string {
	b.lock()
	defer b.unlock()
	return slices.Sorted(maps.Keys(b.queues))
}

// DeleteQueue removes a queue and its messages, but not its dead-letter queue.
// Its sessions end, and calls that are blocked on it return.
func (b *Broker) DeleteQueue(name string) error {
	b.lock()
	defer b.unlock()
	q := b.queues[name]
	if q == nil {
		return ErrNoQueue
	}
	delete(b.queues, name)
	b.used -= queueOverhead
	b.deleted.put(name, struct{}{}, b.now)
	q.deleted = true
	q.purge()
	for _, g := range q.groups {
		g.holder.end(uncounted) // only held groups outlive a purge
	}
	b.signal(&q.waiters)
	return nil
}

func (b *Broker) hasRoom(size int) bool { return b.capacity == 0 || b.used+size <= b.capacity }

func (b *Broker) nextID() uint64 {
	b.lastID++
	return b.lastID
}
