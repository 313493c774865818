package rabbitmq

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

// errNacked is not definite: the broker disclaims the message, but a queue may
// have taken it all the same.
var errNacked = errors.New("the broker answered with basic.nack")

type producer struct {
	*connection
	queue    string
	mode     uint8
	confirms bool
	returns  chan amqp.Return
}

// Producer implements [adapters.Adapter]. The result is an [adapters.Finisher].
func (Adapter) Producer(ctx context.Context, at adapters.Endpoint, q adapters.Queue) (adapters.Producer, error) {
	p := &producer{queue: QueueName(q, adapters.MainQueue), mode: amqp.Persistent, confirms: !q.NoConfirms}
	if q.Transient {
		p.mode = amqp.Transient
	}
	var err error
	p.connection, err = connect(ctx, at, func(channel *amqp.Channel) error {
		if !p.confirms {
			// No send will tell that the queue is missing.
			_, err := inspect(channel, p.queue)
			return err
		}
		p.returns = channel.NotifyReturn(make(chan amqp.Return, maxBatch))
		return channel.Confirm(false)
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Send publishes the whole batch, and then waits for its confirmations.
func (p *producer) Send(ctx context.Context, batch []adapters.Message) []error {
	if len(batch) > maxBatch {
		return adapters.ForAll(len(batch), adapters.Definite(fmt.Errorf("a batch holds at most %d messages, not %d", maxBatch, len(batch))))
	}
	pending := make([]*amqp.DeferredConfirmation, len(batch))
	err := p.call(ctx, func() error {
		err := p.socket.together(func() error { return p.publish(batch, pending) })
		if err != nil || !p.confirms {
			return err
		}
		return p.await(pending)
	})
	if !p.confirms {
		return adapters.ForAll(len(batch), err)
	}

	if err == nil {
		err = errNacked
	}
	results := make([]error, len(batch))
	for i, confirmation := range pending {
		if confirmation == nil || !confirmation.Acked() {
			results[i] = err
		}
	}
	p.markReturned(batch, results)
	return results
}

func (p *producer) publish(batch []adapters.Message, pending []*amqp.DeferredConfirmation) (err error) {
	mandatory := p.confirms
	for i, m := range batch {
		pending[i], err = p.channel.PublishWithDeferredConfirm(amqp.DefaultExchange, p.queue, mandatory, false,
			amqp.Publishing{DeliveryMode: p.mode, Body: m.Body})
		if err != nil {
			return err
		}
	}
	return nil
}

// await waits for every confirmation. A closing channel ends them all as if
// they had been nacked.
func (p *producer) await(pending []*amqp.DeferredConfirmation) error {
	for _, confirmation := range pending {
		if !confirmation.Wait() && p.channel.IsClosed() {
			return amqp.ErrClosed
		}
	}
	return nil
}

// markReturned fails the messages that no queue took. The broker confirms those
// too, but returns them first, in the order they were published.
func (p *producer) markReturned(batch []adapters.Message, results []error) {
	for i := 0; len(p.returns) > 0; {
		returned := <-p.returns
		for ; i < len(batch); i++ {
			if bytes.Equal(batch[i].Body, returned.Body) {
				results[i] = adapters.Definite(fmt.Errorf("the broker returned the message: %d %s", returned.ReplyCode, returned.ReplyText))
				i++
				break
			}
		}
	}
}
