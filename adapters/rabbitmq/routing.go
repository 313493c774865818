package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

// maxNameBytes is the length of an AMQP short string.
const maxNameBytes = 255

var exchangeTypes = []string{amqp.ExchangeDirect, amqp.ExchangeTopic, amqp.ExchangeFanout, amqp.ExchangeHeaders}

func (q Queue) routed() bool { return q.Exchange != "" || q.ExchangeType != "" || q.Binding != "" }

func validateRouting(q Queue) error {
	switch {
	case q.routed() && q.Exchange == "":
		return adapters.BadSetting("queue.exchange", "an exchange type or a binding needs the exchange's name")
	case q.routed() && !slices.Contains(exchangeTypes, q.ExchangeType):
		return adapters.BadSetting("queue.exchange_type", "RabbitMQ has %s, not %q", strings.Join(exchangeTypes, ", "), q.ExchangeType)
	case len(q.Binding) > maxNameBytes:
		return adapters.BadSetting("queue.binding", "RabbitMQ takes up to %d bytes, not %d", maxNameBytes, len(q.Binding))
	}
	return cmp.Or(validateName("queue.name", QueueName(q, adapters.Sources(q.DeadLetters)[0])), validateName("queue.exchange", q.Exchange))
}

func validateName(key, name string) error {
	if len(name) > maxNameBytes || strings.HasPrefix(name, "amq.") {
		return adapters.BadSetting(key, "RabbitMQ takes up to %d bytes that do not begin with \"amq.\", not %.300q", maxNameBytes, name)
	}
	return nil
}

// bindingKey returns the routing key that leads to the queue.
func bindingKey(q Queue) string { return cmp.Or(q.Binding, q.Name) }

// onExchange runs one request about the queues' exchange, if they have one.
func (a *admin) onExchange(ctx context.Context, verb string, request func(channel *amqp.Channel, name string) error) error {
	exchange := a.queues[0].Exchange
	if exchange == "" {
		return nil
	}
	if err := a.request(ctx, exchange, request); err != nil {
		return fmt.Errorf("%s exchange %s: %w", verb, exchange, err)
	}
	return nil
}

func (a *admin) requireNoExchange(channel *amqp.Channel, name string) error {
	return absent(channel.ExchangeDeclarePassive(name, a.queues[0].ExchangeType, true, false, false, false, nil))
}

func (a *admin) bind(channel *amqp.Channel, name string) error {
	// Where the queues expire, the exchange goes with the last of them.
	if err := channel.ExchangeDeclare(name, a.queues[0].ExchangeType, true, a.at.Expiry > 0, false, false, nil); err != nil {
		return err
	}
	for _, q := range a.queues {
		if err := channel.QueueBind(q.Name, bindingKey(q), name, false, nil); err != nil {
			return err
		}
	}
	return nil
}

func deleteExchange(channel *amqp.Channel, name string) error {
	return channel.ExchangeDelete(name, false, false)
}
