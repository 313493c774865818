package sqsapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// requests run against the queues "q" and "q.fifo". An empty code is a success.
var requests = []struct{ action, body, code string }{
	{"StartMessageMoveTask", `{}`, "UnsupportedOperation"},
	{"SendMessage", `{"QueueUrl":`, "MalformedInput"},
	{"SendMessage", `{"QueueUrl":7}`, "MalformedInput"},
	{"SendMessage", `{}`, "MissingParameter"},
	{"GetQueueUrl", `{}`, "MissingParameter"},
	{"GetQueueUrl", `{"QueueName":"none"}`, "NonExistentQueue"},
	{"ListQueues", `{"MaxResults":0}`, "InvalidParameterValue"},
	{"ListQueues", `{"MaxResults":1,"NextToken":"a"}`, ""},

	{"CreateQueue", `{"QueueName":"a b"}`, "InvalidParameterValue"},
	{"CreateQueue", `{"QueueName":"` + strings.Repeat("a", 81) + `"}`, "InvalidParameterValue"},
	{"CreateQueue", `{"QueueName":"a.fifo"}`, "InvalidParameterValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"FifoQueue":"true"}}`, "InvalidParameterValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Nonsense":"1"}}`, "InvalidAttributeName"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"ContentBasedDeduplication":"true"}}`, "InvalidAttributeName"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"VisibilityTimeout":"43201"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"FifoQueue":"false"}}`, "InvalidAttributeName"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"DeduplicationScope":"queue"}}`, "InvalidAttributeName"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Policy":"` + strings.Repeat(" ", maxPolicyBytes+1) + `"}}`, "InvalidAttributeValue"},
	{"CreateQueue", `{"QueueName":"a","tags":{"":"v"}}`, "InvalidParameterValue"},
	{"CreateQueue", `{"QueueName":"a","Attributes":{"Policy":"null"}}`, ""},
	{"AddPermission", `{"QueueUrl":"a","Label":"l","AWSAccountIds":["1"],"Actions":["*"]}`, "InvalidParameterValue"},
	{"AddPermission", `{"QueueUrl":"q","Label":"l","AWSAccountIds":["1"]}`, "MissingParameter"},
	{"AddPermission", `{"QueueUrl":"q","Label":"l","AWSAccountIds":["1"],"Actions":["*"]}`, ""},
	{"TagQueue", `{"QueueUrl":"q"}`, "MissingParameter"},
	{"GetQueueAttributes", `{"QueueUrl":"q","AttributeNames":["Nonsense"]}`, "InvalidAttributeName"},
	{"GetQueueAttributes", `{"QueueUrl":"q","AttributeNames":["RedrivePolicy","QueueArn"]}`, ""},
	{"SetQueueAttributes", `{"QueueUrl":"q"}`, "MissingParameter"},
	{"SetQueueAttributes", `{"QueueUrl":"q","Attributes":{"FifoQueue":"true"}}`, "InvalidAttributeName"},
	{"SetQueueAttributes", `{"QueueUrl":"q","Attributes":{"FifoQueue":"false"}}`, "InvalidAttributeName"},
	{"SetQueueAttributes", `{"QueueUrl":"q.fifo","Attributes":{"FifoQueue":"true"}}`, ""},
	{"SetQueueAttributes", `{"QueueUrl":"q.fifo","Attributes":{"FifoQueue":"false"}}`, "InvalidAttributeValue"},
	{"SetQueueAttributes", `{"QueueUrl":"q.fifo","Attributes":{"FifoThroughputLimit":"perMessageGroupId"}}`, "InvalidAttributeValue"},
	{"SetQueueAttributes", redrive(`{`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"arn:a","maxReceiveCount":0}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"arn:none","maxReceiveCount":1}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"arn:a"}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"arn:a","maxReceiveCount":"many"}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"a","maxReceiveCount":1}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"maxReceiveCount":1}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(`{"deadLetterTargetArn":"arn:q.fifo","maxReceiveCount":1}`), "InvalidParameterValue"},
	{"SetQueueAttributes", redrive(``), ""},

	{"SendMessage", `{"QueueUrl":"q","MessageBody":""}`, "MissingParameter"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"\uffff"}`, "InvalidMessageContents"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"a","DelaySeconds":901}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"a","MessageDeduplicationId":"x"}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"a","MessageSystemAttributes":{"x":{}}}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"a","MessageDeduplicationId":"x"}`, "MissingParameter"},
	{"SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"a","MessageGroupId":"g"}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"a","MessageGroupId":"g g","MessageDeduplicationId":"x"}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"a","MessageGroupId":"g","MessageDeduplicationId":"x","DelaySeconds":1}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q","MessageBody":"a","MessageGroupId":""}`, "InvalidParameterValue"},
	{"SendMessage", `{"QueueUrl":"q.fifo","MessageBody":"a","MessageGroupId":"g","MessageDeduplicationId":""}`, "InvalidParameterValue"},
	{"SendMessage", attribute(`"a.1øßä":{"DataType":"String","StringValue":"a"}`), ""},
	{"SendMessage", attribute(`"a§":{"DataType":"String","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"AWS.x":{"DataType":"String","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"a..b":{"DataType":"String","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"a":{"DataType":"Text","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"a":{"DataType":"Binary","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"a":{"DataType":"Number","StringValue":"a"}`), "InvalidParameterValue"},
	{"SendMessage", attribute(`"a":{"DataType":"Binary","BinaryValue":"AA=="}`), ""},

	{"SendMessageBatch", `{"QueueUrl":"q","Entries":[]}`, "EmptyBatchRequest"},
	{"SendMessageBatch", `{"QueueUrl":"q","Entries":[{"Id":"a","MessageBody":"a"}]}`, ""},
	{"DeleteMessageBatch", `{"QueueUrl":"q","Entries":[{}` + strings.Repeat(",{}", 10) + `]}`, "TooManyEntriesInBatchRequest"},
	{"DeleteMessageBatch", `{"QueueUrl":"q","Entries":[{"Id":"a"},{"Id":"a"}]}`, "BatchEntryIdsNotDistinct"},
	{"ChangeMessageVisibilityBatch", `{"QueueUrl":"q","Entries":[{"Id":"a!"}]}`, "InvalidBatchEntryId"},

	{"ReceiveMessage", `{"QueueUrl":"q","MaxNumberOfMessages":11}`, "InvalidParameterValue"},
	{"ReceiveMessage", `{"QueueUrl":"q","WaitTimeSeconds":21}`, "InvalidParameterValue"},
	{"ReceiveMessage", `{"QueueUrl":"q","VisibilityTimeout":-1}`, "InvalidParameterValue"},
	{"ReceiveMessage", `{"QueueUrl":"q","AttributeNames":["All"],"MessageAttributeNames":[".*"]}`, ""},
	{"DeleteMessage", `{"QueueUrl":"q"}`, "MissingParameter"},
	{"DeleteMessage", `{"QueueUrl":"q","ReceiptHandle":"` + receipt{}.handle() + `"}`, "ReceiptHandleIsInvalid"},
}

func redrive(policy string) string {
	return `{"QueueUrl":"q","Attributes":{"RedrivePolicy":` + string(must(json.Marshal(policy))) + `}}`
}

func attribute(member string) string {
	return `{"QueueUrl":"q","MessageBody":"a","MessageAttributes":{` + member + `}}`
}

func TestRequestsAreValidated(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.create("q", nil)
	f.create("q.fifo", attrs{})
	for _, r := range requests {
		if got, reply := f.post(r.action, strings.NewReader(r.body)); got != r.code {
			t.Errorf("%s %s: got %q, want %q: %s", r.action, r.body, got, r.code, reply)
		}
	}
}

func TestSizesAreBounded(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	half := strings.Repeat("a", maxMessageBytes/2+1)
	got, _ := f.post("SendMessage", strings.NewReader(`{"QueueUrl":"q","MessageBody":"`+half+half+`"}`))
	equal(t, got, "InvalidParameterValue")
	got, _ = f.post("SendMessageBatch", strings.NewReader(
		`{"QueueUrl":"q","Entries":[{"Id":"a","MessageBody":"`+half+`"},{"Id":"b","MessageBody":"`+half+`"}]}`))
	equal(t, got, "BatchRequestTooLong")
	equal(t, f.counts(url), "0 0 0")

	huge := strings.Repeat(" ", maxRequestBytes) + "{}"
	for _, body := range []io.Reader{strings.NewReader(huge), io.MultiReader(strings.NewReader(huge))} { // with and without a length
		equal(t, strings.Contains(handleDirectly(f.ctx, f.server, "ListQueues", body).Body.String(), "The request is larger than"), true)
	}
}

func handleDirectly(ctx context.Context, s *Server, action string, body io.Reader) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", body), httptest.NewRecorder()
	r.Header.Set("X-Amz-Target", "AmazonSQS."+action)
	s.handle(w, r)
	return w
}

func isRefusal(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusForbidden
}

func FuzzHandler(f *testing.F) {
	for _, r := range requests {
		f.Add(r.action, r.body)
	}
	f.Fuzz(func(t *testing.T, action, body string) {
		synctest.Test(t, func(t *testing.T) { // so that long polls take no time
			s := New(must(simulator.New(simulator.Options{})))
			for _, r := range [][2]string{
				{"CreateQueue", `{"QueueName":"q"}`},
				{"CreateQueue", `{"QueueName":"q.fifo","Attributes":{"FifoQueue":"true"}}`},
				{action, body},
				{"ReceiveMessage", `{"QueueUrl":"q","AttributeNames":["All"],"MessageAttributeNames":["All"]}`},
			} {
				w := handleDirectly(t.Context(), s, r[0], strings.NewReader(r[1]))
				refused := isRefusal(w.Code) && w.Header().Get("X-Amzn-Query-Error") != ""
				if w.Code != http.StatusOK && !refused || !json.Valid(w.Body.Bytes()) {
					t.Fatalf("%s: status %d, body %q", r[0], w.Code, w.Body)
				}
			}
		})
	})
}
