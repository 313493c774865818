package history

import (
	"strings"
	"time"
)

// The format that this package writes. It reads this version and earlier ones.
const (
	Format  = "oncecheck-history"
	Version = 2
)

// Header is the first line of a history. It holds all that is needed to judge
// the events.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`

	Run      string    `json:"run,omitempty"`
	Scenario string    `json:"scenario,omitempty"`
	Seed     uint64    `json:"seed,omitempty"`
	Started  time.Time `json:"started,omitzero"`
	Broker   string    `json:"broker,omitempty"`
	Server   Server    `json:"server,omitzero"`

	// Guarantee is what the run is held to. Empty means [AtLeastOnce].
	Guarantee Guarantee `json:"guarantee,omitempty"`
	// Destinations lists the queues and subscriptions that messages are owed to.
	// None means one, without a name, that promises nothing.
	Destinations []Destination `json:"destinations,omitempty"`
	// PlannedFaults lists the kinds of fault that must each touch something
	// for the run to pass, as [Fault.PlannedName] names them.
	PlannedFaults []string `json:"planned_faults,omitempty"`
	// ExpectDeadLetters says that dead-lettered messages do not fail the run.
	ExpectDeadLetters bool `json:"expect_dead_letters,omitempty"`
	// RecordsProcessing says that consumers record [Process] events. Without
	// it, a delivery counts as processed.
	RecordsProcessing bool `json:"records_processing,omitempty"`
	// Effects lists the effects that each message should have once. If there are
	// any, the guarantee applies to them and not to deliveries.
	Effects []Observer `json:"effects,omitempty"`
	// Sweep is set in the history of a consumer under test.
	Sweep *Sweep `json:"sweep,omitempty"`
}

// Observer describes one kind of effect.
type Observer struct {
	Name string `json:"name"`
	// Destination names the one whose consumers make this effect. It may be left
	// out if there is only one.
	Destination string `json:"destination,omitempty"`
	// Announces names the effect that this one makes known, as a message does a
	// row. Neither may exist without the other, and this one may be repeated.
	Announces string `json:"announces,omitempty"`
	// Total says that the effects are counted all together, not by message.
	Total bool `json:"total,omitempty"`
	// Ordered says that the effects are recorded in the order they happened.
	Ordered bool `json:"ordered,omitempty"`
}

// Sweep is the plan of a consumer's test: one fault at one step in each case.
type Sweep struct {
	Cases []PlannedCase `json:"cases"`
	// Bounds says, in sentences, what the sweep did not try.
	Bounds []string `json:"bounds,omitempty"`
	// LeftOut names what the user chose not to test, for the verdict to repeat.
	LeftOut []string `json:"left_out,omitempty"`
	// Strict says that an advisory fails the run.
	Strict bool `json:"strict,omitempty"`
	// SeesDeliveries says that a [Deliver] event tells which message it carried.
	SeesDeliveries bool `json:"sees_deliveries,omitempty"`
}

// NoFault is the fault of the case in which nothing is disturbed.
const NoFault = "none"

// PlannedCase describes the case whose number is its place in the list, from 1.
type PlannedCase struct {
	Name  string `json:"name"`
	Fault string `json:"fault"`
	// Traits are those of the fault, and must have a target unless it is [NoFault].
	Traits
	// Step is the instant at which the fault strikes, in words, if it has one.
	Step string `json:"step,omitempty"`
	// Optional says that the fault does not apply to every consumer, so the run
	// can pass although it touched nothing.
	Optional bool `json:"optional,omitempty"`
}

// Server names what a run was made against.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Runtime string `json:"runtime"`
}

// String names the server in words.
func (s Server) String() string {
	if s.Name == "" {
		return "an unnamed server"
	}
	name := strings.TrimSpace(s.Name + " " + s.Version)
	if s.Runtime != "" {
		name += " (" + s.Runtime + ")"
	}
	return name
}

// Guarantee is the delivery guarantee that a run is held to.
type Guarantee string

// Guarantees.
const (
	AtLeastOnce Guarantee = "at-least-once"
	AtMostOnce  Guarantee = "at-most-once"
	ExactlyOnce Guarantee = "exactly-once"
)

// Guarantees lists every guarantee.
func Guarantees() []Guarantee { return []Guarantee{AtLeastOnce, AtMostOnce, ExactlyOnce} }

// Contract is what a broker's documents say of a queue with the run's
// settings. The zero value promises nothing.
type Contract struct {
	// Lease is how long a delivery stays hidden from other consumers. 0 means
	// that no timer ends it.
	Lease time.Duration `json:"lease,omitempty"`
	// LeaseEndsOnDisconnect says that a closed connection gives back its
	// unacknowledged deliveries.
	LeaseEndsOnDisconnect bool `json:"lease_ends_on_disconnect,omitempty"`

	// ExclusiveLease promises that a message is not delivered again while a
	// lease on it holds, nor without a reason.
	ExclusiveLease bool `json:"exclusive_lease,omitempty"`
	// FinalAck promises that an acknowledgement which the broker confirmed
	// within the lease removes the message for good.
	FinalAck bool `json:"final_ack,omitempty"`
	// Ordered promises that each group is delivered in the order it was sent.
	Ordered bool `json:"ordered,omitempty"`
	// GroupLock promises that while one consumer holds a message, no later one
	// of its group is handed to another.
	GroupLock bool `json:"group_lock,omitempty"`
	// DeduplicationWindow promises that a resend within it is discarded.
	DeduplicationWindow time.Duration `json:"deduplication_window,omitempty"`

	// UnconfirmedSends says that a send ends OK without a word from the broker.
	UnconfirmedSends bool `json:"unconfirmed_sends,omitempty"`
	// UnconfirmedAcks says the same of acknowledgements and releases.
	UnconfirmedAcks bool `json:"unconfirmed_acks,omitempty"`
	// HiddenResend says that the SDK may send twice within one attempt.
	HiddenResend bool `json:"hidden_resend,omitempty"`
	// AutoAck says that the broker removes a message as it hands it out.
	AutoAck bool `json:"auto_ack,omitempty"`

	// The rest are settings under which the broker drops messages by design.
	// They never excuse a loss; they let the checker name its cause.

	// Transient says that messages do not survive a restart of the broker.
	Transient bool `json:"transient,omitempty"`
	// MaxLength is the length beyond which the oldest messages are dropped.
	MaxLength int `json:"max_length,omitempty"`
	// Expiry is the age at which a message is dropped.
	Expiry time.Duration `json:"expiry,omitempty"`
	// MaxDeliveries is the number of deliveries after which it is dropped.
	MaxDeliveries int `json:"max_deliveries,omitempty"`
	// DeadLetters says that the queue has a dead-letter queue.
	DeadLetters bool `json:"dead_letters,omitempty"`
}

// Reader is a history that can be read from its beginning any number of times.
type Reader interface {
	Header() Header
	// Scan passes every event to visit, in order and in batches, and stops at
	// the first error. A batch is valid only during the call, but the strings
	// and faults in it may be kept.
	Scan(visit func([]Event) error) error
}

// Selector is a [Reader] that can find the events of a few messages faster
// than a whole scan would.
type Selector interface {
	// ScanMessages is like Scan, but passes only the events whose Msg is among
	// ids. It need not notice what is wrong with the other events.
	ScanMessages(ids []int64, visit func([]Event) error) error
}

// Memory is a history held in memory.
type Memory struct {
	Head   Header
	Events []Event
}

// Header implements [Reader].
func (m Memory) Header() Header { return m.Head }

// Scan implements [Reader].
func (m Memory) Scan(visit func([]Event) error) error { return visit(m.Events) }
