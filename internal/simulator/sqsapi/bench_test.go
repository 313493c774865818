package sqsapi

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// BenchmarkSDK sends, receives and deletes 256-byte messages in batches of ten,
// from four clients in the server's own process. One operation is one batch.
// The baseline only replays recorded replies: no server could beat it.
func BenchmarkSDK(b *testing.B) {
	var baseline float64
	b.Run("baseline", func(b *testing.B) {
		baseline = measure(b, serve(b, must(simulator.New(simulator.Options{})), replaying))
	})
	b.Run("simulator", func(b *testing.B) {
		f := start(b)
		if rate := measure(b, f); baseline > 0 {
			b.ReportMetric(rate/baseline, "x-baseline")
		}
		equal(b, f.counts(new("q")), "0 0 0")
	})
}

// replaying answers each action as the server first did.
func replaying(server http.Handler) http.Handler {
	var replies sync.Map
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := r.Header.Get("X-Amz-Target")
		reply, recorded := replies.Load(action)
		if !recorded {
			recorder := httptest.NewRecorder()
			server.ServeHTTP(recorder, r)
			reply, _ = replies.LoadOrStore(action, recorder)
		}
		_, _ = io.Copy(io.Discard, r.Body) // the client reports a broken connection
		maps.Copy(w.Header(), reply.(*httptest.ResponseRecorder).Header())
		_, _ = w.Write(reply.(*httptest.ResponseRecorder).Body.Bytes())
	})
}

func measure(b *testing.B, f *fixture) (messagesPerSecond float64) {
	// The adapter's buffer sizes, with which a batch takes one write.
	f.Client = sqs.New(f.Options(), func(o *sqs.Options) {
		o.HTTPClient = awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.ReadBufferSize, t.WriteBufferSize = 32<<10, 32<<10
		})
	})
	url := f.create("q", nil)
	batch := &sqs.SendMessageBatchInput{QueueUrl: url}
	for i := range maxBatchEntries {
		batch.Entries = append(batch.Entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new(strings.Repeat("m", 256))})
	}
	equal(b, f.cycle(batch), nil)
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
	messagesPerSecond = float64(b.N*maxBatchEntries) / b.Elapsed().Seconds()
	b.ReportMetric(messagesPerSecond, "messages/s")
	return messagesPerSecond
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
