package sqsapi

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/smithy-go"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

type attrs = map[string]string

// fixture is the real SDK, connected to a server over a real socket.
type fixture struct {
	*sqs.Client
	t        testing.TB
	ctx      context.Context
	server   *Server
	endpoint string
	// handling has a value for each request that the server is working on.
	handling chan struct{}
}

func start(t testing.TB, bugs ...string) *fixture {
	return serve(t, must(simulator.New(simulator.Options{Bugs: bugs})))
}

// serve lets each of wrap stand between the socket and the server.
func serve(t testing.TB, b *simulator.Broker, wrap ...func(http.Handler) http.Handler) *fixture {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	f := &fixture{t: t, ctx: t.Context(), server: New(b), endpoint: "http://" + l.Addr().String(), handling: make(chan struct{}, 100)}
	f.server.http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.handling <- struct{}{}
		defer func() { <-f.handling }()
		f.server.handle(w, r)
	})
	for _, w := range wrap {
		f.server.http.Handler = w(f.server.http.Handler)
	}
	served := make(chan error)
	go func() { served <- f.server.Serve(l) }()
	t.Cleanup(func() {
		if err := errors.Join(f.server.Close(), <-served); err != nil {
			t.Error(err)
		}
	})
	f.Client = sqs.New(sqs.Options{
		Region:       "us-east-1",
		BaseEndpoint: &f.endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		Retryer:      aws.NopRetryer{},
	})
	return f
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// code is the error code as the SDK reports it, without its legacy prefix.
func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return strings.TrimPrefix(api.ErrorCode(), legacy)
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func (f *fixture) create(name string, a attrs) *string {
	if strings.HasSuffix(name, fifoSuffix) {
		a[attrFifo] = "true"
	}
	return must(f.CreateQueue(f.ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: a})).QueueUrl
}

func (f *fixture) attributes(url *string) attrs {
	return must(f.GetQueueAttributes(f.ctx, &sqs.GetQueueAttributesInput{QueueUrl: url, AttributeNames: []types.QueueAttributeName{"All"}})).Attributes
}

// counts gives the visible, in-flight and delayed messages.
func (f *fixture) counts(url *string) string {
	const prefix = "ApproximateNumberOfMessages"
	a := f.attributes(url)
	return a[prefix] + " " + a[prefix+"NotVisible"] + " " + a[prefix+"Delayed"]
}

// send puts each body in the group of its first letter.
func (f *fixture) send(url *string, bodies string) {
	for body := range strings.FieldsSeq(bodies) {
		must(f.SendMessage(f.ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: &body, MessageGroupId: new(body[:1])}))
	}
}

func (f *fixture) receive(url *string, limit int32) []types.Message {
	return must(f.ReceiveMessage(f.ctx, &sqs.ReceiveMessageInput{
		QueueUrl: url, MaxNumberOfMessages: limit,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
	})).Messages
}

func (f *fixture) delete(url *string, m types.Message) string {
	return code(errOf(f.DeleteMessage(f.ctx, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: m.ReceiptHandle})))
}

func (f *fixture) hide(url *string, m types.Message, timeout int32) string {
	return code(errOf(f.ChangeMessageVisibility(f.ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: timeout,
	})))
}

func bodies(messages []types.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, *m.Body)
	}
	return strings.Join(all, " ")
}

// post bypasses the SDK, and returns the error code and the body of the reply.
func (f *fixture) post(action string, body io.Reader, edit ...func(*http.Request)) (string, string) {
	r := must(http.NewRequestWithContext(f.ctx, http.MethodPost, f.endpoint, body))
	if action != "" {
		r.Header.Set("X-Amz-Target", "AmazonSQS."+action)
	}
	for _, e := range edit {
		e(r)
	}
	reply, err := http.DefaultClient.Do(r)
	equal(f.t, err, nil)
	defer reply.Body.Close()
	refusal := strings.TrimSuffix(reply.Header.Get("X-Amzn-Query-Error"), ";Sender")
	return strings.TrimPrefix(refusal, legacy), string(must(io.ReadAll(reply.Body)))
}
