package sqs

import (
	"context"
	"errors"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/oncecheck/oncecheck/adapters"
)

// ownPrefix begins the name of every queue that the user has not named.
const ownPrefix = "oncecheck-"

func queueObject(name string) adapters.Object { return adapters.Object{Kind: "queue", Name: name} }

// Objects implements [adapters.Inventory].
func (a *admin) Objects() (objects []adapters.Object) {
	for _, source := range adapters.Sources(a.queue.DeadLetters) {
		objects = append(objects, queueObject(QueueName(a.queue, source)))
	}
	return objects
}

// Removal implements [adapters.Inventory].
func (a *admin) Removal(ctx context.Context, o adapters.Object) ([]string, error) {
	url, err := a.lookUp(ctx, o.Name)
	if isMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []string{"aws", "sqs", "delete-queue", "--endpoint-url", a.baseURL, "--region", a.identity.region, "--queue-url", aws.ToString(url)}, nil
}

func newTags() map[string]string { return map[string]string{adapters.MarkKey: adapters.NewMark()} }

// Mark implements [adapters.Marker], with a tag.
func (a *admin) Mark(ctx context.Context) error {
	for _, o := range a.Objects() {
		url, err := a.queueURL(ctx, o.Name)
		if err != nil {
			return err
		}
		if _, err := a.api.TagQueue(ctx, &awssqs.TagQueueInput{QueueUrl: url, Tags: newTags()}); err != nil {
			return a.outcome(err)
		}
	}
	return nil
}

// Marked implements [adapters.Marker]. Each queue takes a call, so of the user's
// own names it reads only this queue's.
func (a *admin) Marked(ctx context.Context) (map[adapters.Object]string, error) {
	const mostListed = 1000
	var urls []string
	for _, o := range a.Objects() {
		if url, err := a.lookUp(ctx, o.Name); err == nil {
			urls = append(urls, aws.ToString(url))
		}
	}
	listed, failure := a.api.ListQueues(ctx, &awssqs.ListQueuesInput{QueueNamePrefix: new(ownPrefix), MaxResults: new(int32(mostListed))})
	if failure == nil {
		urls = append(urls, listed.QueueUrls...)
	}
	marks := map[adapters.Object]string{}
	for _, url := range urls {
		if out, err := a.api.ListQueueTags(ctx, &awssqs.ListQueueTagsInput{QueueUrl: &url}); err == nil {
			marks[queueObject(path.Base(url))] = out.Tags[adapters.MarkKey]
		} else if !isMissing(err) {
			return marks, a.outcome(errors.Join(failure, err))
		}
	}
	return marks, a.outcome(failure)
}
