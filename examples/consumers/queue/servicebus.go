package queue

import (
	"context"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

type serviceBusClient struct {
	receiver *azservicebus.Receiver
	sender   *azservicebus.Sender
}

func connectServiceBus() (Client, error) {
	client, err := azservicebus.NewClientFromConnectionString(os.Getenv("SERVICEBUS_CONNECTION_STRING"),
		&azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}})
	if err != nil {
		return nil, err
	}
	c := new(serviceBusClient)
	if c.receiver, err = client.NewReceiverForQueue(os.Getenv("QUEUE_NAME"), nil); err != nil {
		return nil, err
	}
	if output := os.Getenv("OUTPUT_QUEUE_NAME"); output != "" {
		c.sender, err = client.NewSender(output, nil)
	}
	return c, err
}

func (c *serviceBusClient) Receive(ctx context.Context) (Delivery, error) {
	for {
		messages, err := c.receiver.ReceiveMessages(ctx, 1, nil)
		if err != nil {
			return Delivery{}, err
		}
		if len(messages) == 0 {
			continue
		}
		m := messages[0]
		return Delivery{
			BrokerID: m.MessageID, Body: m.Body,
			Ack: func(ctx context.Context) error { return c.receiver.CompleteMessage(ctx, m, nil) },
		}, nil
	}
}

func (c *serviceBusClient) Publish(ctx context.Context, body []byte) error {
	return c.sender.SendMessage(ctx, &azservicebus.Message{Body: body}, nil)
}
