package rabbitmq

import (
	"bytes"
	"cmp"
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
	exchange string
	key      string // leads to the queue
	mode     uint8
	confirms bool
	returns  chan amqp.Return
}

// Producer implements [adapters.Connector]. The result is an [adapters.Finisher].
func (q Queue) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	p := &producer{exchange: q.Exchange, key: bindingKey(q), mode: amqp.Persistent, confirms: !q.NoConfirms}
	if q.Transient {
		p.mode = amqp.Transient
	}
	var err error
	p.connection, err = connect(ctx, at, func(channel *amqp.Channel) error {
		if !p.confirms {
			// No send will tell that the queue is missing.
			_, err := inspect(channel, q.Name)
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
	if err := p.check(batch); err != nil {
		return adapters.ForAll(len(batch), adapters.Definite(err))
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

func (p *producer) check(batch []adapters.Message) error {
	if len(batch) > maxBatch {
		return fmt.Errorf("a batch holds at most %d messages, not %d", maxBatch, len(batch))
	}
	for _, m := range batch {
		if p.exchange == amqp.DefaultExchange && m.RoutingKey != "" && m.RoutingKey != p.key {
			return fmt.Errorf("the routing key %q needs queue.exchange: without one it names another queue", m.RoutingKey)
		}
		// The SDK would notice these only in mid-frame, and lose the connection.
		longest := max(len(m.ID), len(m.RoutingKey), len(m.ContentType), len(m.ContentEncoding))
		for name := range m.Headers {
			longest = max(longest, len(name))
		}
		if longest > maxNameBytes {
			return fmt.Errorf("an id, routing key, content type, encoding or header name has at most %d bytes, not %d", maxNameBytes, longest)
		}
	}
	return nil
}

func (p *producer) publish(batch []adapters.Message, pending []*amqp.DeferredConfirmation) (err error) {
	mandatory := p.confirms
	for i, m := range batch {
		pending[i], err = p.channel.PublishWithDeferredConfirm(p.exchange, cmp.Or(m.RoutingKey, p.key), mandatory, false, amqp.Publishing{
			DeliveryMode: p.mode, MessageId: m.ID, Body: m.Body,
			Headers: table(m.Headers), ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func table(headers map[string]string) amqp.Table {
	if len(headers) == 0 {
		return nil
	}
	fields := make(amqp.Table, len(headers))
	for name, value := range headers {
		fields[name] = value
	}
	return fields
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
			if m := batch[i]; m.ID == returned.MessageId && cmp.Or(m.RoutingKey, p.key) == returned.RoutingKey && bytes.Equal(m.Body, returned.Body) {
				results[i] = adapters.Definite(fmt.Errorf("the broker returned the message: %d %s", returned.ReplyCode, returned.ReplyText))
				i++
				break
			}
		}
	}
}
