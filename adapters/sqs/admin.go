package sqs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// What AWS documents of its own service. Local servers have no such delays.
const (
	// Counts take at least awsCountLag to agree with the queue, and one that is
	// above zero may take several minutes to clear.
	awsCountLag, awsLongestCountLag = time.Minute, 5 * time.Minute
	// awsCreateDelay must pass before a new queue is used.
	awsCreateDelay = time.Second
)

type admin struct {
	*client
	queue       Queue
	provisioned bool
	external    bool
	onAWS       bool
	// made holds the parts that Create has made so far.
	made []adapters.Source
}

// Admin implements [adapters.Connector].
func (q Queue) Admin(ctx context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	c, err := newClient(ctx, at)
	if err != nil {
		return nil, err
	}
	return &admin{client: c, queue: q, provisioned: at.Provisioned, external: at.External, onAWS: awsRegion(at.URL.Hostname()) != ""}, nil
}

func (a *admin) Create(ctx context.Context) error {
	if a.provisioned {
		return nil
	}
	missing := slices.DeleteFunc(adapters.Sources(a.queue.DeadLetters), func(s adapters.Source) bool { return slices.Contains(a.made, s) })
	// CreateQueue would silently adopt a queue that has the same attributes.
	for _, source := range missing {
		name := QueueName(a.queue, source)
		if _, err := a.lookUp(ctx, name); err == nil {
			return fmt.Errorf("create queue %s: %w", name, adapters.ErrQueueExists)
		} else if !isMissing(err) {
			return err
		}
	}
	for _, source := range missing {
		if err := a.create(ctx, source); err != nil {
			return fmt.Errorf("create queue %s: %w", QueueName(a.queue, source), err)
		}
		if a.made = append(a.made, source); a.onAWS {
			if err := wait.Sleep(ctx, awsCreateDelay); err != nil {
				return err
			}
		}
	}
	a.made = nil
	return nil
}

func (a *admin) create(ctx context.Context, source adapters.Source) error {
	attributes := map[string]string{"VisibilityTimeout": strconv.Itoa(int(seconds(a.queue.Lease)))}
	if a.queue.Type == fifo {
		attributes["FifoQueue"] = "true"
	}
	if source == adapters.MainQueue && a.queue.DeadLetters {
		policy, err := a.redrivePolicy(ctx)
		if err != nil {
			return err
		}
		attributes["RedrivePolicy"] = policy
	}
	name := QueueName(a.queue, source)
	request := &awssqs.CreateQueueInput{QueueName: &name, Attributes: attributes}
	if a.external {
		request.Tags = newTags()
	}
	out, err := a.api.CreateQueue(ctx, request)
	if a.external && isRefusal(err) { // A run does not need the right to tag.
		request.Tags = nil
		out, err = a.api.CreateQueue(ctx, request)
	}
	if errors.As(err, new(*types.QueueDeletedRecently)) {
		return fmt.Errorf("%w: %w", adapters.ErrDeletedRecently, a.outcome(err))
	} else if err != nil {
		return a.outcome(err)
	}
	queueURLs.Store(queueKey{a.baseURL, name}, out.QueueUrl)
	return nil
}

func (a *admin) redrivePolicy(ctx context.Context) (string, error) {
	const arn = types.QueueAttributeNameQueueArn
	attributes, err := a.attributes(ctx, adapters.DeadLetterQueue, arn)
	if err != nil {
		return "", err
	}
	policy, err := json.Marshal(struct {
		Target string `json:"deadLetterTargetArn"`
		Limit  int    `json:"maxReceiveCount"`
	}{attributes[string(arn)], a.queue.MaxDeliveries})
	return string(policy), err
}

func (a *admin) Backlog(ctx context.Context) (adapters.Backlog, error) {
	var backlog adapters.Backlog
	var err error
	// Messages move from the main queue to the dead one. Reading them in that
	// order may count one twice, but cannot miss it.
	if backlog.Messages, err = a.count(ctx, adapters.MainQueue); err != nil {
		return adapters.Backlog{}, err
	}
	if a.queue.DeadLetters {
		if backlog.Dead, err = a.count(ctx, adapters.DeadLetterQueue); err != nil {
			return adapters.Backlog{}, err
		}
	}
	if a.onAWS {
		if backlog.Lag = awsCountLag; backlog.Messages+backlog.Dead > 0 {
			backlog.Lag = awsLongestCountLag
		}
	}
	return backlog, nil
}

// count adds up a queue's visible, leased and delayed messages. A figure that
// is missing is an error, since a zero here is evidence of loss.
func (a *admin) count(ctx context.Context, source adapters.Source) (int, error) {
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages,
		types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
		types.QueueAttributeNameApproximateNumberOfMessagesDelayed,
	}
	attributes, err := a.attributes(ctx, source, names...)
	if err != nil {
		return 0, err
	}
	total := 0
	for _, name := range names {
		n, err := strconv.Atoi(attributes[string(name)])
		if err != nil {
			return 0, fmt.Errorf("read %s of queue %s: %w", name, QueueName(a.queue, source), err)
		}
		total += n
	}
	return total, nil
}

func (a *admin) attributes(ctx context.Context, source adapters.Source, names ...types.QueueAttributeName) (map[string]string, error) {
	name := QueueName(a.queue, source)
	url, err := a.queueURL(ctx, name)
	if err != nil {
		return nil, err
	}
	out, err := a.api.GetQueueAttributes(ctx, &awssqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: names})
	if err != nil {
		return nil, fmt.Errorf("read the attributes of queue %s: %w", name, a.outcome(err))
	}
	return out.Attributes, nil
}

func (a *admin) Delete(ctx context.Context) error {
	if a.provisioned {
		return nil
	}
	var failures []error
	for _, source := range slices.Backward(adapters.Sources(a.queue.DeadLetters)) {
		name := QueueName(a.queue, source)
		if err := a.delete(ctx, name); err != nil && !isMissing(err) {
			failures = append(failures, fmt.Errorf("delete queue %s: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

func (a *admin) delete(ctx context.Context, name string) error {
	url, err := a.queueURL(ctx, name)
	if err != nil {
		return err
	}
	queueURLs.Delete(queueKey{a.baseURL, name})
	_, err = a.api.DeleteQueue(ctx, &awssqs.DeleteQueueInput{QueueUrl: url})
	return a.outcome(err)
}

func isMissing(err error) bool { return errors.As(err, new(*types.QueueDoesNotExist)) }
