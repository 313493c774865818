package sqs_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// A program that knows only its environment creates the queue again, as many
// do, and finds all that a template can hold.
func TestForeignConsumer(t *testing.T) {
	t.Parallel()
	must := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	ctx, at := t.Context(), start(t, servers.Builtin, "")
	q, err := sqs.Adapter{}.Resolve("My_Orders.fifo", nil)
	must(err)
	admin, err := q.Admin(ctx, at)
	must(err)
	must(admin.Create(ctx), admin.Close())
	producer, err := q.Producer(ctx, at)
	must(err)
	must(producer.Send(ctx, []adapters.Message{{ID: "7", Group: "g", Body: []byte("größe\n"), Headers: map[string]string{"task": "add"}}})[0], producer.Close())

	intro, err := q.Connector.(adapters.Introducer).Introduce(ctx, at.Through(strings.Replace(at.Dial, "127.0.0.1", "localhost", 1)))
	must(err)
	env := intro.Env
	client := awssqs.New(awssqs.Options{
		BaseEndpoint: new(env["AWS_ENDPOINT_URL_SQS"]), Region: env["AWS_REGION"],
		Credentials: credentials.NewStaticCredentialsProvider(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], ""),
	})
	created, err := client.CreateQueue(ctx, &awssqs.CreateQueueInput{QueueName: new(env["QUEUE_NAME"]), Attributes: map[string]string{"FifoQueue": "true"}})
	must(err)
	if url := *created.QueueUrl; url != env[intro.QueueVariable] || !strings.HasPrefix(url, "http://localhost:") || !strings.HasSuffix(url, "/My_Orders.fifo") {
		t.Errorf("CreateQueue gave %s, and the environment is %v", url, env)
	}
	out, err := client.ReceiveMessage(ctx, &awssqs.ReceiveMessageInput{QueueUrl: &intro.Queue, MessageAttributeNames: []string{"All"}})
	must(err)
	if len(out.Messages) != 1 || *out.Messages[0].Body != "größe\n" || *out.Messages[0].MessageAttributes["task"].StringValue != "add" {
		t.Errorf("received %+v", out.Messages)
	}
}
