package sqs

import (
	"context"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/oncecheck/oncecheck/adapters"
)

const receiveCount = types.MessageSystemAttributeNameApproximateReceiveCount

type consumer struct {
	queueClient
	lease time.Duration
}

// Consumer implements [adapters.Connector]. The result is an [adapters.Extender].
func (q Queue) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	c, err := openQueue(ctx, at, QueueName(q, from))
	if err != nil {
		return nil, err
	}
	return &consumer{c, q.Lease}, nil
}

func (c *consumer) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	for ; wait > maxPoll; wait -= maxPoll {
		if deliveries, err := c.poll(ctx, limit, maxPoll); len(deliveries) > 0 || err != nil {
			return deliveries, err
		}
	}
	return c.poll(ctx, limit, max(wait, 0))
}

func (c *consumer) poll(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	out, err := c.api.ReceiveMessage(ctx, &awssqs.ReceiveMessageInput{
		QueueUrl:                    c.url,
		MaxNumberOfMessages:         int32(min(limit, maxBatch)),
		WaitTimeSeconds:             seconds(wait),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{receiveCount},
	})
	if err != nil {
		return nil, c.outcome(err)
	}
	deliveries := make([]adapters.Delivery, len(out.Messages))
	for i, m := range out.Messages {
		count, _ := strconv.Atoi(m.Attributes[string(receiveCount)]) // 0 stands for not known
		deliveries[i] = adapters.Delivery{Body: []byte(aws.ToString(m.Body)), Count: count, Receipt: m.ReceiptHandle}
	}
	return deliveries, nil
}

func (c *consumer) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	switch len(batch) {
	case 0:
		return nil
	case 1:
		_, err := c.api.DeleteMessage(ctx, &awssqs.DeleteMessageInput{QueueUrl: c.url, ReceiptHandle: handle(batch[0])})
		return []error{c.outcome(err)}
	}
	entries := make([]types.DeleteMessageBatchRequestEntry, len(batch))
	for i, d := range batch {
		entries[i] = types.DeleteMessageBatchRequestEntry{Id: entryID(i), ReceiptHandle: handle(d)}
	}
	out, err := c.api.DeleteMessageBatch(ctx, &awssqs.DeleteMessageBatchInput{QueueUrl: c.url, Entries: entries})
	if err != nil {
		return adapters.ForAll(len(batch), c.outcome(err))
	}
	return entryResults(len(batch), out.Successful, func(e types.DeleteMessageBatchResultEntry) *string { return e.Id }, out.Failed)
}

func (c *consumer) Release(ctx context.Context, batch []adapters.Delivery) []error {
	return c.hideFor(ctx, batch, 0)
}

func (c *consumer) Extend(ctx context.Context, batch []adapters.Delivery) []error {
	return c.hideFor(ctx, batch, c.lease)
}

// hideFor makes each delivery's visibility timeout end after timeout from now.
func (c *consumer) hideFor(ctx context.Context, batch []adapters.Delivery, timeout time.Duration) []error {
	switch len(batch) {
	case 0:
		return nil
	case 1:
		_, err := c.api.ChangeMessageVisibility(ctx, &awssqs.ChangeMessageVisibilityInput{
			QueueUrl: c.url, ReceiptHandle: handle(batch[0]), VisibilityTimeout: seconds(timeout),
		})
		return []error{c.outcome(err)}
	}
	entries := make([]types.ChangeMessageVisibilityBatchRequestEntry, len(batch))
	for i, d := range batch {
		entries[i] = types.ChangeMessageVisibilityBatchRequestEntry{Id: entryID(i), ReceiptHandle: handle(d), VisibilityTimeout: seconds(timeout)}
	}
	out, err := c.api.ChangeMessageVisibilityBatch(ctx, &awssqs.ChangeMessageVisibilityBatchInput{QueueUrl: c.url, Entries: entries})
	if err != nil {
		return adapters.ForAll(len(batch), c.outcome(err))
	}
	return entryResults(len(batch), out.Successful, func(e types.ChangeMessageVisibilityBatchResultEntry) *string { return e.Id }, out.Failed)
}

// handle returns a delivery's receipt handle, or nil, which the SDK refuses.
func handle(d adapters.Delivery) *string {
	h, _ := d.Receipt.(*string)
	return h
}
