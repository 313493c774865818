package servicebus

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/adapters"
)

// linger is how long a receive that has one message waits for more.
const linger = 2 * time.Millisecond

var errLinkLost = errors.New("the broker ended the receiving link")

// receiver is what the SDK's two kinds of receiver have in common.
type receiver interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	AbandonMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.AbandonMessageOptions) error
	DeadLetterMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.DeadLetterOptions) error
	Close(context.Context) error
}

type stoppableConsumer interface {
	adapters.Consumer
	adapters.Stopper
}

// Consumer implements [adapters.Connector].
func (q Queue) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	var result stoppableConsumer
	_, err := open(ctx, at, func(ctx context.Context, c *connection) (err error) {
		base := consumer{connection: c, queue: q}
		if q.hasSessions() && from == adapters.MainQueue { // a dead-letter queue has no sessions
			result = &sessionConsumer{consumer: base}
			return nil
		}
		result, err = newQueueConsumer(ctx, base, from)
		return err
	})
	if err != nil {
		return nil, err
	}
	if q.AutoAck {
		return struct{ stoppableConsumer }{result}, nil // with no locks to extend or reject
	}
	return result, nil
}

// consumer holds what reading a queue and reading sessions have in common.
//
// It receives in the background, so that a caller who gives up loses nothing:
// whatever arrives is there for the next Receive, or for Stop.
type consumer struct {
	*connection
	queue   Queue
	pending *fetch
	inbox   []adapters.Delivery
}

// A fetch is a background call that yields deliveries.
type fetch struct {
	cancel     context.CancelFunc
	done       chan struct{}
	deliveries []adapters.Delivery
	err        error
}

// A stamp turns the SDK's message into a delivery.
type stamp func(*azservicebus.ReceivedMessage) adapters.Delivery

func receiveMode(q Queue) azservicebus.ReceiveMode {
	if q.AutoAck {
		return azservicebus.ReceiveModeReceiveAndDelete
	}
	return azservicebus.ReceiveModePeekLock
}

func newDelivery(r *receipt, since time.Time) adapters.Delivery {
	m := r.message
	d := adapters.Delivery{Body: m.Body, Count: int(m.DeliveryCount), Since: since, Receipt: r}
	if m.SequenceNumber != nil {
		d.Copy = *m.SequenceNumber
	}
	if m.DeadLetterReason != nil {
		d.DeadReason = *m.DeadLetterReason
	}
	return d
}

func (c *consumer) begin(do func(context.Context) ([]adapters.Delivery, error)) {
	ctx, cancel := context.WithCancel(c.life)
	f := &fetch{cancel: cancel, done: make(chan struct{})}
	c.pending = f
	go func() {
		defer close(f.done)
		defer cancel()
		f.deliveries, f.err = do(ctx)
	}()
}

// await moves the pending fetch's deliveries to the inbox, unless ctx ends or
// timeout fires first, which leave it pending.
func (c *consumer) await(ctx context.Context, timeout <-chan time.Time) error {
	f := c.pending
	if f == nil {
		return nil
	}
	select {
	case <-f.done:
		c.pending, c.inbox = nil, append(c.inbox, f.deliveries...)
		return f.err
	case <-timeout:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *consumer) take(limit int) []adapters.Delivery {
	n := min(limit, len(c.inbox))
	taken := c.inbox[:n:n]
	c.inbox = c.inbox[n:]
	return taken
}

// receive is one call of the SDK, which ends without error when ctx does. The
// SDK reports a lost link or connection as an empty result, or not at all when
// it has messages to return, and then makes a new link on the next call.
func (c *consumer) receive(ctx context.Context, from receiver, limit int, stamp stamp) ([]adapters.Delivery, error) {
	attaches := c.attaches.Load()
	messages, err := from.ReceiveMessages(ctx, limit, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: linger})
	deliveries := make([]adapters.Delivery, len(messages))
	for i, m := range messages {
		deliveries[i] = stamp(m)
	}
	switch {
	case err != nil && !isContextError(err):
		return deliveries, err
	case c.lost() != nil:
		return deliveries, c.lost()
	case err == nil && len(messages) == 0, c.attaches.Load() != attaches:
		return deliveries, errLinkLost
	}
	return deliveries, nil
}

// beginDetach ends the pending fetch and closes the link. Under peek-lock the
// broker takes back what has not been handed to the caller. Under
// receive-and-delete the SDK keeps all that arrived before the broker's answer.
func (c *consumer) beginDetach(from receiver, stamp stamp) {
	previous := c.pending
	c.begin(func(context.Context) (deliveries []adapters.Delivery, _ error) {
		if previous != nil {
			previous.cancel()
			<-previous.done
			deliveries = previous.deliveries
		}
		_ = from.Close(c.life) // an error of the link alone still leaves it closed
		if !c.queue.AutoAck {
			return nil, c.lost()
		}
		for {
			kept, _ := from.ReceiveMessages(c.life, maxBatch, nil) // fails once there are none
			if len(kept) == 0 {
				return deliveries, c.lost()
			}
			for _, m := range kept {
				deliveries = append(deliveries, stamp(m))
			}
		}
	})
}

// stop ends the pending fetch and empties the inbox. The SDK gives back any
// locked message that arrives later.
func (c *consumer) stop(ctx context.Context) ([]adapters.Delivery, error) {
	if c.pending != nil {
		c.pending.cancel()
	}
	err := c.await(ctx, nil)
	return c.take(len(c.inbox)), err
}
