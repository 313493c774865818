package rabbitmq

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

const queueKind, exchangeKind = "queue", "exchange"

// Objects implements [adapters.Inventory].
func (a *admin) Objects() (objects []adapters.Object) {
	if exchange := a.queues[0].Exchange; exchange != "" {
		objects = append(objects, adapters.Object{Kind: exchangeKind, Name: exchange})
	}
	for _, p := range a.parts() {
		objects = append(objects, adapters.Object{Kind: queueKind, Name: QueueName(p.queue, p.source)})
	}
	return objects
}

// Removal implements [adapters.Inventory]. rabbitmqctl cannot delete an exchange.
func (a *admin) Removal(ctx context.Context, o adapters.Object) ([]string, error) {
	uri, err := amqp.ParseURI(a.at.URL.String())
	if err != nil {
		return nil, errors.New("not a valid AMQP URL") // The SDK's error may quote it.
	}
	require, command := requireAbsent, []string{"rabbitmqctl", "delete_queue", "--vhost", uri.Vhost, o.Name}
	if o.Kind == exchangeKind {
		require, command = a.requireNoExchange, []string{"rabbitmqadmin", "--vhost", uri.Vhost, "delete", "exchange", "--name", o.Name}
	}
	if err := a.request(ctx, o.Name, require); !errors.Is(err, adapters.ErrQueueExists) {
		return nil, err
	}
	return command, nil
}
