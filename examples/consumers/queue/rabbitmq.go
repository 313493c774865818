package queue

import (
	"context"
	"errors"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
)

type rabbitClient struct {
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
}

func connectRabbitMQ() (Client, error) {
	conn, err := amqp.Dial(os.Getenv("AMQP_URL"))
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(channel.Qos(1, 0, false), channel.Confirm(false)); err != nil {
		return nil, err
	}
	deliveries, err := channel.Consume(os.Getenv("QUEUE_NAME"), "", false, false, false, false, nil)
	return &rabbitClient{channel, deliveries}, err
}

func (c *rabbitClient) Receive(context.Context) (Delivery, error) {
	d, open := <-c.deliveries
	if !open {
		return Delivery{}, amqp.ErrClosed
	}
	return Delivery{
		BrokerID: d.MessageId, Body: d.Body,
		Ack: func(context.Context) error { return d.Ack(false) },
	}, nil
}

func (c *rabbitClient) Publish(_ context.Context, body []byte) error {
	confirmation, err := c.channel.PublishWithDeferredConfirm("", os.Getenv("OUTPUT_QUEUE_NAME"), false, false,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body})
	if err == nil && !confirmation.Wait() {
		return errors.New("the broker did not confirm the message")
	}
	return err
}
