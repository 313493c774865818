package queue

import (
	"context"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

type sqsClient struct {
	api           *sqs.Client
	input, output string
}

func connectSQS(ctx context.Context) (Client, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRetryMaxAttempts(1))
	return &sqsClient{sqs.NewFromConfig(settings), os.Getenv("QUEUE_URL"), os.Getenv("OUTPUT_QUEUE_URL")}, err
}

func (c *sqsClient) Receive(ctx context.Context) (Delivery, error) {
	for {
		out, err := c.api.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: &c.input, WaitTimeSeconds: 10})
		if err != nil {
			return Delivery{}, err
		}
		if len(out.Messages) == 0 {
			continue
		}
		m := out.Messages[0]
		return Delivery{
			BrokerID: *m.MessageId, Body: []byte(*m.Body),
			Ack: func(ctx context.Context) error {
				_, err := c.api.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &c.input, ReceiptHandle: m.ReceiptHandle})
				return err
			},
		}, nil
	}
}

func (c *sqsClient) Publish(ctx context.Context, body []byte) error {
	_, err := c.api.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &c.output, MessageBody: new(string(body))})
	return err
}
