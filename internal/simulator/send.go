package simulator

import "time"

// Message is what a sender provides. The broker keeps Body and Meta without
// copying them and shares them among deliveries, so nobody may change them.
type Message struct {
	// Body is the application's payload, without any framing.
	Body []byte
	// Meta is whatever else the front end wants back with each delivery.
	Meta any
	// MetaSize is roughly how many bytes Meta holds.
	MetaSize int
	// Group is the FIFO group or the session.
	Group string
	// DeduplicationID is ignored if it is empty.
	DeduplicationID string
	// Delay keeps the message back at first.
	Delay time.Duration
	// TTL is its life from the end of the delay. Zero leaves that to [Config.TTL].
	TTL time.Duration
}

func (m *Message) cost() int { return len(m.Body) + m.MetaSize + messageOverhead }

// Stored is a message with what the broker knows of it.
type Stored struct {
	Message
	// ID is unique within the broker.
	ID uint64
	// Sequence counts from 1 in the queue that the message was sent to.
	Sequence int64
	Enqueued time.Time
	// Expires is zero if it never does.
	Expires time.Time
	// Deliveries counts them so far. In a [Delivery] it includes that one.
	Deliveries     int
	FirstDelivered time.Time
	// Dead is nil unless the message was dead-lettered.
	Dead *DeadLetter
}

// DeadLetter says why a message was moved, and from which queue.
type DeadLetter struct{ Source, Reason, Description string }

// The broker's own reasons for dead-lettering, as Service Bus spells them.
const (
	ReasonMaxDeliveries = "MaxDeliveryCountExceeded"
	ReasonExpired       = "TTLExpiredException"
)

// Sent is the answer to one message of a send. A discarded duplicate gets the
// ID and sequence number of its original.
type Sent struct {
	ID       uint64
	Sequence int64
	// Refused tells the front end to answer with a definite refusal. Only a
	// planted bug sets it.
	Refused bool
}

// Send stores a batch in order, as one step. After an error, which is
// [ErrNoQueue], [ErrNoGroup] or [ErrFull], it has stored none of it.
func (q *Queue) Send(batch ...Message) ([]Sent, error) {
	q.b.lock()
	defer q.b.unlock()
	if q.deleted {
		return nil, ErrNoQueue
	}
	cost := 0
	for _, m := range batch {
		if m.Group == "" && q.config.Ordering != Unordered {
			return nil, ErrNoGroup
		}
		cost += m.cost()
	}
	if !q.b.hasRoom(cost) {
		return nil, ErrFull
	}
	results := make([]Sent, len(batch))
	for i, m := range batch {
		results[i] = q.send(m)
	}
	return results, nil
}

func (q *Queue) send(m Message) Sent {
	b, span := q.b, q.config.DeduplicationWindow
	deduplicate := span > 0 && m.DeduplicationID != ""
	if deduplicate {
		if original, seen := q.sends.get(m.DeduplicationID, b.now, span); seen && !b.bugs.strikes(forgetsDeduplication) {
			return original
		}
	}
	e := q.newEntry(m)
	sent := Sent{ID: e.ID, Sequence: e.Sequence}
	if deduplicate {
		q.sends.put(m.DeduplicationID, sent, b.now)
	}
	if b.bugs.strikes(dropsSend) {
		return sent
	}
	b.bugs.corrupt(e)
	b.bugs.reorder(q, e)
	q.admit(e, e.Delay, e.TTL)
	b.bugs.invent(q, m)
	sent.Refused = b.bugs.strikes(acceptsRefusedSend)
	return sent
}

func (q *Queue) newEntry(m Message) *entry {
	q.lastSequence++
	e := &entry{Stored: Stored{Message: m, ID: q.b.nextID(), Sequence: q.lastSequence, Enqueued: q.b.now}}
	e.rank = e.ID
	e.timer.owner = e
	return e
}
