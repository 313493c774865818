package sqsapi

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"
)

// BenchmarkSDK sends, receives and deletes 256-byte messages in batches of ten,
// from four clients in the server's own process. One operation is one batch.
func BenchmarkSDK(b *testing.B) {
	f := start(b)
	url := f.create("q", nil)
	batch := &sqs.SendMessageBatchInput{QueueUrl: url}
	for i := range maxBatchEntries {
		batch.Entries = append(batch.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new(strings.Repeat("m", 256))})
	}
	var started atomic.Int64
	var clients errgroup.Group
	b.ResetTimer()
	for range 4 {
		clients.Go(func() (err error) {
			for err == nil && started.Add(1) <= int64(b.N) {
				err = f.cycle(batch)
			}
			return err
		})
	}
	equal(b, clients.Wait(), nil)
	b.ReportMetric(float64(b.N*maxBatchEntries)/b.Elapsed().Seconds(), "messages/s")
	equal(b, f.counts(url), "0 0 0")
}

func (f *fixture) cycle(batch *sqs.SendMessageBatchInput) error {
	if _, err := f.SendMessageBatch(f.ctx, batch); err != nil {
		return err
	}
	got, err := f.ReceiveMessage(f.ctx, &sqs.ReceiveMessageInput{QueueUrl: batch.QueueUrl, MaxNumberOfMessages: maxBatchEntries, WaitTimeSeconds: 1})
	if err != nil {
		return err
	}
	if len(got.Messages) != maxBatchEntries {
		return fmt.Errorf("received %d messages of a full batch", len(got.Messages))
	}
	done := &sqs.DeleteMessageBatchInput{QueueUrl: batch.QueueUrl}
	for i, m := range got.Messages {
		done.Entries = append(done.Entries, types.DeleteMessageBatchRequestEntry{Id: batch.Entries[i].Id, ReceiptHandle: m.ReceiptHandle})
	}
	return errOf(f.DeleteMessageBatch(f.ctx, done))
}
