package rabbitmq

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// heartbeat is long enough for a connection to outlive an ordinary fault.
	// The SDK gives up on a link that has been silent for one and a half of
	// these. A heartbeat parameter in the URL overrides it.
	heartbeat = 30 * time.Second
	// closeGrace is how long Close waits for the broker to answer.
	closeGrace = time.Second
)

// connection is one AMQP connection with one channel. The SDK's calls ignore
// contexts once they have begun, so the only way to end one is to close the
// socket beneath it.
type connection struct {
	socket  *socket
	amqp    *amqp.Connection
	channel *amqp.Channel
	closes  chan *amqp.Error
	// failure is why the connection can no longer be used.
	failure error
}

// connect opens a connection, and has prepare set up its channel.
func connect(ctx context.Context, at adapters.Endpoint, prepare func(*amqp.Channel) error) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.Dial)
	if err != nil {
		return nil, adapters.Definite(err)
	}
	c := &connection{socket: newSocket(conn)}
	config := amqp.Config{
		Heartbeat: heartbeat,
		Dial:      func(string, string) (net.Conn, error) { return c.socket, nil },
	}
	if at.RootCAs != nil {
		// Either way, the SDK verifies the name in the URL.
		config.TLSClientConfig = &tls.Config{RootCAs: at.RootCAs}
	}
	err = c.call(ctx, func() (err error) {
		if c.amqp, err = amqp.DialConfig(at.URL.String(), config); err != nil {
			return err
		}
		if c.channel, err = c.amqp.Channel(); err != nil {
			return err
		}
		c.closes = c.channel.NotifyClose(make(chan *amqp.Error, 1))
		return prepare(c.channel)
	})
	if err != nil {
		c.fail(err)
		return nil, fmt.Errorf("connect to %s: %w", at.URL.Host, err)
	}
	return c, nil
}

// call runs SDK calls until ctx ends. Any error ends the connection.
func (c *connection) call(ctx context.Context, run func() error) error {
	if err := ctx.Err(); err != nil {
		return adapters.Definite(err)
	}
	if err := c.lost(); err != nil {
		return adapters.Definite(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	err := run()
	if !stop() {
		c.fail(ctx.Err())
	}
	if err == nil {
		return nil
	}
	if c.lost() == nil {
		c.fail(err)
	}
	return c.failure
}

// lost returns why the connection is known to be unusable, if it is.
func (c *connection) lost() error {
	select {
	case reason := <-c.closes:
		if reason == nil {
			reason = amqp.ErrClosed
		}
		c.fail(reason)
	default:
	}
	return c.failure
}

// fail closes the socket, and keeps the first reason that it is given.
func (c *connection) fail(reason error) {
	if c.failure == nil {
		c.failure = reason
	}
	_ = c.socket.Close()
}

// Finish implements [adapters.Finisher]. The broker answers the closing of a
// channel only after it has read all that came before it. That is no confirm: a
// quorum queue of RabbitMQ 3.10 may still drop the last unconfirmed publishes.
func (c *connection) Finish(ctx context.Context) error {
	err := c.call(ctx, func() error {
		if err := c.channel.Close(); err != nil {
			return err
		}
		return c.amqp.Close()
	})
	if err == nil {
		c.fail(net.ErrClosed)
	}
	return err
}

// Close implements [io.Closer].
func (c *connection) Close() error { return c.closeWith(c.Finish) }

// closeWith closes the connection, after giving a healthy one a moment to
// finish. The error says that the broker may have missed something.
func (c *connection) closeWith(finish func(context.Context) error) error {
	if c.lost() != nil {
		return nil
	}
	defer c.fail(net.ErrClosed)
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	if err := finish(ctx); err != nil {
		return fmt.Errorf("close in good order: %w", err)
	}
	return nil
}

// inspect asks after a queue without creating it. If there is none, the broker
// closes the channel.
func inspect(channel *amqp.Channel, name string) (amqp.Queue, error) {
	return channel.QueueDeclarePassive(name, true, false, false, false, nil)
}
