package rabbitmq

import (
	"cmp"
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
	at adapters.Endpoint
	// queues share an exchange, if there are several.
	queues []Queue
	conn   *connection
}

// Admin implements [adapters.Connector].
func (q Queue) Admin(_ context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	return &admin{at: at, queues: []Queue{q}}, nil
}

// part is a main queue or a dead-letter queue.
type part struct {
	queue  Queue
	source adapters.Source
}

func (a *admin) parts() (parts []part) {
	for _, q := range a.queues {
		for _, source := range adapters.Sources(q.DeadLetters) {
			parts = append(parts, part{q, source})
		}
	}
	return parts
}

// do runs one request about a queue.
func (a *admin) do(ctx context.Context, verb string, p part, request func(channel *amqp.Channel, name string) error) error {
	name := QueueName(p.queue, p.source)
	if err := a.request(ctx, name, request); err != nil {
		return fmt.Errorf("%s queue %s: %w", verb, name, err)
	}
	return nil
}

func (a *admin) request(ctx context.Context, name string, request func(channel *amqp.Channel, name string) error) error {
	if a.conn == nil || a.conn.lost() != nil {
		conn, err := connect(ctx, a.at, func(*amqp.Channel) error { return nil })
		if err != nil {
			return err
		}
		a.conn = conn
	}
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
	return cmp.Or(err, refusal)
}

func (a *admin) Create(ctx context.Context) error {
	if a.at.Provisioned {
		return nil
	}
	// A declaration would silently adopt a queue that has the same arguments.
	for _, p := range a.parts() {
		if err := a.do(ctx, "create", p, requireAbsent); err != nil {
			return err
		}
	}
	if err := a.onExchange(ctx, "create", a.requireNoExchange); err != nil {
		return err
	}
	for _, p := range a.parts() {
		if err := a.declare(ctx, p); err != nil {
			return err
		}
	}
	return a.onExchange(ctx, "create", a.bind)
}

// declare gives a classic queue without limits no arguments at all, because
// older versions would otherwise refuse a consumer's own plain declaration.
func (a *admin) declare(ctx context.Context, p part) error {
	with := func(args amqp.Table) error {
		return a.do(ctx, "create", p, func(channel *amqp.Channel, name string) error {
			_, err := channel.QueueDeclare(name, true, false, false, false, args)
			return err
		})
	}
	args := arguments(p.queue, p.source)
	if a.at.Expiry > 0 {
		args["x-expires"] = a.at.Expiry.Milliseconds()
	}
	if len(args) > 1 {
		return with(args)
	}
	if err := with(nil); err != nil || !a.at.External {
		return err
	}
	// The user's virtual host may have made it a quorum queue by default.
	if err := with(amqp.Table{"x-queue-type": quorum}); refusedWith(err, amqp.PreconditionFailed) {
		return nil
	}
	if err := a.do(ctx, "create", p, deleteQueue); err != nil {
		return err
	}
	return with(args)
}

func requireAbsent(channel *amqp.Channel, name string) error {
	_, err := inspect(channel, name)
	return absent(err)
}

// absent reads the result of a passive declaration.
func absent(err error) error {
	if refusedWith(err, amqp.NotFound) {
		return nil
	}
	return cmp.Or(err, adapters.ErrQueueExists)
}

func refusedWith(err error, code int) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Code == code
}

func deleteQueue(channel *amqp.Channel, name string) error {
	_, err := channel.QueueDelete(name, false, false, false)
	return err
}

// Backlog counts the messages that are ready. AMQP does not tell how many are
// unacknowledged, only how many consumers might hold some. A quorum queue that
// has no leader reports zeros, so they prove nothing without a round trip.
func (a *admin) Backlog(ctx context.Context) (adapters.Backlog, error) {
	var backlog adapters.Backlog
	counts := map[adapters.Source]*int{adapters.MainQueue: &backlog.Messages, adapters.DeadLetterQueue: &backlog.Dead}
	// Main queue first: a message that moves meanwhile is counted, not missed.
	for _, p := range slices.Backward(a.parts()) {
		err := a.do(ctx, "inspect", p, func(channel *amqp.Channel, name string) error {
			state, err := inspect(channel, name)
			*counts[p.source] += state.Messages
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
	failures := []error{a.onExchange(ctx, "delete", deleteExchange)}
	for _, p := range slices.Backward(a.parts()) {
		failures = append(failures, a.do(ctx, "delete", p, deleteQueue))
	}
	return errors.Join(failures...)
}

func (a *admin) Close() error {
	if a.conn == nil {
		return nil
	}
	return a.conn.Close()
}
