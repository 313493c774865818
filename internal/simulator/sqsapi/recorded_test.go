package sqsapi

// These tests hold the simulator to answers that were recorded on AWS: those of
// the tests that LocalStack 4.14.0 marks as validated there.

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

func (f *fixture) set(url *string, a attrs) string {
	return code(errOf(f.SetQueueAttributes(f.ctx, &sqs.SetQueueAttributesInput{QueueUrl: url, Attributes: a})))
}

func redriveTo(name string) attrs {
	return attrs{attrRedrive: `{"deadLetterTargetArn":"` + arnPrefix + name + `","maxReceiveCount":"1"}`}
}

func TestLateVisibilityChangesOnAStandardQueue(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrVisibility: "0"})
	f.send(url, "a")
	expired := f.receive(url, 1)[0]
	equal(t, f.hide(url, expired, 600), "ok")
	equal(t, f.counts(url), "1 0 0") // our model: AWS's recording has only the answer

	equal(t, f.set(url, attrs{attrVisibility: "600"}), "ok")
	f.receive(url, 1)
	equal(t, f.hide(url, expired, 0), "ok") // ends the second receiver's timeout
	last := f.receive(url, 1)
	equal(t, bodies(last), "a")

	equal(t, f.delete(url, last[0]), "ok")
	equal(t, f.hide(url, last[0], 42), "InvalidParameterValue")
}

func TestAFIFOGroupYieldsUpToItsFirstMessageInFlight(t *testing.T) {
	t.Parallel()
	f := start(t)
	// Of a1, a2 and a3 in flight, all but one return. Behind them a4 waits.
	for kept, want := range []string{"", "a1", "a1 a2"} {
		url := f.create(strconv.Itoa(kept)+fifoSuffix, attrs{attrContentBased: "true", attrVisibility: "600"})
		f.send(url, "a1 a2 a3 a4")
		for i, m := range f.receive(url, 3) {
			if i != kept {
				equal(t, f.hide(url, m, 0), "ok")
			}
		}
		equal(t, bodies(f.receive(url, 10)), want)
	}
}

func TestAReturnedFIFOGroupGoesBehindThoseThatWaited(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{attrContentBased: "true", attrVisibility: "0"})
	f.send(url, "a1 b1 b2 c1 a2")
	equal(t, bodies(f.receive(url, 3)), "a1 a2 b1")
	equal(t, bodies(f.receive(url, 10)), "c1 a1 a2 b1 b2")
}

func TestAnExpiredFIFOMessageWakesALongPoll(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{attrContentBased: "true", attrVisibility: "600", attrWait: "20"})
	f.send(url, "a1 a2 a3")
	equal(t, f.hide(url, f.receive(url, 2)[0], 1), "ok")
	equal(t, bodies(f.receive(url, 10)), "a1")
}

func TestAFIFOBatchFailsWholeForAMissingID(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{})
	for _, lacking := range []types.SendMessageBatchRequestEntry{{MessageGroupId: new("g")}, {MessageDeduplicationId: new("y")}} {
		lacking.Id, lacking.MessageBody = new("2"), new("b")
		_, err := f.SendMessageBatch(f.ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: []types.SendMessageBatchRequestEntry{
			{Id: new("1"), MessageBody: new("a"), MessageGroupId: new("g"), MessageDeduplicationId: new("x")}, lacking,
		}})
		equal(t, code(err), "InvalidParameterValue")
	}
	equal(t, f.counts(url), "0 0 0")
}

func TestAPurgeForgetsDuplicatesAndCoolsDown(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{attrContentBased: "true"})
	f.send(url, "a")
	must(f.PurgeQueue(f.ctx, &sqs.PurgeQueueInput{QueueUrl: url}))
	f.send(url, "a")

	_, err := f.PurgeQueue(f.ctx, &sqs.PurgeQueueInput{QueueUrl: url})
	equal(t, errors.As(err, new(*types.PurgeQueueInProgress)), true)
	reply, _ := errors.AsType[*smithyhttp.ResponseError](err)
	equal(t, reply.HTTPStatusCode(), http.StatusForbidden)
	equal(t, f.counts(url), "1 0 0")
}

func TestADeletedNameCoolsDown(t *testing.T) {
	t.Parallel()
	f := start(t)
	must(f.DeleteQueue(f.ctx, &sqs.DeleteQueueInput{QueueUrl: f.create("q", nil)}))
	_, err := f.CreateQueue(f.ctx, &sqs.CreateQueueInput{QueueName: new("q")})
	equal(t, errors.As(err, new(*types.QueueDeletedRecently)), true)
}

func TestCooldownsEndOrCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	for _, option := range []Option{WithoutCooldowns(), func(s *Server) { s.cooldown = time.Millisecond }} {
		s := New(must(simulator.New(simulator.Options{})), option)
		for _, action := range []string{"CreateQueue", "PurgeQueue", "PurgeQueue", "DeleteQueue", "CreateQueue"} {
			time.Sleep(s.cooldown)
			equal(t, handleDirectly(t.Context(), s, action, strings.NewReader(`{"QueueName":"q","QueueUrl":"q"}`)).Code, http.StatusOK)
		}
	}
}

func TestTheTraceHeaderBecomesAnAttribute(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	traced := func(o *sqs.Options) {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amzn-Trace-Id", "Root=request"))
	}
	sent := must(f.SendMessage(f.ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: new("a")}, traced))
	equal(t, sent.MD5OfMessageSystemAttributes, nil)
	must(f.SendMessageBatch(f.ctx, &sqs.SendMessageBatchInput{QueueUrl: url, Entries: []types.SendMessageBatchRequestEntry{
		{Id: new("1"), MessageBody: new("b")},
		{Id: new("2"), MessageBody: new("c"), MessageSystemAttributes: map[string]types.MessageSystemAttributeValue{
			traceHeader: {DataType: new("String"), StringValue: new("Root=own")},
		}},
	}}, traced))
	var got []string
	for _, m := range f.receive(url, 10) {
		got = append(got, m.Attributes[traceHeader])
	}
	equal(t, fmt.Sprint(got), "[Root=request Root=request Root=own]")
}

func TestTheOlderAttributeNamesWin(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.send(f.create("q", nil), "a")
	_, reply := f.post("ReceiveMessage", strings.NewReader(`{"QueueUrl":"q","AttributeNames":["SenderId"],"MessageSystemAttributeNames":["All"]}`))
	equal(t, strings.Contains(reply, `"Attributes":{"SenderId":"`+account+`"}`), true)
}

func TestAChangeOfDeduplicationScopeIsOnlyReported(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q.fifo", attrs{})
	equal(t, f.set(url, attrs{attrScope: "messageGroup"}), "ok")
	equal(t, f.attributes(url)[attrScope], "messageGroup")
	for _, group := range []string{"a", "b"} {
		must(f.SendMessage(f.ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: &group, MessageGroupId: &group, MessageDeduplicationId: new("x")}))
	}
	equal(t, f.counts(url), "1 0 0")
}

func TestAQueueHasOneKindOfEncryption(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	encryption := func() string {
		a := f.attributes(url)
		return a[attrManaged] + "," + a[attrKey] + "," + a[attrKeyReuse]
	}
	equal(t, encryption(), "true,,")
	equal(t, f.set(url, attrs{attrKey: "k", attrManaged: "true"}), "InvalidAttributeName")
	equal(t, f.set(url, attrs{attrKey: "k", attrKeyReuse: "6000"}), "ok")
	equal(t, encryption(), "false,k,6000")
	equal(t, f.set(url, attrs{attrKey: "", attrKeyReuse: "300"}), "ok")
	equal(t, encryption(), "false,,")
}

func TestRedrivePoliciesAreListedAndRemoved(t *testing.T) {
	t.Parallel()
	f := start(t)
	dead := f.create("dead", attrs{attrRedrive: "", attrVisibility: "0"})
	sources := func() string {
		var urls []string
		for p := sqs.NewListDeadLetterSourceQueuesPaginator(f, &sqs.ListDeadLetterSourceQueuesInput{QueueUrl: dead, MaxResults: new(int32(1))}); p.HasMorePages(); {
			urls = append(urls, must(p.NextPage(f.ctx)).QueueUrls...)
		}
		return strings.ReplaceAll(strings.Join(urls, " "), f.endpoint+"/"+account+"/", "")
	}
	equal(t, sources(), "")
	a, b := f.create("a", redriveTo("dead")), f.create("b", redriveTo("dead"))
	equal(t, f.set(dead, redriveTo("dead")), "ok")
	equal(t, sources(), "a b dead")
	f.send(dead, "m")
	equal(t, bodies(f.receive(dead, 1))+bodies(f.receive(dead, 1)), "mm")

	equal(t, f.set(a, attrs{attrRedrive: ""}), "ok")
	equal(t, f.attributes(a)[attrRedrive], "")
	equal(t, sources(), "b dead")

	must(f.DeleteQueue(f.ctx, &sqs.DeleteQueueInput{QueueUrl: dead}))
	equal(t, f.set(b, attrs{attrDelay: "1"}), "ok")
}

func TestTags(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := must(f.CreateQueue(f.ctx, &sqs.CreateQueueInput{QueueName: new("q"), Tags: attrs{"a": "1", "b": "2"}})).QueueUrl
	tags := func() attrs { return must(f.ListQueueTags(f.ctx, &sqs.ListQueueTagsInput{QueueUrl: url})).Tags }
	must(f.TagQueue(f.ctx, &sqs.TagQueueInput{QueueUrl: url, Tags: attrs{"a": "3", "A": ""}}))
	equal(t, fmt.Sprint(tags()), "map[A: a:3 b:2]")

	tooMany := attrs{}
	for i := range maxTags {
		tooMany[strconv.Itoa(i)] = ""
	}
	equal(t, code(errOf(f.TagQueue(f.ctx, &sqs.TagQueueInput{QueueUrl: url, Tags: tooMany}))), "InvalidParameterValue")
	must(f.UntagQueue(f.ctx, &sqs.UntagQueueInput{QueueUrl: url, TagKeys: []string{"a", "A", "b", "never there"}}))
	equal(t, tags() == nil, true)
}

func TestPermissionsEditThePolicy(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", nil)
	add := func(label string, accounts ...string) string {
		return code(errOf(f.AddPermission(f.ctx, &sqs.AddPermissionInput{QueueUrl: url, Label: &label, AWSAccountIds: accounts, Actions: []string{"ReceiveMessage"}})))
	}
	remove := func(label string) string {
		return code(errOf(f.RemovePermission(f.ctx, &sqs.RemovePermissionInput{QueueUrl: url, Label: &label})))
	}
	equal(t, add("one", "1"), "ok")
	equal(t, add("one", "2"), "InvalidParameterValue")
	equal(t, add("two", "1", "2"), "ok")
	equal(t, remove("one"), "ok")
	equal(t, remove("one"), "InvalidParameterValue")
	equal(t, f.attributes(url)[attrPolicy], `{"Id":"`+arnPrefix+`q/SQSDefaultPolicy","Statement":[{"Action":"SQS:ReceiveMessage","Effect":"Allow",`+
		`"Principal":{"AWS":["arn:aws:iam::1:root","arn:aws:iam::2:root"]},"Resource":"`+arnPrefix+`q","Sid":"two"}],"Version":"2008-10-17"}`)
	equal(t, remove("two"), "ok")
	equal(t, f.attributes(url)[attrPolicy], "")

	// The user's own statement stays.
	equal(t, f.set(url, attrs{attrPolicy: `{"Statement":{"Sid":["own"]}}`}), "ok")
	equal(t, add("one", "1")+remove("one"), "okok")
	equal(t, f.attributes(url)[attrPolicy], `{"Statement":[{"Sid":["own"]}]}`)
}

func TestAFullSimulatorRefusesSends(t *testing.T) {
	t.Parallel()
	f := serve(t, must(simulator.New(simulator.Options{Capacity: 64 << 10})))
	_, err := f.SendMessage(f.ctx, &sqs.SendMessageInput{QueueUrl: f.create("q", nil), MessageBody: new(strings.Repeat("a", 64<<10))})
	equal(t, code(err), "OverLimit")
}
