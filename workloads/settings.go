package workloads

import (
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// Producers says how messages are sent.
type Producers struct {
	Count int `yaml:"count"`
	// Rate is messages a second, for all producers together; 0 is no limit.
	Rate float64 `yaml:"rate"`
	// Messages, if set, ends the sending after this many in all.
	Messages int64 `yaml:"messages,omitempty"`
	// Size is the length of a body in bytes, unless its tag alone is longer.
	Size  int `yaml:"size"`
	Batch int `yaml:"batch"`
	// Groups is the number of ordered streams that each producer sends.
	Groups int `yaml:"groups,omitempty"`
	// Retries is how often a send that did not succeed is tried again.
	Retries int           `yaml:"retries"`
	Timeout time.Duration `yaml:"timeout"`
}

// Consumers says how messages are received, processed and acknowledged.
type Consumers struct {
	Count int `yaml:"count"`
	Batch int `yaml:"batch"`
	// Processing is the time spent on each message.
	Processing time.Duration `yaml:"processing"`
	Ack        AckPolicy     `yaml:"ack"`
	// Extend renews a batch's leases whenever half of the lease has passed.
	Extend bool `yaml:"extend,omitempty"`
	// Release and Reject are the shares of deliveries that are returned to the
	// queue, or dead-lettered, instead of processed.
	Release float64       `yaml:"release,omitempty"`
	Reject  float64       `yaml:"reject,omitempty"`
	Timeout time.Duration `yaml:"timeout"`
}

// AckPolicy says when a consumer acknowledges a message.
type AckPolicy string

// Policies.
const (
	// AckAfter processes a batch and then acknowledges it.
	AckAfter AckPolicy = "after"
	// AckBefore acknowledges each message, and processes it if that succeeded.
	AckBefore AckPolicy = "before"
	// AckAuto has the broker remove a message as it hands it out.
	AckAuto AckPolicy = "auto"
)

// AckPolicies lists every policy.
func AckPolicies() []AckPolicy { return []AckPolicy{AckAfter, AckBefore, AckAuto} }

// Effects says what a handler does with each message. The zero value is a
// handler that does nothing, so that deliveries are what is judged.
type Effects struct {
	// Commit says how a row in each database is committed. Empty means no row.
	Commit CommitPolicy `yaml:"commit,omitempty" jsonschema:"enum=two-phase,enum=separate,enum=inbox,enum=if-acked"`
	Store  Store        `yaml:"store,omitempty" jsonschema:"enum=postgres,enum=sqlite"`
	// Databases is how many get a row, each on a server of its own.
	Databases int `yaml:"databases,omitempty"`
	// HTTP makes a call after the rows are written and before they are committed.
	HTTP bool `yaml:"http,omitempty"`
}

// HTTPEffect is the observer of [Effects.HTTP].
const HTTPEffect = "http"

// DatabaseNames returns the names of the databases, as observers and as targets.
func (e Effects) DatabaseNames() []string { return numbered("d", e.Databases) }

// Observers lists the effects that each message should have once.
func (e Effects) Observers() (observers []history.Observer) {
	for _, name := range e.DatabaseNames() {
		observers = append(observers, history.Observer{Name: name})
	}
	if e.HTTP {
		observers = append(observers, history.Observer{Name: HTTPEffect})
	}
	return observers
}

// CommitPolicy says how a handler's writes are tied to its acknowledgement.
type CommitPolicy string

// Policies.
const (
	// TwoPhase commits them in one distributed transaction with the receive.
	TwoPhase CommitPolicy = "two-phase"
	// Separate commits them, and then acknowledges.
	Separate CommitPolicy = "separate"
	// Inbox is like Separate, but each database keeps the message's id in the same
	// transaction, and skips the write if it has it already.
	Inbox CommitPolicy = "inbox"
	// IfAcked acknowledges first, and rolls back unless that succeeded.
	IfAcked CommitPolicy = "if-acked"
)

// CommitPolicies lists every policy.
func CommitPolicies() []CommitPolicy { return []CommitPolicy{TwoPhase, Separate, Inbox, IfAcked} }

// UnmarshalText takes any word, for the scenario to check.
func (p *CommitPolicy) UnmarshalText(word []byte) error {
	*p = CommitPolicy(word)
	return nil
}

// Store is a kind of database.
type Store string

// Stores.
const (
	Postgres Store = "postgres"
	// SQLite is in the harness's own process, so no fault can reach it.
	SQLite Store = "sqlite"
)

// Stores lists every store.
func Stores() []Store { return []Store{Postgres, SQLite} }

// UnmarshalText takes any word, for the scenario to check.
func (s *Store) UnmarshalText(word []byte) error {
	*s = Store(word)
	return nil
}
