package simulator

import (
	"cmp"
	"time"
)

// Replicas configures the replica model. Zero fields take their defaults.
type Replicas struct {
	// Count is how many masters hold a copy of every message.
	Count int `yaml:"count,omitempty"`
	// Lag is how long a claim takes from one replica to another over an idle link.
	Lag time.Duration `yaml:"lag,omitempty"`
	// Scope is how many of the replicas consumers can reach.
	Scope int `yaml:"scope,omitempty"`
}

const defaultReplicas = 4

// Size returns how many replicas there are, which is none for nil.
func (r *Replicas) Size() int {
	if r == nil {
		return 0
	}
	return cmp.Or(r.Count, defaultReplicas)
}
