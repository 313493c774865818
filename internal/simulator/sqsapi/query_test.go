package sqsapi

import (
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// ask sends a form to a path, and returns a reply that it has found to be XML.
func ask(t testing.TB, s *Server, path, form string) string {
	t.Helper()
	w := httptest.NewRecorder()
	s.handle(w, httptest.NewRequest(http.MethodPost, "http://proxy:1"+path, strings.NewReader(form)))
	reply := w.Body.String()
	for decoder := xml.NewDecoder(w.Body); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("%v in %s", err, reply)
		}
	}
	if refused := strings.Contains(reply, "<ErrorResponse>"); w.Code != http.StatusOK && !refused || refused && !isRefusal(w.Code) {
		t.Fatalf("status %d with %s", w.Code, reply)
	}
	return reply
}

func TestQueryProtocol(t *testing.T) {
	t.Parallel()
	s := New(must(simulator.New(simulator.Options{})))
	const entry = "&SendMessageBatchRequestEntry."
	var handle string
	for _, exchange := range []struct{ path, form, want string }{
		{"/", "Action=CreateQueue&QueueName=q&Attribute.1.Name=VisibilityTimeout&Attribute.1.Value=600",
			"<CreateQueueResult><QueueUrl>http://proxy:1/000000000000/q</QueueUrl></CreateQueueResult>"},
		{"/?Action=ListQueues", "", "<ListQueuesResult><QueueUrl>http://proxy:1/000000000000/q</QueueUrl></ListQueuesResult>"},
		{"/", "Action=GetQueueAttributes&QueueUrl=q&AttributeName.1=VisibilityTimeout", "<Attribute><Name>VisibilityTimeout</Name><Value>600</Value></Attribute>"},
		{"/000000000000/q", "Action=SendMessageBatch" + entry + "10.Id=c" + entry + "10.MessageBody=7" + entry + "3.Id=b" +
			entry + "2.Id=a" + entry + "2.DelaySeconds=0" + entry + "2.MessageBody=" + url.QueryEscape("<ü>\r") +
			entry + "2.MessageAttribute.1.Name=k" + entry + "2.MessageAttribute.1.Value.DataType=Binary" + entry + "2.MessageAttribute.1.Value.BinaryValue=AAE%3D",
			"<BatchResultErrorEntry><Code>MissingParameter</Code><Id>b</Id>.*<SenderFault>true</SenderFault></BatchResultErrorEntry><SendMessageBatchResultEntry><Id>a</Id>.*<Id>c</Id>"},
		{"/", "Action=ReceiveMessage&QueueUrl=q&MaxNumberOfMessages=10&MessageAttributeName.1=All&AttributeNames=",
			"<Message><Body>&lt;ü&gt;&#xD;</Body>.*<MessageAttribute><Name>k</Name><Value><BinaryValue>AAE=</BinaryValue><DataType>Binary</DataType></Value></MessageAttribute>" +
				".*<Message><Body>7</Body>.*<ReceiptHandle>(.*)</ReceiptHandle>"},
		{"/", "Action=DeleteMessage&QueueUrl=q&ReceiptHandle=HANDLE", `<DeleteMessageResponse xmlns="[^"]*"><ResponseMetadata>`},
		{"/q", "Action=GetQueueAttributes&AttributeName.1=ApproximateNumberOfMessagesNotVisible", "<Value>1</Value>"},
		{"/q", "Action=ReceiveMessage", "<ReceiveMessageResult></ReceiveMessageResult>"},

		{"/", "Action=CreateQueue&QueueName=s&Tag.1.Key=a&Tag.1.Value=1&Attribute.1.Name=RedrivePolicy&Attribute.1.Value=" + url.QueryEscape(redriveTo("q")[attrRedrive]), "<QueueUrl>"},
		{"/s", "Action=TagQueue&Tag.1.Key=b&Tag.1.Value=&Tag.2.Key=c&Tag.2.Value=3", "<TagQueueResponse"},
		{"/s", "Action=UntagQueue&TagKey.1=c", "<UntagQueueResponse"},
		{"/s", "Action=ListQueueTags", "<ListQueueTagsResult><Tag><Key>a</Key><Value>1</Value></Tag><Tag><Key>b</Key><Value></Value></Tag></ListQueueTagsResult>"},
		{"/q", "Action=ListDeadLetterSourceQueues", "<ListDeadLetterSourceQueuesResult><QueueUrl>http://proxy:1/000000000000/s</QueueUrl></List"},
		{"/s", "Action=SetQueueAttributes&Attribute.1.Name=RedrivePolicy&Attribute.1.Value=", "<SetQueueAttributesResponse"},
		{"/q", "Action=ListDeadLetterSourceQueues", "<ListDeadLetterSourceQueuesResult></List"},
		{"/s", "Action=AddPermission&Label=l&AWSAccountId.1=7&ActionName.1=SendMessage", "<AddPermissionResponse"},
		{"/s", "Action=GetQueueAttributes&AttributeName.1=Policy", "SQS:SendMessage.*arn:aws:iam::7:root"},
		{"/s", "Action=RemovePermission&Label=l", "<RemovePermissionResponse"},
		{"/s", "Action=PurgeQueue", "<PurgeQueueResponse"},
		{"/s", "Action=PurgeQueue", "<Code>AWS.SimpleQueueService.PurgeQueueInProgress</Code>"},
		{"/s", "Action=SendMessage&MessageBody=m&MessageGroupId=", "<Code>InvalidParameterValue</Code>"},
		{"/s", "Action=DeleteQueue", "<DeleteQueueResponse"},
		{"/", "Action=CreateQueue&QueueName=s", "<Code>AWS.SimpleQueueService.QueueDeletedRecently</Code>"},

		{"/", "Action=GetQueueUrl&QueueName=other", "<Code>AWS.SimpleQueueService.NonExistentQueue</Code>"},
		{"/", "Action=SendMessage&MessageBody=m", "<Code>MissingParameter</Code>"},
		{"/q", "Action=SendMessage&MessageBody=%FF", "<Code>InvalidMessageContents</Code>"},
		{"/q", "Action=ReceiveMessage&WaitTimeSeconds=soon", "<Code>MalformedInput</Code>"},
		{"/", "Action=%3Cx%3E", "<Code>AWS.SimpleQueueService.UnsupportedOperation</Code>"},
		{"/", "%", "<Code>MalformedInput</Code>"},
		{"/", "", "<Code>MissingParameter</Code>"},
	} {
		reply := ask(t, s, exchange.path, strings.Replace(exchange.form, "HANDLE", handle, 1))
		match := regexp.MustCompile(exchange.want).FindStringSubmatch(reply)
		if match == nil {
			t.Fatalf("%s\ngot  %s\nwant %s", exchange.form, reply, exchange.want)
		}
		handle = match[len(match)-1]
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("Action=SendMessage&MessageBody=m&MessageAttribute.1.Name=k&MessageAttribute.1.Value.DataType=String&MessageAttribute.1.Value.StringValue=v")
	f.Add("Action=DeleteMessageBatch&DeleteMessageBatchRequestEntry.1.Id=a&DeleteMessageBatchRequestEntry.1.ReceiptHandle=h")
	f.Add("Action=SetQueueAttributes&Attribute.1.Name=Policy&Attribute.1.Value=%00&Attribute.2=x&Attribute=y")
	f.Fuzz(func(t *testing.T, form string) {
		s := New(must(simulator.New(simulator.Options{})))
		ask(t, s, "/", "Action=CreateQueue&QueueName=q")
		ask(t, s, "/q?WaitTimeSeconds=0", form)
		ask(t, s, "/q", "Action=ReceiveMessage&WaitTimeSeconds=0&MessageAttributeName.1=All&AttributeName.1=All")
		ask(t, s, "/q", "Action=GetQueueAttributes&AttributeName.1=All")
	})
}
