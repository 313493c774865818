package sqs

import (
	"context"
	"fmt"
	"net/url"

	"github.com/oncecheck/oncecheck/adapters"
)

// Introduce implements [adapters.Introducer]. Some SDKs follow the endpoint
// variables and others the queue's URL, so both name the proxy.
func (q Queue) Introduce(ctx context.Context, at adapters.Endpoint) (adapters.Introduction, error) {
	if at.URL.Scheme == "https" {
		return adapters.Introduction{}, adapters.ErrEncrypted
	}
	name := QueueName(q, adapters.MainQueue)
	c, err := openQueue(ctx, at, name)
	if err != nil {
		return adapters.Introduction{}, err
	}
	defer c.Close()
	given, err := url.Parse(*c.url)
	if err != nil {
		return adapters.Introduction{}, fmt.Errorf("read the URL of queue %s: %w", name, err)
	}
	endpoint := "http://" + at.Dial
	queueURL := endpoint + given.EscapedPath()
	return adapters.Introduction{QueueVariable: "QUEUE_URL", Queue: queueURL, Env: map[string]string{
		"AWS_ENDPOINT_URL_SQS":  endpoint,
		"AWS_ENDPOINT_URL":      endpoint,
		"QUEUE_URL":             queueURL,
		"QUEUE_NAME":            name,
		"AWS_REGION":            c.identity.region,
		"AWS_DEFAULT_REGION":    c.identity.region,
		"AWS_ACCESS_KEY_ID":     dummyKeys.Value.AccessKeyID,
		"AWS_SECRET_ACCESS_KEY": dummyKeys.Value.SecretAccessKey,
	}}, nil
}
