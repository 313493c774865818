package rabbitmq

import (
	"sync"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// inboxLimit is the size, in bytes, at which an inbox pushes back. Prefetch
	// does not apply to automatic acknowledgement, so nothing else would.
	inboxLimit = 32 << 20
	// deliveryOverhead is roughly what a delivery takes besides its body.
	deliveryOverhead = 160
)

// inbox holds what the broker has pushed and Receive has not yet returned. The
// SDK's own buffer has no limit, and is thrown away when the connection ends.
type inbox struct {
	// changed is signalled after each arrival, and ended closed after the last.
	changed chan struct{}
	ended   chan struct{}

	mu       sync.Mutex
	waiting  []adapters.Delivery
	size     int
	pushBack func(full bool)
}

func newInbox(pushBack func(full bool)) *inbox {
	return &inbox{changed: make(chan struct{}, 1), ended: make(chan struct{}), pushBack: pushBack}
}

func (b *inbox) add(d adapters.Delivery) {
	b.mu.Lock()
	b.waiting = append(b.waiting, d)
	b.resize(len(d.Body) + deliveryOverhead)
	b.mu.Unlock()
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// take removes up to limit deliveries, oldest first.
func (b *inbox) take(limit int) []adapters.Delivery {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := make([]adapters.Delivery, min(limit, len(b.waiting)))
	copy(taken, b.waiting)
	clear(b.waiting[:len(taken)])
	b.waiting = b.waiting[len(taken):]
	for _, d := range taken {
		b.resize(-len(d.Body) - deliveryOverhead)
	}
	return taken
}

func (b *inbox) resize(by int) {
	b.size += by
	b.pushBack(b.size >= inboxLimit)
}

// liftLimit lets everything in from now on, so that the broker's answer to a
// request is not stuck behind deliveries.
func (b *inbox) liftLimit() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pushBack(false)
	b.pushBack = func(bool) {}
}
