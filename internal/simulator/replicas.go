package simulator

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// Replicas configures the replica model. Zero fields take their defaults.
//
// Every replica is a master with a copy of every message. A receive goes to one
// of them, which claims a message on its own and then tells the others. Until
// that news arrives they believe the message to be free, and hand it out too.
// Only unordered queues are served in this way, since the others promise that
// a lease is exclusive.
type Replicas struct {
	// Count is how many masters hold a copy of every message.
	Count int `yaml:"count,omitempty"`
	// Lag is how long a claim takes from one replica to another over an idle link.
	Lag time.Duration `yaml:"lag,omitempty"`
	// Scope is how many of the replicas consumers can reach.
	Scope int `yaml:"scope,omitempty"`
}

const (
	defaultReplicas, maxReplicas = 4, 16
	defaultLag, maxLag           = 20 * time.Millisecond, 10 * time.Second
)

// Size returns how many replicas there are, which is none for nil. It keeps
// within the limit even where [Replicas.Check] refuses the count.
func (r *Replicas) Size() int {
	if r == nil {
		return 0
	}
	return min(cmp.Or(r.Count, defaultReplicas), maxReplicas)
}

// Check returns the key of a setting that is out of range, and what is wrong.
func (r *Replicas) Check() (key string, err error) {
	switch {
	case r == nil:
	case r.Size() < 2 || r.Count > maxReplicas:
		return "count", fmt.Errorf("there can be 2 to %d replicas, not %d", maxReplicas, r.Count)
	case r.Lag < 0 || r.Lag > maxLag:
		return "lag", fmt.Errorf("must be above zero and at most %v, not %v", maxLag, r.Lag)
	case r.Scope < 0 || r.Scope > r.Size():
		return "scope", fmt.Errorf("consumers can reach 1 to %d replicas, not %d", r.Size(), r.Scope)
	}
	return "", nil
}

// String describes the settings with their defaults filled in.
func (r Replicas) String() string {
	text := fmt.Sprintf("%d replicas %v apart", r.Size(), cmp.Or(r.Lag, defaultLag))
	if r.Scope != 0 && r.Scope < r.Size() {
		text += fmt.Sprintf(", %d in scope", r.Scope)
	}
	return text
}

// mesh is a broker's replicas and the links between them.
type mesh struct {
	// links is indexed by sender and then by receiver. The diagonal is unused.
	links [][]link
	scope int
	door  *rand.Rand
}

func newMesh(b *Broker, r *Replicas, seed uint64) *mesh {
	if r == nil {
		return nil
	}
	m := &mesh{links: make([][]link, r.Size()), scope: cmp.Or(r.Scope, r.Size()), door: rand.New(rand.NewPCG(seed, uint64(bugKinds)))}
	for from := range m.links {
		m.links[from] = make([]link, r.Size())
		for to := range m.links[from] {
			l := &m.links[from][to]
			l.b, l.lag, l.timer.owner = b, cmp.Or(r.Lag, defaultLag), l
		}
	}
	return m
}

// route picks the replica for one receive, as a load balancer would.
func (m *mesh) route() int { return m.door.IntN(m.scope) }

// ImpairLink delays the news that one replica sends to another, or with no
// delay holds it back altogether. Replicas are counted from 0. The function
// that it returns heals the link, and says how many updates were hit.
func (b *Broker) ImpairLink(from, to int, delay time.Duration) (heal func() int) {
	b.lock()
	defer b.unlock()
	l := &b.mesh.links[from][to]
	before := l.impair(delay)
	return func() int {
		b.lock()
		defer b.unlock()
		return l.heal(delay) - before
	}
}

// Converged says that no replica has news on its way to another.
func (b *Broker) Converged() bool {
	b.lock()
	defer b.unlock()
	for _, links := range b.mesh.links {
		for i := range links {
			if len(links[i].underWay) > 0 {
				return false
			}
		}
	}
	return true
}
