package servicebus

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// retryPause is less than the SDK ever waits before it repeats a settlement,
	// which is 3.2 s or more whatever its options say.
	retryPause = 3 * time.Second

	rejectReason = "rejected"
)

var (
	errNoLock      = errors.New("a delivery under receive-and-delete cannot be settled")
	errSettled     = errors.New("the delivery has been settled before")
	errUnconfirmed = errors.New("the broker refused a settlement, and the SDK does not say which")
)

// A receipt is the adapter's handle on a delivery.
type receipt struct {
	message  *azservicebus.ReceivedMessage
	receiver receiver
	session  *session // nil on a queue without them
	settled  bool
}

// Ack implements [adapters.Consumer].
func (c *consumer) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	return c.settle(ctx, batch, len(batch), func(ctx context.Context, r *receipt) error {
		return r.receiver.CompleteMessage(ctx, r.message, nil)
	})
}

// Release implements [adapters.Consumer].
func (c *consumer) Release(ctx context.Context, batch []adapters.Delivery) []error {
	atOnce := len(batch)
	if c.queue.hasSessions() {
		atOnce = 1 // or they would come back in another order
	}
	return c.settle(ctx, batch, atOnce, func(ctx context.Context, r *receipt) error {
		return r.receiver.AbandonMessage(ctx, r.message, nil)
	})
}

// Reject implements [adapters.Rejecter].
func (c *consumer) Reject(ctx context.Context, batch []adapters.Delivery) []error {
	return c.settle(ctx, batch, len(batch), func(ctx context.Context, r *receipt) error {
		return r.receiver.DeadLetterMessage(ctx, r.message, &azservicebus.DeadLetterOptions{Reason: new(rejectReason)})
	})
}

type action func(context.Context, *receipt) error

// each acts on the deliveries in order, with up to atOnce under way.
func (c *consumer) each(ctx context.Context, batch []adapters.Delivery, atOnce int, act action) []error {
	results := make([]error, len(batch))
	err := c.call(ctx, func(ctx context.Context) error {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i, d := range batch {
			group.Go(func() error {
				results[i] = c.explain(act(ctx, d.Receipt.(*receipt)))
				return nil
			})
		}
		return group.Wait()
	})
	if err != nil {
		return adapters.ForAll(len(batch), err)
	}
	return results
}

func (c *consumer) settle(ctx context.Context, batch []adapters.Delivery, atOnce int, act action) []error {
	return c.each(ctx, batch, atOnce, func(ctx context.Context, r *receipt) error {
		switch {
		case c.queue.AutoAck:
			return adapters.Definite(errNoLock)
		case r.settled:
			return adapters.Definite(errSettled) // the SDK would report success, and send nothing
		}
		r.settled = true
		if s := r.session; s != nil {
			s.unsettled.Add(-1)
			if s.over() {
				return adapters.Definite(errSessionOver)
			}
			var cancel context.CancelFunc
			ctx, cancel = s.bound(ctx)
			defer cancel()
		}
		return c.confirm(ctx, r, act)
	})
}

// confirm returns nil only if the broker has confirmed the settlement. After a
// refusal that it takes for passing, such as server-busy, the SDK pauses, finds
// the message marked as settled, and reports success.
func (c *consumer) confirm(ctx context.Context, r *receipt, act action) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start, refusals, detaches := time.Now(), c.refusals.Load(), c.detaches.Load()
	refused := func() bool { return c.refusals.Load() != refusals }
	defer time.AfterFunc(retryPause, func() {
		if refused() {
			cancel()
		}
	}).Stop()

	err := act(ctx, r)
	switch {
	case hasCode(err, azservicebus.CodeLockLost) && c.detaches.Load() == detaches:
		// After a detach the SDK asks again through $management, and the lock
		// may then be gone because its first attempt succeeded.
		return adapters.Definite(err)
	case refused() && (isContextError(err) || err == nil && time.Since(start) >= retryPause):
		return errUnconfirmed
	}
	return err
}
