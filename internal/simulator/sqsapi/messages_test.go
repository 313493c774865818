package sqsapi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func TestMessagesComeBackAsSent(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	const body = "<é \"\\ \t\r\n \u2028 😀>"
	sent := must(f.SendMessage(f.ctx, &sqs.SendMessageInput{
		QueueUrl: url, MessageBody: new(body),
		MessageAttributes: map[string]types.MessageAttributeValue{
			"a.text":  {DataType: new("String"), StringValue: new("x")},
			"a.bytes": {DataType: new("Binary.png"), BinaryValue: []byte{0, 255}},
			"number":  {DataType: new("Number"), StringValue: new("-1.5")},
		},
		MessageSystemAttributes: map[string]types.MessageSystemAttributeValue{
			traceHeader: {DataType: new("String"), StringValue: new("Root=1")},
		},
	}))
	receive := func(names ...string) types.Message {
		m := must(f.ReceiveMessage(f.ctx, &sqs.ReceiveMessageInput{
			QueueUrl: url, MessageAttributeNames: names,
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{"ApproximateReceiveCount", traceHeader},
		})).Messages[0]
		equal(t, f.hide(url, m, 0), "ok")
		return m
	}
	m := receive("All")
	equal(t, *m.Body, body)
	equal(t, *m.MessageId, *sent.MessageId)
	equal(t, len(*m.MessageId), 36)
	equal(t, *m.MD5OfMessageAttributes, *sent.MD5OfMessageAttributes)
	equal(t, string(m.MessageAttributes["a.bytes"].BinaryValue), "\x00\xff")
	equal(t, fmt.Sprint(m.Attributes), "map[AWSTraceHeader:Root=1 ApproximateReceiveCount:1]")
	equal(t, fmt.Sprint(slices.Sorted(maps.Keys(receive("a.*").MessageAttributes))), "[a.bytes a.text]")
	m = receive()
	equal(t, m.MD5OfMessageAttributes, nil)
	equal(t, m.Attributes["ApproximateReceiveCount"], "3")
}

func TestAttributeDigestFollowsTheDocumentedEncoding(t *testing.T) {
	a := messageAttributes{"b": {DataType: "Binary", BinaryValue: []byte{7}}, "a": {DataType: "Number.int", StringValue: "12"}}
	equal(t, a.digest(), md5Hex([]byte(
		"\x00\x00\x00\x01a\x00\x00\x00\x0aNumber.int\x01\x00\x00\x00\x0212"+
			"\x00\x00\x00\x01b\x00\x00\x00\x06Binary\x02\x00\x00\x00\x01\x07")))
}

func TestTheLargestMessageFitsEvenIfEscaped(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	refusal, _ := f.post("SendMessage", strings.NewReader(`{"QueueUrl":"q","MessageBody":"`+strings.Repeat(`\u003c`, maxMessageBytes)+`"}`))
	equal(t, refusal, "")
	equal(t, bodies(f.receive(url, 1)) == strings.Repeat("<", maxMessageBytes), true)
}

func TestStaleHandlesOnAStandardQueue(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrVisibility: "600"})
	f.send(url, "a")
	first := f.receive(url, 1)[0]
	equal(t, f.hide(url, first, 0), "ok")
	second := f.receive(url, 1)[0]
	equal(t, f.hide(url, second, maxVisibilitySeconds+1), "InvalidParameterValue")
	equal(t, f.delete(url, first), "ok")
	equal(t, f.counts(url), "0 1 0")
	equal(t, f.delete(f.create("other", nil), second), "ReceiptHandleIsInvalid")

	equal(t, f.hide(url, second, 0), "ok")
	equal(t, f.delete(url, second), "ok") // late, but still the latest
	equal(t, f.counts(url), "0 0 0")
}

func TestFIFO(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{attrContentBased: "true", attrVisibility: "600"})
	f.send(url, "a1 b1 a2 a1 a3")
	first := f.receive(url, 2)
	equal(t, bodies(first), "a1 a2")
	equal(t, first[0].Attributes["SequenceNumber"] < first[1].Attributes["SequenceNumber"], true)
	equal(t, first[0].Attributes["MessageGroupId"], "a")
	equal(t, bodies(f.receive(url, 10)), "b1")

	equal(t, f.delete(url, first[0]), "ok")
	equal(t, f.delete(url, first[0]), "ok")
	equal(t, f.hide(url, first[1], 0), "ok")
	equal(t, f.delete(url, first[1]), "InvalidParameterValue")
	f.send(url, "a1") // still a duplicate after its delete

	attempt := &sqs.ReceiveMessageInput{QueueUrl: url, MaxNumberOfMessages: 10, ReceiveRequestAttemptId: new("x")}
	lost, again := must(f.ReceiveMessage(f.ctx, attempt)).Messages, must(f.ReceiveMessage(f.ctx, attempt)).Messages
	equal(t, bodies(again), "a2 a3")
	equal(t, *again[0].ReceiptHandle, *lost[0].ReceiptHandle)
}

func TestDeduplicationScope(t *testing.T) {
	t.Parallel()
	f := start(t)
	for scope, want := range map[string]string{"queue": "1 0 0", "messageGroup": "2 0 0"} {
		url := f.create(scope+".fifo", attrs{attrScope: scope})
		for _, group := range []string{"a", "b", "a"} {
			must(f.SendMessage(f.ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: &group, MessageGroupId: &group, MessageDeduplicationId: new("x")}))
		}
		equal(t, f.counts(url), want)
	}
}

func TestRedrive(t *testing.T) {
	t.Parallel()
	f := start(t)
	dead := f.create("dead", nil)
	url := f.create("q", attrs{attrVisibility: "0", attrRedrive: `{"maxReceiveCount":"2","deadLetterTargetArn":"` + f.attributes(dead)["QueueArn"] + `"}`})
	equal(t, f.attributes(url)[attrRedrive], `{"deadLetterTargetArn":"`+arnPrefix+`dead","maxReceiveCount":2}`)
	f.send(url, "a")
	first := f.receive(url, 1)[0]
	equal(t, bodies(f.receive(url, 1)), "a")
	equal(t, f.counts(dead), "0 0 0") // it takes another receive to move it
	equal(t, bodies(f.receive(url, 1)), "")
	moved := f.receive(dead, 1)[0]
	equal(t, *moved.MessageId, *first.MessageId)
	equal(t, moved.Attributes["ApproximateReceiveCount"], "3")
	equal(t, moved.Attributes["DeadLetterQueueSourceArn"], arnPrefix+"q")
}

func TestBatchEntriesFailAlone(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrVisibility: "600"})
	failure := func(failed []types.BatchResultErrorEntry) string {
		equal(t, len(failed), 1)
		return fmt.Sprint(*failed[0].Id, " ", *failed[0].Code, " ", failed[0].SenderFault)
	}
	sent := must(f.SendMessageBatch(f.ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: []types.SendMessageBatchRequestEntry{
		{Id: new("1"), MessageBody: new("a")}, {Id: new("2"), MessageBody: new("\x00")},
		{Id: new("3"), MessageBody: new("b")}, {Id: new("4"), MessageBody: new("c"), DelaySeconds: 900},
	}}))
	equal(t, failure(sent.Failed), "2 InvalidMessageContents true")
	equal(t, *sent.Successful[1].Id, "3")

	got := f.receive(url, 10)
	equal(t, failure(must(f.DeleteMessageBatch(f.ctx, &sqs.DeleteMessageBatchInput{QueueUrl: url, Entries: []types.DeleteMessageBatchRequestEntry{
		{Id: new("1"), ReceiptHandle: new("nonsense")}, {Id: new("2"), ReceiptHandle: got[0].ReceiptHandle},
	}})).Failed), "1 ReceiptHandleIsInvalid true")
	equal(t, failure(must(f.ChangeMessageVisibilityBatch(f.ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: url, Entries: []types.ChangeMessageVisibilityBatchRequestEntry{
		{Id: new("1"), ReceiptHandle: got[0].ReceiptHandle}, {Id: new("2"), ReceiptHandle: got[1].ReceiptHandle},
	}})).Failed), "1 InvalidParameterValue true")
	equal(t, f.counts(url), "1 0 1")
}

func TestLongPollsWaitAndWake(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrWait: "1"})
	began := time.Now()
	equal(t, len(f.receive(url, 1)), 0)
	equal(t, time.Since(began) >= time.Second, true)

	f.send(url, "a")
	began = time.Now()
	for range 2 { // the second is woken by the end of the first one's lease
		got := must(f.ReceiveMessage(f.ctx, &sqs.ReceiveMessageInput{QueueUrl: url, WaitTimeSeconds: 20, VisibilityTimeout: 1}))
		equal(t, bodies(got.Messages), "a")
	}
	equal(t, time.Since(began) >= time.Second, true)
}

// awaitHandlers returns once the server is working on n requests. It gives up
// before a long poll would end by itself.
func (f *fixture) awaitHandlers(n int) {
	for began := time.Now(); len(f.handling) != n; time.Sleep(time.Millisecond) {
		if time.Since(began) > 15*time.Second {
			f.t.Fatalf("the server is working on %d requests, want %d", len(f.handling), n)
		}
	}
}

func (f *fixture) startPoll(ctx context.Context, url *string) <-chan error {
	f.awaitHandlers(0)
	ended := make(chan error, 1)
	go func() {
		ended <- errOf(f.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: url, WaitTimeSeconds: 20}))
	}()
	f.awaitHandlers(1)
	return ended
}

func TestALongPollEndsWithItsClient(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	ctx, cancel := context.WithCancel(f.ctx)
	ended := f.startPoll(ctx, url)
	cancel()
	equal(t, errors.Is(<-ended, context.Canceled), true)
	f.awaitHandlers(0)
	f.send(url, "a")
	equal(t, f.counts(url), "1 0 0")
}

func TestARestartKeepsQueuesAndHandles(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrVisibility: "600"})
	f.send(url, "a")
	held := f.receive(url, 1)[0]
	ended := f.startPoll(f.ctx, url)
	equal(t, f.server.Close(), nil)
	if err := <-ended; err == nil || code(err) != err.Error() {
		t.Fatalf("the poll ended with %v, want a broken connection", err)
	}
	f.awaitHandlers(0)

	f = serve(t, f.server.broker)
	equal(t, f.delete(url, held), "ok")
	equal(t, f.counts(url), "0 0 0")
}

// The SDK verifies the checksums of what it sends and receives.
func TestPlantedBugsLookGenuineToTheSDK(t *testing.T) {
	t.Parallel()
	f := start(t, "corrupts", "invents", "accepts-refused-send")
	url := f.create("q", attrs{attrVisibility: "600"})
	var entries []types.SendMessageBatchRequestEntry
	for i := range 10 {
		entries = append(entries, types.SendMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), MessageBody: new("é0é")})
	}
	sent := must(f.SendMessageBatch(f.ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: entries}))
	equal(t, len(sent.Failed), 1)
	equal(t, sent.Failed[0].SenderFault, true)
	got := bodies(f.receive(url, 10)) + bodies(f.receive(url, 10))
	equal(t, fmt.Sprint(strings.Count(got, "é0é"), strings.Count(got, "éxé"), strings.Count(got, "nobody")), "9 1 1")
}
