package servicebus

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/oncecheck/oncecheck/adapters"
)

type producer struct {
	*connection
	sender *azservicebus.Sender
}

// Producer implements [adapters.Connector].
func (q Queue) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	var sender *azservicebus.Sender
	c, err := open(ctx, at, func(ctx context.Context, c *connection) (err error) {
		if sender, err = c.client.NewSender(q.Name, nil); err == nil {
			_, err = sender.NewMessageBatch(ctx, nil) // attaches the link
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &producer{c, sender}, nil
}

// Send sends one batch, which the broker stores whole or not at all. A message
// that does not fit in it fails alone.
func (p *producer) Send(ctx context.Context, messages []adapters.Message) []error {
	results := make([]error, len(messages))
	err := p.call(ctx, func(ctx context.Context) error {
		batch, err := p.sender.NewMessageBatch(ctx, nil)
		if err != nil {
			return adapters.Definite(p.explain(err))
		}
		for i, m := range messages {
			results[i] = adapters.Definite(batch.AddMessage(outgoing(m), nil))
		}
		if batch.NumMessages() == 0 {
			return nil
		}
		return p.send(ctx, batch)
	})
	if errors.Is(err, errAbandoned) {
		return adapters.ForAll(len(messages), err)
	}
	for i := range results {
		if results[i] == nil {
			results[i] = err
		}
	}
	return results
}

func outgoing(m adapters.Message) *azservicebus.Message {
	message := &azservicebus.Message{
		MessageID: new(m.ID), Body: m.Body,
		SessionID: optional(m.Group), ContentType: optional(m.ContentType), Subject: optional(m.RoutingKey),
	}
	if len(m.Headers) > 0 {
		message.ApplicationProperties = make(map[string]any, len(m.Headers))
		for name, value := range m.Headers {
			message.ApplicationProperties[name] = value
		}
	}
	return message
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return new(text)
}

// send counts a refusal as definite only if no hidden first attempt can have
// come before it.
func (p *producer) send(ctx context.Context, batch *azservicebus.MessageBatch) error {
	attaches, refusals := p.attaches.Load(), p.refusals.Load()
	err := p.sender.SendMessageBatch(ctx, batch, nil)
	if p.attaches.Load() != attaches || p.refusals.Load() == refusals {
		return err
	}
	switch conditionOf(err) {
	case amqp.ErrCondUnauthorizedAccess, amqp.ErrCondNotFound, amqp.ErrCondNotAllowed,
		amqp.ErrCondResourceLimitExceeded, amqp.ErrCondMessageSizeExceeded, "com.microsoft:entity-disabled":
		return adapters.Definite(err)
	}
	return err
}
