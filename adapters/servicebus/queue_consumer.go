package servicebus

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/adapters"
)

// A queueConsumer reads a queue without sessions.
type queueConsumer struct {
	consumer
	receiver *azservicebus.Receiver
	// credit holds when each unused credit was issued, oldest first. The SDK
	// leaves credit open between calls, and spends some on messages that it
	// gives back unseen, so the true times are these or later.
	credit []time.Time
}

func (c *connection) newReceiver(q Queue, from adapters.Source) (*azservicebus.Receiver, error) {
	options := &azservicebus.ReceiverOptions{ReceiveMode: receiveMode(q)}
	if from == adapters.DeadLetterQueue {
		options.SubQueue = azservicebus.SubQueueDeadLetter
	}
	return c.client.NewReceiverForQueue(q.Name, options)
}

func newQueueConsumer(ctx context.Context, base consumer, from adapters.Source) (*queueConsumer, error) {
	receiver, err := base.newReceiver(base.queue, from)
	if err == nil {
		_, err = receiver.PeekMessages(ctx, 1, nil) // attaches the link, with no credit
	}
	return &queueConsumer{consumer: base, receiver: receiver}, err
}

// Receive implements [adapters.Consumer].
func (c *queueConsumer) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	if len(c.inbox) > 0 {
		return c.take(limit), nil
	}
	if c.pending == nil {
		if err := c.usable(ctx); err != nil {
			return nil, err
		}
		for now := time.Now(); len(c.credit) < limit; {
			c.credit = append(c.credit, now)
		}
		c.begin(func(ctx context.Context) ([]adapters.Delivery, error) {
			ctx, cancel := context.WithTimeout(ctx, wait)
			defer cancel()
			return c.receive(ctx, c.receiver, limit, c.stamp)
		})
	}
	err := c.await(ctx, nil)
	return c.take(limit), err
}

func (c *queueConsumer) stamp(m *azservicebus.ReceivedMessage) adapters.Delivery {
	since := c.opened // only a broker that exceeds its credit finds none
	if len(c.credit) > 0 {
		since, c.credit = c.credit[0], c.credit[1:]
	}
	return newDelivery(&receipt{message: m, receiver: c.receiver}, since)
}

// Stop implements [adapters.Stopper].
func (c *queueConsumer) Stop(ctx context.Context) ([]adapters.Delivery, error) {
	if c.queue.AutoAck {
		c.beginDetach(c.receiver, c.stamp)
	}
	return c.stop(ctx)
}

// Extend implements [adapters.Extender].
func (c *queueConsumer) Extend(ctx context.Context, batch []adapters.Delivery) []error {
	return c.each(ctx, batch, len(batch), func(ctx context.Context, r *receipt) error {
		err := c.receiver.RenewMessageLock(ctx, r.message, nil)
		if hasCode(err, azservicebus.CodeLockLost) {
			return adapters.Definite(err)
		}
		return err
	})
}
