package rabbitmq

import (
	"context"
	"errors"
	"slices"

	"github.com/oncecheck/oncecheck/adapters"
)

var errNotHeld = adapters.Definite(errors.New("this connection does not hold the delivery"))

// receipt names its consumer because tags count from 1 on every channel: on
// another one, the same tag would settle a different message.
type receipt struct {
	consumer *consumer
	tag      uint64
}

func (c *consumer) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	if c.autoAck {
		return make([]error, len(batch))
	}
	return c.settle(ctx, batch, true, c.channel.Ack)
}

// Release uses basic.reject, which takes one delivery at a time. From RabbitMQ 4.3
// on, basic.nack does not count towards the delivery limit.
func (c *consumer) Release(ctx context.Context, batch []adapters.Delivery) []error {
	return c.settle(ctx, batch, false, func(tag uint64, _ bool) error { return c.channel.Reject(tag, true) })
}

// Reject implements [adapters.Rejecter].
func (c *consumer) Reject(ctx context.Context, batch []adapters.Delivery) []error {
	return c.settle(ctx, batch, true, func(tag uint64, multiple bool) error { return c.channel.Nack(tag, multiple, false) })
}

// settle writes the frames that settle a batch. The broker does not answer
// them, so success means only that they were written.
func (c *consumer) settle(ctx context.Context, batch []adapters.Delivery, canCover bool, write func(tag uint64, multiple bool) error) []error {
	results := make([]error, len(batch))
	tags := make([]uint64, 0, len(batch))
	for i, d := range batch {
		r, _ := d.Receipt.(receipt)
		if _, held := slices.BinarySearch(c.unsettled, r.tag); held && r.consumer == c {
			tags = append(tags, r.tag)
		} else {
			results[i] = errNotHeld
		}
	}
	slices.Sort(tags)
	tags = slices.Compact(tags)

	err := c.call(ctx, func() error {
		return c.socket.together(func() error { return c.writeSettlements(tags, canCover, write) })
	})
	for i := range results {
		if results[i] == nil {
			results[i] = err
		}
	}
	return results
}

// writeSettlements settles ascending tags. If a frame can cover several, one covers
// the oldest, as far as they leave out no unsettled delivery; the others take a frame each.
func (c *consumer) writeSettlements(tags []uint64, canCover bool, write func(tag uint64, multiple bool) error) error {
	oldest := 0
	for canCover && oldest < len(tags) && tags[oldest] == c.unsettled[oldest] {
		oldest++
	}
	if oldest > 0 {
		c.unsettled = c.unsettled[oldest:]
		if err := write(tags[oldest-1], oldest > 1); err != nil {
			return err
		}
	}
	for _, tag := range tags[oldest:] {
		i, _ := slices.BinarySearch(c.unsettled, tag)
		c.unsettled = slices.Delete(c.unsettled, i, i+1)
		if err := write(tag, false); err != nil {
			return err
		}
	}
	return nil
}
