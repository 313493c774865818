package adapters

import (
	"fmt"
	"time"
)

// Queue holds the settings of a queue and of its clients. A zero field asks
// for the adapter's default. The comments give each field's key in a scenario.
type Queue struct {
	// Name is any that the broker allows. Adapters add what their broker needs,
	// such as ".fifo".
	Name string

	Type          string        // queue.type: the broker's own word, such as fifo, quorum or sessions
	Lease         time.Duration // queue.lease: visibility timeout or lock duration
	Deduplicate   bool          // queue.deduplicate: discard resends by [Message.ID]
	DeadLetters   bool          // queue.dead_letters: keep what the broker gives up on
	MaxDeliveries int           // queue.max_deliveries: deliveries before it gives up
	MaxLength     int           // queue.max_length
	Overflow      string        // queue.overflow: drop-head or reject-publish
	Expiry        time.Duration // queue.expiry: a message's time to live

	Exchange     string // queue.exchange: made with the queue, and published to
	ExchangeType string // queue.exchange_type: direct by default
	Binding      string // queue.binding: the key that binds the two; the queue's name by default

	NoConfirms bool // producers.confirms, negated
	Transient  bool // producers.persistent, negated
	AutoAck    bool // consumers.ack is auto
	Prefetch   int  // consumers.prefetch

	// The rest is set by [Adapter.Resolve].

	// Grouped says that every message needs a [Message.Group].
	Grouped bool
	// CanReject says that the queue's consumers are [Rejecter]s.
	CanReject bool
	// MaxBatch is the most messages in one call of any kind.
	MaxBatch int
	// MaxBatchBytes is the most body bytes in one send.
	MaxBatchBytes int
}

// Routed says that the settings speak of an exchange.
func (q Queue) Routed() bool { return q.Exchange != "" || q.ExchangeType != "" || q.Binding != "" }

// SettingError says that a broker cannot do what a scenario asks.
type SettingError struct {
	// Key is the setting's path in a scenario, such as "queue.lease".
	Key     string
	Problem string
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Problem }

// BadSetting returns a [*SettingError] for the setting at key.
func BadSetting(key, format string, args ...any) error {
	return &SettingError{Key: key, Problem: fmt.Sprintf(format, args...)}
}
