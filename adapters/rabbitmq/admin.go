package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

// admin connects when it is used, and again after any failure, so it outlives
// a restart of the broker.
type admin struct {
	at    adapters.Endpoint
	queue adapters.Queue
	conn  *connection
}

// Admin implements [adapters.Adapter].
func (Adapter) Admin(_ context.Context, at adapters.Endpoint, q adapters.Queue) (adapters.Admin, error) {
	return &admin{at: at, queue: q}, nil
}

// do runs one request about a queue.
func (a *admin) do(ctx context.Context, verb string, source adapters.Source, request func(channel *amqp.Channel, name string) error) error {
	if a.conn == nil || a.conn.lost() != nil {
		conn, err := connect(ctx, a.at, func(*amqp.Channel) error { return nil })
		if err != nil {
			return err
		}
		a.conn = conn
	}
	name := QueueName(a.queue, source)
	// Each request has its own channel, because a refusal closes it.
	var refusal error
	err := a.conn.call(ctx, func() error {
		channel, err := a.conn.amqp.Channel()
		if err != nil {
			return err
		}
		if refusal = request(channel, name); a.conn.amqp.IsClosed() {
			return refusal
		}
		return channel.Close()
	})
	if err == nil {
		err = refusal
	}
	if err != nil {
		return fmt.Errorf("%s queue %s: %w", verb, name, err)
	}
	return nil
}

func (a *admin) Create(ctx context.Context) error {
	if a.at.Provisioned {
		return nil
	}
	// A declaration would silently adopt a queue that has the same arguments.
	for _, source := range a.queue.Sources() {
		if err := a.do(ctx, "create", source, requireAbsent); err != nil {
			return err
		}
	}
	for _, source := range a.queue.Sources() {
		err := a.do(ctx, "create", source, func(channel *amqp.Channel, name string) error {
			_, err := channel.QueueDeclare(name, true, false, false, false, arguments(a.queue, source))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func requireAbsent(channel *amqp.Channel, name string) error {
	_, err := inspect(channel, name)
	if err == nil {
		return adapters.ErrQueueExists
	}
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		return nil
	}
	return err
}

// Backlog counts the messages that are ready. AMQP does not tell how many are
// unacknowledged, only how many consumers might hold some. A quorum queue that
// has no leader reports zeros, so they prove nothing without a round trip.
func (a *admin) Backlog(ctx context.Context) (adapters.Backlog, error) {
	var backlog adapters.Backlog
	counts := map[adapters.Source]*int{adapters.MainQueue: &backlog.Messages, adapters.DeadLetterQueue: &backlog.Dead}
	// Main queue first: a message that moves meanwhile is counted, not missed.
	for _, source := range slices.Backward(a.queue.Sources()) {
		err := a.do(ctx, "inspect", source, func(channel *amqp.Channel, name string) error {
			state, err := inspect(channel, name)
			*counts[source] = state.Messages
			backlog.Consumers += state.Consumers
			return err
		})
		if err != nil {
			return adapters.Backlog{}, err
		}
	}
	return backlog, nil
}

func (a *admin) Delete(ctx context.Context) error {
	if a.at.Provisioned {
		return nil
	}
	var failures []error
	for _, source := range slices.Backward(a.queue.Sources()) {
		failures = append(failures, a.do(ctx, "delete", source, func(channel *amqp.Channel, name string) error {
			_, err := channel.QueueDelete(name, false, false, false)
			return err
		}))
	}
	return errors.Join(failures...)
}

func (a *admin) Close() error {
	if a.conn == nil {
		return nil
	}
	return a.conn.Close()
}
