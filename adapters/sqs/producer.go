package sqs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/oncecheck/oncecheck/adapters"
)

type producer struct {
	queueClient
	fifo bool
}

// Producer implements [adapters.Connector].
func (q Queue) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	c, err := openQueue(ctx, at, QueueName(q, adapters.MainQueue))
	if err != nil {
		return nil, err
	}
	return &producer{c, q.Type == fifo}, nil
}

func (p *producer) Send(ctx context.Context, batch []adapters.Message) []error {
	entries := make([]types.SendMessageBatchRequestEntry, len(batch))
	for i, m := range batch {
		entries[i] = types.SendMessageBatchRequestEntry{Id: entryID(i), MessageBody: aws.String(string(m.Body)), MessageAttributes: attributes(m.Headers)}
		if p.fifo {
			entries[i].MessageGroupId, entries[i].MessageDeduplicationId = aws.String(m.Group), aws.String(m.ID)
		}
	}

	switch len(entries) {
	case 0:
		return nil
	case 1:
		_, err := p.api.SendMessage(ctx, &awssqs.SendMessageInput{
			QueueUrl:               p.url,
			MessageBody:            entries[0].MessageBody,
			MessageAttributes:      entries[0].MessageAttributes,
			MessageGroupId:         entries[0].MessageGroupId,
			MessageDeduplicationId: entries[0].MessageDeduplicationId,
		})
		return []error{p.outcome(err)}
	}
	out, err := p.api.SendMessageBatch(ctx, &awssqs.SendMessageBatchInput{QueueUrl: p.url, Entries: entries})
	if err != nil {
		return adapters.ForAll(len(batch), p.outcome(err))
	}
	return entryResults(len(batch), out.Successful, func(e types.SendMessageBatchResultEntry) *string { return e.Id }, out.Failed)
}

func attributes(headers map[string]string) map[string]types.MessageAttributeValue {
	if len(headers) == 0 {
		return nil
	}
	values := make(map[string]types.MessageAttributeValue, len(headers))
	for name, value := range headers {
		values[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	return values
}
