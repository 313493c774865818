// Package queue hides the differences between the three brokers' SDKs, so that
// each example shows only its pattern. It knows nothing of Oncecheck.
package queue

import (
	"context"
	"errors"
	"os"
)

// Delivery is a message that has been received and not yet settled.
type Delivery struct {
	// BrokerID is the id that the broker or the sender's SDK gave this copy.
	BrokerID string
	Body     []byte
	// Ack removes it from the queue.
	Ack func(context.Context) error
}

// Client reads one queue and publishes to another.
type Client interface {
	// Receive waits for the next delivery.
	Receive(context.Context) (Delivery, error)
	// Publish returns once the broker has the message.
	Publish(ctx context.Context, body []byte) error
}

// Connect uses the broker that the environment names.
func Connect(ctx context.Context) (Client, error) {
	switch {
	case os.Getenv("QUEUE_URL") != "":
		return connectSQS(ctx)
	case os.Getenv("AMQP_URL") != "":
		return connectRabbitMQ()
	case os.Getenv("SERVICEBUS_CONNECTION_STRING") != "":
		return connectServiceBus()
	}
	return nil, errors.New("set QUEUE_URL, AMQP_URL or SERVICEBUS_CONNECTION_STRING, as checker verify does")
}
