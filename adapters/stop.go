package adapters

import "context"

// Stopper is a [Consumer] to which the broker pushes messages ahead of Receive.
// Call Stop before closing a healthy one: under [AutoAck], what it has
// been sent exists nowhere else.
type Stopper interface {
	// Stop cancels the subscription and hands over all that the broker has
	// already sent, which may be more than [Queue.MaxBatch]. The deliveries
	// count even with an error, and can be settled as usual. Receive must not
	// be called afterwards.
	Stop(ctx context.Context) ([]Delivery, error)
}
