package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

const consumerTag = "oncecheck"

var errCancelled = errors.New("the subscription was cancelled")

type consumer struct {
	*connection
	source  adapters.Source
	autoAck bool
	inbox   *inbox
	// subscribed is when the broker was first allowed to push.
	subscribed time.Time
	stopped    bool
	// unsettled holds the tags of the deliveries handed over and not yet
	// settled, in ascending order.
	unsettled []uint64
}

// Consumer implements [adapters.Connector]. The result is an [adapters.Stopper],
// an [adapters.Rejecter] and an [adapters.Finisher].
func (q Queue) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	c := &consumer{source: from, autoAck: q.AutoAck}
	var pushed <-chan amqp.Delivery
	var err error
	c.connection, err = connect(ctx, at, func(channel *amqp.Channel) (err error) {
		if !q.AutoAck {
			if err := channel.Qos(q.Prefetch, 0, false); err != nil {
				return err
			}
		}
		c.subscribed = time.Now()
		pushed, err = channel.Consume(QueueName(q, from), consumerTag, q.AutoAck, false, false, false, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	c.inbox = newInbox(c.socket.setPaused)
	if !q.AutoAck {
		c.inbox.liftLimit() // prefetch is the limit
	}
	go func() {
		defer close(c.inbox.ended)
		for d := range pushed {
			c.inbox.add(c.describe(&d))
		}
	}()
	return c, nil
}

func (c *consumer) describe(d *amqp.Delivery) adapters.Delivery {
	delivery := adapters.Delivery{Body: d.Body, Since: c.subscribed, Receipt: receipt{c, d.DeliveryTag}}
	if c.source == adapters.DeadLetterQueue {
		delivery.DeadReason, _ = d.Headers["x-first-death-reason"].(string)
	} else if !d.Redelivered {
		delivery.Count = 1
	} else if earlier := earlierDeliveries(d.Headers); earlier > 0 {
		delivery.Count = earlier + 1
	}
	return delivery
}

// earlierDeliveries reads a quorum queue's count. From RabbitMQ 4.3 on,
// x-delivery-count leaves out the returns that were no failure.
func earlierDeliveries(headers amqp.Table) int {
	failed, _ := headers["x-delivery-count"].(int64)
	acquired, _ := headers["x-acquired-count"].(int64)
	return int(max(failed, acquired))
}

func (c *consumer) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for waited := false; ; {
		// After the end, the broker takes back what awaits an acknowledgement,
		// but what was acknowledged automatically exists only in the inbox.
		ended := c.ended()
		if ended == nil || c.autoAck {
			if deliveries := c.take(limit); len(deliveries) > 0 {
				return deliveries, nil
			}
		}
		if ended != nil {
			return nil, ended
		}
		if waited {
			return nil, c.lost()
		}
		select {
		case <-c.inbox.changed:
		case <-c.inbox.ended:
		case <-timer.C:
			waited = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// ended returns why nothing more will reach the inbox, if that is so.
func (c *consumer) ended() error {
	select {
	case <-c.inbox.ended:
		if err := c.lost(); err != nil {
			return err
		}
		return errCancelled
	default:
		return nil
	}
}

func (c *consumer) take(limit int) []adapters.Delivery {
	deliveries := c.inbox.take(limit)
	if !c.autoAck {
		for _, d := range deliveries {
			c.unsettled = append(c.unsettled, d.Receipt.(receipt).tag)
		}
	}
	return deliveries
}

// Stop implements [adapters.Stopper].
func (c *consumer) Stop(ctx context.Context) ([]adapters.Delivery, error) {
	err := c.call(ctx, c.cancel)
	if err != nil && !c.autoAck {
		return nil, err
	}
	return c.take(math.MaxInt), err
}

// cancel ends the subscription, and waits until all that the broker pushed is
// in the inbox.
func (c *consumer) cancel() error {
	if c.stopped {
		return nil
	}
	c.stopped = true
	c.inbox.liftLimit()
	if err := c.channel.Cancel(consumerTag, false); err != nil {
		return err
	}
	<-c.inbox.ended
	return c.lost()
}

// Finish implements [adapters.Finisher]. It cancels first, because a channel
// holds acknowledgements back from a busy quorum queue until then.
func (c *consumer) Finish(ctx context.Context) error {
	if err := c.call(ctx, c.cancel); err != nil {
		return err
	}
	return c.connection.Finish(ctx)
}

// Close reports it if automatically acknowledged messages go down with it.
func (c *consumer) Close() error {
	err := c.closeWith(c.Finish)
	if n := len(c.inbox.take(math.MaxInt)); n > 0 && c.autoAck {
		return errors.Join(err, fmt.Errorf("closed with %d automatically acknowledged messages unread", n))
	}
	return err
}
