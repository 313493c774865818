package wire

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func sized(content string) string {
	return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(content), content)
}

func chunked(chunks ...string) string {
	out := "Transfer-Encoding: chunked\r\n\r\n"
	for _, chunk := range chunks {
		out += fmt.Sprintf("%x;note\r\n%s\r\n", len(chunk), chunk)
	}
	return out + "0\r\nTrailing: yes\r\n\r\n"
}

const (
	post      = "POST / HTTP/1.1\r\nHost: sqs\r\n"
	status200 = "HTTP/1.1 200 OK\r\n"
	batchOf2  = `{"QueueUrl":"q","Entries":[{"Id":"a"},{"Id":"b"}]}`
)

func call(action string) string { return post + "X-Amz-Target: AmazonSQS." + action + "\r\n" }

func sqsConversation() []turn {
	return []turn{
		up(call("GetQueueUrl") + sized("{}")), down(status200 + sized("{}")),
		up(call("SendMessageBatch")+sized(batchOf2), Send), down(status200+sized("{}"), SendReply),
		up(call("SendMessage")+chunked("{", "\r\n\r\n}"), Send), down("HTTP/1.1 400 Bad Request\r\n" + sized("{}")),
		up(call("ReceiveMessage") + sized("{}")), down(status200 + sized(`{"Messages":[]}`)),
		up(call("ReceiveMessage") + sized("{}")), down(status200+chunked(`{"Messages":[{"Receipt`, `Handle":"h"}]}`), Delivery),
		up(call("DeleteMessage") + "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n"), down("HTTP/1.1 100 Continue\r\n\r\n"),
		up("{}", Ack), down(status200+sized(""), AckReply),
		up("HEAD / HTTP/1.1\r\nHost: sqs\r\n\r\n"), down(status200 + "Content-Length: 5\r\n\r\n"),
		up(post+sized("Version=1&Action=SendMessage")+"GET /?Action=ReceiveMessage HTTP/1.1\nHost: sqs\n\n", Send),
		down(status200+sized("<a/>")+status200+sized("<ReceiptHandle>h</ReceiptHandle>"), SendReply, Delivery),
	}
}

func TestSQSRefusesAQueryInXML(t *testing.T) {
	t.Parallel()
	session := SQS().NewSession()
	unit := converse(t, session, atOnce, up(post+"Connection: close\r\n"+sized("Action=DeleteMessageBatch"), Ack))
	wantDeclined(t, session, unit, PartialBatch)
	out := mustTamper(t, session, unit, Throttle)
	reply, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(out[ToClient])), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	var body struct{ Error struct{ Code string } }
	if err := xml.NewDecoder(reply.Body).Decode(&body); err != nil || body.Error.Code != "RequestThrottled" || !reply.Close || out[ToBroker] != nil {
		t.Errorf("got %q (%v)", out, err)
	}
}

func TestSQSDeclines(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		how   Tampering
		turns []turn
	}{
		"a batch of one":     {PartialBatch, []turn{up(call("SendMessageBatch")+sized(`{"Entries":[{"Id":"a"}]}`), Send)}},
		"a reply is owed":    {Throttle, []turn{up(call("ReceiveMessage") + sized("{}")), up(call("SendMessage")+sized("{}"), Send)}},
		"the head went on":   {Throttle, []turn{up(call("SendMessage")+"Expect: 100-continue\r\n"+sized("{}"), Send)}},
		"replies are opaque": {Throttle, []turn{down("?"), up(call("SendMessage")+sized("{}"), Send)}},
	} {
		t.Run(name, func(t *testing.T) {
			session := SQS().NewSession()
			wantDeclined(t, session, converse(t, session, atOnce, c.turns...), c.how)
		})
	}
}

func TestSQSPartialBatchKeepsTheBrokersOwnFailures(t *testing.T) {
	t.Parallel()
	session := SQS().NewSession()
	unit := converse(t, session, atOnce, up(call("SendMessageBatch")+chunked(batchOf2), Send))
	if out := mustTamper(t, session, unit, PartialBatch); !bytes.HasSuffix(out[ToBroker], []byte(`{"Entries":[{"Id":"a"}],"QueueUrl":"q"}`)) {
		t.Errorf("forwarded %q", out[ToBroker])
	}
	reply := rewritten(session, ToClient, status200+chunked(`{"Failed":[{"Id":"a"}]}`))
	if !strings.Contains(reply, `"Failed":[{"Id":"a"},{"Code":"InternalError","Id":"b"`) {
		t.Errorf("answered %q", reply)
	}
}

func TestSQSQueueURLsNameTheHostThatWasAsked(t *testing.T) {
	t.Parallel()
	const foreign, namespace = "http://sqs.us-east-1.localhost.localstack.cloud:4566", `<R xmlns="http://queue.amazonaws.com/doc/2012-11-05/">`
	for _, c := range []struct{ request, reply, want string }{
		{call("GetQueueUrl") + sized("{}"), sized(`{"QueueUrl": "` + foreign + `/000/q"}`), `{"QueueUrl": "http://sqs/000/q"}`},
		{call("CreateQueue") + sized("{}"), chunked(`{"QueueUrl":"https:\/\/oth`, `er\/000\/q"}`), `{"QueueUrl":"http://sqs\/000\/q"}`},
		{call("ListQueues") + sized("{}"), sized(`{"QueueUrls":["` + foreign + `/0/a","` + foreign + `/0/b"]}`), `{"QueueUrls":["http://sqs/0/a","http://sqs/0/b"]}`},
		{post + sized("Action=GetQueueUrl"), sized(namespace + "<QueueUrl>" + foreign + "/0/q</QueueUrl></R>"), namespace + "<QueueUrl>http://sqs/0/q</QueueUrl></R>"},
		{call("ReceiveMessage") + sized("{}"), sized(`{"Body":"` + foreign + `/"}`), `{"Body":"` + foreign + `/"}`},
	} {
		session := SQS().NewSession()
		session.Split(ToBroker, []byte(c.request))
		reply, err := http.ReadResponse(bufio.NewReader(strings.NewReader(rewritten(session, ToClient, status200+c.reply))), nil)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(reply.Body)
		if reply.Body.Close(); err != nil || string(got) != c.want {
			t.Errorf("got %s (%v), want %s", got, err, c.want)
		}
	}
}
