package sqs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/oncecheck/oncecheck/adapters"
)

// client is an SDK client with sockets of its own.
type client struct {
	api       *awssqs.Client
	transport *http.Transport
	identity  *identity
	baseURL   string
	dialer    *dialer
}

func newClient(ctx context.Context, at adapters.Endpoint) (*client, error) {
	id, err := identityFor(ctx, at)
	if err != nil {
		return nil, err
	}
	c := &client{dialer: &dialer{at: at}, identity: id, baseURL: at.URL.Scheme + "://" + at.URL.Host}
	c.transport = newTransport(c.dialer)
	c.api = awssqs.New(awssqs.Options{
		BaseEndpoint: &c.baseURL,
		Region:       id.region,
		Credentials:  id,
		HTTPClient:   smithyhttp.ClientDoFunc(c.roundTrip),
		Retryer:      aws.NopRetryer{},
		// The SDK would withhold a damaged message, and the rest of its batch,
		// from the checker. Bodies carry a checksum of their own.
		DisableMessageChecksumValidation: true,
	})
	return c, nil
}

// newTransport speaks HTTP/1.1, whatever the proxy variables say.
func newTransport(d *dialer) *http.Transport {
	const bufferSize = 32 << 10
	return &http.Transport{
		DialContext:        d.dial,
		DialTLSContext:     d.dial,
		DisableCompression: true,
		ReadBufferSize:     bufferSize,
		WriteBufferSize:    bufferSize,
	}
}

// roundTrip sends a request exactly once. It bypasses http.Client, which
// follows redirects, and gives the transport no way to rewind the body, which
// it needs to repeat a request when a reused connection fails.
func (c *client) roundTrip(req *http.Request) (*http.Response, error) {
	// A body that net/http knows to be in memory leaves in one write with the
	// headers.
	body := make([]byte, req.ContentLength)
	if _, err := io.ReadFull(req.Body, body); err != nil {
		return nil, err
	}
	req.Body, req.GetBody = io.NopCloser(bytes.NewReader(body)), nil
	return c.transport.RoundTrip(req)
}

// Close closes the client's sockets, and abandons any dial in progress. None
// is busy, because a call that times out closes its own.
func (c *client) Close() error {
	c.transport.CloseIdleConnections()
	c.dialer.closeSpare()
	return nil
}

// outcome turns an error of the SDK into one that is classed and safe to show.
func (c *client) outcome(err error) error {
	if err == nil {
		return nil
	}
	if isRefusal(err) {
		err = adapters.Definite(err)
	}
	return c.identity.redact(err)
}

// isRefusal reports whether SQS itself answered that it would not do it. A 4xx
// status without an error code may be the word of a gateway that gave up.
func isRefusal(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	apiError, decoded := errors.AsType[smithy.APIError](err)
	if !answered || !decoded || apiError.ErrorCode() == "UnknownError" {
		return false
	}
	status := response.HTTPStatusCode()
	return status/100 == 4 && status != http.StatusRequestTimeout
}

// queueURLs maps a queueKey to the URL that the server gave for it, so that
// reconnecting takes no round trip.
var queueURLs sync.Map

type queueKey struct{ baseURL, name string }

func (c *client) queueURL(ctx context.Context, name string) (*string, error) {
	if known, ok := queueURLs.Load(queueKey{c.baseURL, name}); ok {
		return known.(*string), nil
	}
	return c.lookUp(ctx, name)
}

// lookUp asks the server for a queue's URL.
func (c *client) lookUp(ctx context.Context, name string) (*string, error) {
	out, err := c.api.GetQueueUrl(ctx, &awssqs.GetQueueUrlInput{QueueName: &name})
	if err != nil {
		return nil, fmt.Errorf("find queue %s: %w", name, c.outcome(err))
	}
	queueURLs.Store(queueKey{c.baseURL, name}, out.QueueUrl)
	return out.QueueUrl, nil
}

// queueClient is a client that is bound to one queue.
type queueClient struct {
	*client
	url *string
}

func openQueue(ctx context.Context, at adapters.Endpoint, name string) (queueClient, error) {
	c, err := newClient(ctx, at)
	if err != nil {
		return queueClient{}, err
	}
	var url *string
	if err = c.dialer.shakeHands(ctx); err == nil {
		url, err = c.queueURL(ctx, name)
	}
	if err != nil {
		return queueClient{}, errors.Join(err, c.Close())
	}
	return queueClient{c, url}, nil
}
