package adapters

import (
	"context"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// Queue is what every broker's queues have in common, once an [Adapter] has
// accepted their settings.
type Queue struct {
	// Connector holds the broker's own settings.
	Connector

	// Name is any that the broker allows. Adapters add what their broker needs,
	// such as ".fifo".
	Name string
	// Type is the broker's own word, such as fifo, quorum or sessions.
	Type string
	// Lease is the visibility timeout or lock duration, even if clients do without.
	Lease time.Duration
	// Contract is what the broker's documents say of a queue with these settings.
	Contract history.Contract

	// Grouped says that every message needs a [Message.Group].
	Grouped bool
	// CanReject says that the queue's consumers are [Rejecter]s.
	CanReject bool
	// Transactional says that a receive can be part of a two-phase commit.
	Transactional bool
	// MaxBatch is the most messages in one call of any kind, and MaxBatchBytes the
	// most body bytes in one send.
	MaxBatch, MaxBatchBytes int
	// FixedName says that the settings name something on the server, such as an
	// exchange, so that two such queues cannot be there at once.
	FixedName bool

	// Subscriptions, if there are any, each get a copy of every message. They are
	// made and removed with this queue, which has no consumers of its own.
	Subscriptions []Queue
	// Subscription is the user's name for a queue that is one of those.
	Subscription string
}

// Connector opens connections to one queue.
type Connector interface {
	Admin(ctx context.Context, at Endpoint) (Admin, error)
	Producer(ctx context.Context, at Endpoint) (Producer, error)
	Consumer(ctx context.Context, at Endpoint, from Source) (Consumer, error)
}

// Destinations returns the queues to which a message that is sent to q is owed.
func (q Queue) Destinations() []Queue {
	if len(q.Subscriptions) > 0 {
		return q.Subscriptions
	}
	return []Queue{q}
}

// Confirmer is a [Connector] whose clients can be set to do without
// confirmations or acknowledgements.
type Confirmer interface {
	// Confirming returns the same queue, with clients that use both.
	Confirming() Connector
}

// Confirming returns the queue for clients that must confirm all that they do.
func (q Queue) Confirming() Queue {
	if confirmer, ok := q.Connector.(Confirmer); ok {
		q.Connector = confirmer.Confirming()
	}
	return q
}

// Source selects which queue a consumer reads.
type Source int

// Sources.
const (
	MainQueue Source = iota
	DeadLetterQueue
)

// Sources lists the parts of a queue, with the dead-letter queue first because
// the main queue refers to it.
func Sources(deadLetters bool) []Source {
	if deadLetters {
		return []Source{DeadLetterQueue, MainQueue}
	}
	return []Source{MainQueue}
}
