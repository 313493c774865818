package sqsapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

type receiveRequest struct {
	queueRequest
	MaxNumberOfMessages         *int
	VisibilityTimeout           *int
	WaitTimeSeconds             *int
	AttributeNames              []string // the older name of the next, which it overrides
	MessageSystemAttributeNames []string
	MessageAttributeNames       []string
	ReceiveRequestAttemptID     *string `json:"ReceiveRequestAttemptId"`
}

type receiveReply struct {
	Messages []incoming `json:",omitempty"`
}

type incoming struct {
	MessageID              string `json:"MessageId"`
	ReceiptHandle          string
	Body                   string
	MD5OfBody              string
	Attributes             systemAttributes  `json:",omitempty"`
	MessageAttributes      messageAttributes `json:",omitempty"`
	MD5OfMessageAttributes string            `json:",omitempty"`
}

type systemAttributes map[string]string

// systemAttribute reads one from a delivery. It is empty where it does not apply.
type systemAttribute struct {
	name string
	of   func(queue, *simulator.Delivery) string
}

var allSystemAttributes = []systemAttribute{
	{"SenderId", func(queue, *simulator.Delivery) string { return account }},
	{"SentTimestamp", func(_ queue, d *simulator.Delivery) string { return millis(d.Enqueued) }},
	{"ApproximateFirstReceiveTimestamp", func(_ queue, d *simulator.Delivery) string { return millis(d.FirstDelivered) }},
	{"ApproximateReceiveCount", func(_ queue, d *simulator.Delivery) string { return strconv.Itoa(d.Deliveries) }},
	{"MessageGroupId", func(_ queue, d *simulator.Delivery) string { return d.Group }},
	{"MessageDeduplicationId", func(_ queue, d *simulator.Delivery) string { return d.Meta.(*envelope).deduplicationID }},
	{traceHeader, func(_ queue, d *simulator.Delivery) string { return d.Meta.(*envelope).trace }},
	{"SequenceNumber", func(q queue, d *simulator.Delivery) string {
		if !q.fifo {
			return ""
		}
		return sequenceNumber(d.Sequence)
	}},
	{"DeadLetterQueueSourceArn", func(_ queue, d *simulator.Delivery) string {
		if d.Dead == nil {
			return ""
		}
		return arnPrefix + d.Dead.Source
	}},
}

func millis(t time.Time) string { return strconv.FormatInt(t.UnixMilli(), 10) }

func (c call) receiveMessage(q queue, r receiveRequest) (any, error) {
	limit := valueOr(r.MaxNumberOfMessages, 1)
	visibility := valueOr(r.VisibilityTimeout, q.number(attrVisibility))
	wait := valueOr(r.WaitTimeSeconds, q.number(attrWait))
	if err := cmp.Or(
		checkRange("MaxNumberOfMessages", limit, 1, maxBatchEntries),
		checkRange("VisibilityTimeout", visibility, 0, maxVisibilitySeconds),
		checkRange("WaitTimeSeconds", wait, 0, maxWaitSeconds),
		checkID("ReceiveRequestAttemptId", r.ReceiveRequestAttemptID),
	); err != nil {
		return nil, err
	}
	options := simulator.ReceiveOptions{Max: limit, Lease: new(seconds(visibility))}
	if q.fifo {
		options.AttemptID = valueOr(r.ReceiveRequestAttemptID, "")
	}
	deliveries, err := c.poll(q, options, seconds(wait))
	if err != nil {
		return nil, err
	}
	names := r.AttributeNames
	if len(names) == 0 {
		names = r.MessageSystemAttributeNames
	}
	wanted := slices.DeleteFunc(slices.Clone(allSystemAttributes), func(a systemAttribute) bool {
		return !slices.Contains(names, a.name) && !slices.Contains(names, "All")
	})
	reply := receiveReply{make([]incoming, len(deliveries))}
	for i := range deliveries {
		d := &deliveries[i]
		meta := d.Meta.(*envelope)
		own := meta.attributes.matching(r.MessageAttributeNames)
		reply.Messages[i] = incoming{
			MessageID:              messageID(meta.idPrefix, d.ID),
			ReceiptHandle:          receipt{d.Token, d.LeasedAt, d.LeasedAt.Add(*options.Lease)}.handle(),
			Body:                   string(d.Body),
			MD5OfBody:              md5Hex(d.Body),
			Attributes:             q.describe(d, wanted),
			MessageAttributes:      own,
			MD5OfMessageAttributes: own.digest(),
		}
	}
	return reply, nil
}

// poll waits for deliveries until the time is up or the client goes away.
func (c call) poll(q queue, o simulator.ReceiveOptions, wait time.Duration) ([]simulator.Delivery, error) {
	if wait == 0 {
		return q.TryReceive(o)
	}
	ctx, cancel := context.WithTimeout(c.ctx, wait)
	defer cancel()
	deliveries, err := q.Receive(ctx, o)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	return deliveries, err
}

func (q queue) describe(d *simulator.Delivery, wanted []systemAttribute) systemAttributes {
	found := systemAttributes{}
	for _, a := range wanted {
		if value := a.of(q, d); value != "" {
			found[a.name] = value
		}
	}
	return found
}
