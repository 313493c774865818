//go:build integration && unix

package bench_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/runner"
)

// jepsenStyle is five clients that wait for each confirm and each basic.get.
// They send and receive in strict turns, so that no get finds the queue empty.
func jepsenStyle(runner.Plan) (senders, receivers []client) {
	return slices.Repeat([]client{jepsenClient}, 5), nil
}

func jepsenClient(_ context.Context, r *race, env map[string]string) error {
	return withChannel(env, func(channel *amqp.Channel, _ *gatherer) error {
		for r.begin(); r.sending(); {
			confirmation, err := r.publish(channel)
			if err := cmp.Or(err, r.await(confirmation)); err != nil {
				return err
			}
			var delivery amqp.Delivery
			for found := false; !found && err == nil; {
				delivery, found, err = channel.Get(r.Settings.Name, false)
			}
			if err := cmp.Or(err, delivery.Ack(false)); err != nil {
				return err
			}
			r.acked.Add(1)
		}
		return nil
	})
}

// rabbitProducer writes a batch at once, and the next before it waits for the
// confirms, so it has twice as many in flight as the harness.
func rabbitProducer(_ context.Context, r *race, env map[string]string) error {
	return withChannel(env, func(channel *amqp.Channel, socket *gatherer) (err error) {
		var earlier []*amqp.DeferredConfirmation
		for r.begin(); r.sending(); {
			batch := make([]*amqp.DeferredConfirmation, r.Producers.Batch)
			socket.hold()
			for i := 0; i < len(batch) && err == nil; i++ {
				batch[i], err = r.publish(channel)
			}
			if err := cmp.Or(err, socket.release(), r.await(earlier...)); err != nil {
				return err
			}
			earlier = batch
		}
		return r.await(earlier...)
	})
}

// rabbitConsumer acknowledges a batch with one frame, and the last messages as they come.
func rabbitConsumer(ctx context.Context, r *race, env map[string]string) error {
	return withChannel(env, func(channel *amqp.Channel, _ *gatherer) error {
		if err := channel.Qos(r.Settings.Connector.(rabbitmq.Queue).Prefetch, 0, false); err != nil {
			return err
		}
		deliveries, err := channel.Consume(r.Settings.Name, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		r.begin()
		idle := time.NewTicker(10 * time.Millisecond)
		defer idle.Stop()
		for tag, acked := uint64(0), uint64(0); ; {
			select {
			case delivery, open := <-deliveries:
				if !open {
					return amqp.ErrClosed
				}
				if tag = delivery.DeliveryTag; tag-acked < uint64(r.Consumers.Batch) {
					continue
				}
			case <-idle.C:
				if tag == acked || r.sending() {
					continue
				}
			case <-ctx.Done():
				return nil
			}
			if err := channel.Ack(tag, true); err != nil {
				return err
			}
			r.acked.Add(int64(tag - acked))
			acked = tag
		}
	})
}

func (r *race) publish(channel *amqp.Channel) (*amqp.DeferredConfirmation, error) {
	return channel.PublishWithDeferredConfirm("", r.Settings.Name, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: r.body})
}

func (r *race) await(confirmations ...*amqp.DeferredConfirmation) error {
	for _, confirmation := range confirmations {
		if confirmation == nil || !confirmation.Wait() {
			return errors.New("a publish was not confirmed")
		}
	}
	r.sent.Add(int64(len(confirmations)))
	return nil
}

func withChannel(env map[string]string, work func(*amqp.Channel, *gatherer) error) error {
	socket := new(gatherer)
	conn, err := amqp.DialConfig(env["AMQP_URL"], amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		socket.Conn, err = net.Dial(network, address)
		return socket, err
	}})
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := channel.Confirm(false); err != nil {
		return err
	}
	return work(channel, socket)
}

// gatherer spares the SDK its system call for each publish, as the adapter does.
type gatherer struct {
	net.Conn
	mu   sync.Mutex
	held []byte // nil unless writes are being held
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held == nil {
		return g.Conn.Write(p)
	}
	g.held = append(g.held, p...)
	return len(p), nil
}

func (g *gatherer) hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = make([]byte, 0, 64<<10)
}

func (g *gatherer) release() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, err := g.Conn.Write(g.held)
	g.held = nil
	return err
}
