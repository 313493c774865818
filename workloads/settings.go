package workloads

import "time"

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
