// Package rabbitmq adapts RabbitMQ's quorum and classic queues, over AMQP 0-9-1
// on amqp091-go.
package rabbitmq

import (
	"cmp"
	"math"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// Queue types, and what a full queue does.
const (
	quorum = "quorum"
	// Classic lives on one node alone.
	Classic = "classic"
	// Mirrored is a classic queue on a server that mirrors it to every node.
	// That takes a policy, which whoever starts the server must set.
	Mirrored = "mirrored"

	dropHead      = "drop-head"
	rejectPublish = "reject-publish"
)

const (
	defaultPrefetch = 50
	maxBatch        = 1000
	// maxBatchBytes is the default limit on one message since RabbitMQ 4.0.
	maxBatchBytes = 16 << 20
	maxExpiry     = math.MaxInt32 * time.Millisecond

	// noDeliveryLimit overrides the limit of 20 that quorum queues have had
	// since 4.0. Every closed connection uses up a delivery, so network faults
	// alone would make the broker drop messages. Only 4.x reads -1 as "none",
	// whereas a limit that is out of reach means the same to every version.
	noDeliveryLimit = math.MaxInt32
)

// Queue holds the settings of a queue and of its clients.
type Queue struct {
	Name          string
	Type          string        `setting:"queue.type"`
	DeadLetters   bool          `setting:"queue.dead_letters"`
	MaxDeliveries int           `setting:"queue.max_deliveries"`
	MaxLength     int           `setting:"queue.max_length"`
	Overflow      string        `setting:"queue.overflow"`
	Expiry        time.Duration `setting:"queue.expiry"`

	// Exchange is made with the queue, and published to. Binding is the key that
	// binds the two, and the queue's name by default.
	Exchange     string `setting:"queue.exchange"`
	ExchangeType string `setting:"queue.exchange_type"`
	Binding      string `setting:"queue.binding"`
	// Fanout names several queues that each get every message.
	Fanout []string `setting:"queue.fanout"`

	NoConfirms bool `setting:"producers.confirms=false"`
	Transient  bool `setting:"producers.persistent=false"`
	AutoAck    bool `setting:"consumers.ack=auto"`
	Prefetch   int  `setting:"consumers.prefetch"`
}

// Adapter implements [adapters.Adapter] for RabbitMQ.
type Adapter struct{}

// Keys implements [adapters.Adapter].
func (Adapter) Keys() adapters.Keys { return adapters.KeysOf[Queue]() }

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(name string, settings adapters.Settings) (adapters.Queue, error) {
	q, err := adapters.Decode[Queue]("RabbitMQ", settings)
	if err != nil {
		return adapters.Queue{}, err
	}
	q.Name, q.Type = name, cmp.Or(strings.ToLower(q.Type), quorum)
	q.Overflow, q.ExchangeType = strings.ToLower(q.Overflow), strings.ToLower(q.ExchangeType)
	if !q.AutoAck {
		q.Prefetch = cmp.Or(q.Prefetch, defaultPrefetch)
	}
	if q.MaxLength > 0 {
		q.Overflow = cmp.Or(q.Overflow, dropHead)
	}
	if q.Exchange != "" {
		q.ExchangeType = cmp.Or(q.ExchangeType, amqp.ExchangeDirect)
	}
	if len(q.Fanout) > 0 {
		return q.resolveFanout()
	}
	return q.resolve()
}

// DeclaredType implements [adapters.Declared].
func (Adapter) DeclaredType() string { return Classic }

// Confirming implements [adapters.Confirmer].
func (q Queue) Confirming() adapters.Connector {
	q.AutoAck, q.NoConfirms = false, false
	return q
}

func (q Queue) resolve() (adapters.Queue, error) {
	if err := cmp.Or(validate(q), validateRouting(q)); err != nil {
		return adapters.Queue{}, err
	}

	// Order is not promised: requeueing and competing consumers both disturb
	// it. Nor is an acknowledgement final, since the broker never answers one. A
	// mirror that takes over hands out again what consumers still hold, and after
	// a partition two nodes may each serve the queue, so it has no exclusive lease.
	contract := history.Contract{
		ExclusiveLease:        !q.AutoAck && q.Type != Mirrored,
		LeaseEndsOnDisconnect: !q.AutoAck,
		UnconfirmedAcks:       !q.AutoAck,
		UnconfirmedSends:      q.NoConfirms,
		AutoAck:               q.AutoAck,
		Transient:             q.Transient,
		Expiry:                q.Expiry,
		MaxDeliveries:         q.MaxDeliveries,
		DeadLetters:           q.DeadLetters,
	}
	// A refusal drops a message too, if the producer does not listen for it.
	if q.Overflow == dropHead || q.NoConfirms {
		contract.MaxLength = q.MaxLength
	}
	return adapters.Queue{
		Connector: q, Name: q.Name, Type: q.Type, Contract: contract,
		CanReject: q.DeadLetters && !q.AutoAck, MaxBatch: maxBatch, MaxBatchBytes: maxBatchBytes, FixedName: q.Exchange != "",
	}, nil
}

func validate(q Queue) error {
	switch {
	case q.Type != quorum && q.Type != Classic && q.Type != Mirrored:
		return adapters.BadSetting("queue.type", "RabbitMQ has %s, %s and %s queues, not %q", quorum, Classic, Mirrored, q.Type)
	case q.MaxDeliveries < 0 || q.MaxDeliveries > noDeliveryLimit:
		return adapters.BadSetting("queue.max_deliveries", "RabbitMQ takes 1 to %d, not %d", noDeliveryLimit, q.MaxDeliveries)
	case q.MaxDeliveries > 0 && q.Type != quorum:
		return adapters.BadSetting("queue.max_deliveries", "only %s queues count deliveries", quorum)
	case q.MaxLength < 0:
		return adapters.BadSetting("queue.max_length", "must be positive, not %d", q.MaxLength)
	case q.Overflow != "" && q.Overflow != dropHead && q.Overflow != rejectPublish:
		return adapters.BadSetting("queue.overflow", "RabbitMQ has %s and %s, not %q", dropHead, rejectPublish, q.Overflow)
	case q.Overflow != "" && q.MaxLength == 0:
		return adapters.BadSetting("queue.overflow", "needs queue.max_length")
	case q.Expiry < 0 || q.Expiry > maxExpiry || q.Expiry%time.Millisecond != 0:
		return adapters.BadSetting("queue.expiry", "takes whole milliseconds up to 24 days, not %v", q.Expiry)
	case q.Transient && q.Type == quorum:
		return adapters.BadSetting("producers.persistent", "%s queues store every message durably; use queue.type %s", quorum, Classic)
	case q.Prefetch < 0 || q.Prefetch > math.MaxUint16:
		return adapters.BadSetting("consumers.prefetch", "RabbitMQ takes 1 to %d, not %d", math.MaxUint16, q.Prefetch)
	case q.Prefetch > 0 && q.AutoAck:
		return adapters.BadSetting("consumers.prefetch", "RabbitMQ ignores it when acknowledgement is automatic")
	}
	return nil
}

// QueueName returns the name that RabbitMQ knows a queue, or its dead-letter
// queue, by.
func QueueName(q Queue, source adapters.Source) string {
	if source == adapters.DeadLetterQueue {
		return q.Name + "-dead"
	}
	return q.Name
}

// arguments returns what a queue is declared with. The dead-letter queue has
// none of the main queue's limits.
func arguments(q Queue, source adapters.Source) amqp.Table {
	args := amqp.Table{"x-queue-type": Classic}
	if q.Type == quorum {
		args["x-queue-type"] = quorum
		args["x-delivery-limit"] = int64(noDeliveryLimit)
	}
	if source == adapters.DeadLetterQueue {
		return args
	}
	if q.MaxDeliveries > 0 {
		// RabbitMQ's limit is on redeliveries.
		args["x-delivery-limit"] = int64(q.MaxDeliveries - 1)
	}
	if q.DeadLetters {
		args["x-dead-letter-exchange"] = amqp.DefaultExchange
		args["x-dead-letter-routing-key"] = QueueName(q, adapters.DeadLetterQueue)
	}
	if q.MaxLength > 0 {
		args["x-max-length"] = int64(q.MaxLength)
		args["x-overflow"] = q.Overflow
	}
	if q.Expiry > 0 {
		args["x-message-ttl"] = q.Expiry.Milliseconds()
	}
	return args
}
