//go:build integration && unix

package bench_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// sqsClient has all the adapter's savings: no retry logic, no checksums, large
// buffers, and one write for each request.
func sqsClient(env map[string]string) *sqs.Client {
	transport := &http.Transport{DisableCompression: true, ReadBufferSize: 32 << 10, WriteBufferSize: 32 << 10}
	return sqs.New(sqs.Options{
		BaseEndpoint: new(env["AWS_ENDPOINT_URL_SQS"]), Region: env["AWS_REGION"],
		Credentials: credentials.NewStaticCredentialsProvider(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], ""),
		Retryer:     aws.NopRetryer{}, DisableMessageChecksumValidation: true,
		HTTPClient: smithyhttp.ClientDoFunc(func(request *http.Request) (*http.Response, error) {
			body := make([]byte, request.ContentLength)
			if _, err := io.ReadFull(request.Body, body); err != nil {
				return nil, err
			}
			request.Body = io.NopCloser(bytes.NewReader(body))
			return transport.RoundTrip(request)
		}),
	})
}

func sqsProducer(ctx context.Context, r *race, env map[string]string) error {
	api, batch := sqsClient(env), &sqs.SendMessageBatchInput{QueueUrl: new(env["QUEUE_URL"])}
	for i := range r.Producers.Batch {
		batch.Entries = append(batch.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new(string(r.body))})
	}
	for r.begin(); r.sending(); {
		out, err := api.SendMessageBatch(ctx, batch)
		if err != nil {
			return err
		}
		r.sent.Add(int64(len(out.Successful)))
	}
	return nil
}

func sqsConsumer(ctx context.Context, r *race, env map[string]string) error {
	api, queue := sqsClient(env), new(env["QUEUE_URL"])
	for r.begin(); ; {
		in, err := api.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: queue, MaxNumberOfMessages: int32(r.Consumers.Batch), WaitTimeSeconds: 20})
		if err != nil {
			return err
		}
		if len(in.Messages) == 0 {
			continue
		}
		entries := make([]types.DeleteMessageBatchRequestEntry, len(in.Messages))
		for i, m := range in.Messages {
			entries[i] = types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle}
		}
		out, err := api.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: queue, Entries: entries})
		if err != nil {
			return err
		}
		r.acked.Add(int64(len(out.Successful)))
	}
}
