package wire

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// lastStep plays some turns, and describes the last unit that has a point.
func lastStep(protocol Protocol, turns ...turn) (step Step) {
	session := protocol.NewSession()
	for _, turn := range turns {
		for _, unit := range session.Split(turn.way, []byte(turn.bytes)) {
			if unit.Point != "" {
				step = protocol.Step(unit)
			}
		}
	}
	return step
}

// In each, the bytes on the wire hide the number or run it together with others.
func TestBodiesAreDecoded(t *testing.T) {
	t.Parallel()
	const body = `"1000000007"`
	request := func(header, content string) turn {
		return up(fmt.Sprintf("POST / HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", header, len(content), content))
	}
	reply := func(chunks ...string) turn {
		text := "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
		for _, chunk := range append(chunks, "") {
			text += fmt.Sprintf("%x\r\n%s\r\n", len(chunk), chunk)
		}
		return down(text)
	}
	header := string(newRabbitFrame(headerFrame, 1, append(binary.BigEndian.AppendUint64(make([]byte, 4), uint64(len(body))), 0, 0)))
	inTwoFrames := header + string(newRabbitFrame(bodyFrame, 1, []byte(body[:5]))) + string(newRabbitFrame(bodyFrame, 1, []byte(body[5:])))
	data := func(sections ...[]byte) []byte { return (&amqp10.Message{Data: sections}).Append(nil) }
	transfer := func(payload []byte) Step {
		return AMQP10().Step(Unit{Point: Send, Bytes: amqp10.Frame{Body: &amqp10.Transfer{}, Payload: payload}.Append(nil)})
	}

	for name, step := range map[string]Step{
		"SQS batch":  lastStep(SQS(), request("X-Amz-Target: AmazonSQS.SendMessageBatch", `{"Entries":[{"MessageBody":"\u00221000000007\u0022"}]}`)),
		"SQS form":   lastStep(SQS(), request("Accept: */*", "Action=SendMessage&MessageBody=%221000000007%22")),
		"SQS chunks": lastStep(SQS(), request("X-Amz-Target: AmazonSQS.ReceiveMessage", "{}"), reply(`{"Messages":[{"ReceiptHandle":"h","Body":"\"10000`, `00007\""}]}`)),
		"SQS XML": lastStep(SQS(), request("Accept: */*", "Action=ReceiveMessage"),
			reply("<R><ReceiveMessageResult><Message><ReceiptHandle/><Body>&#34;1000000007&#34;</Body></Message></ReceiveMessageResult></R>")),
		"RabbitMQ":          lastStep(AMQP091(), up(opening), down(method(1, basicDeliver, "\x04mine12345678")+inTwoFrames)),
		"Service Bus":       transfer(data([]byte(body))),
		"Service Bus batch": transfer(data(data([]byte(body)))),
	} {
		if !slices.Equal(step.Bodies, []string{body}) {
			t.Errorf("%s: got %+v", name, step)
		}
	}
}

func TestAShortHeartbeatIsProposedInTheBrokersPlace(t *testing.T) {
	t.Parallel()
	tune := func(kind rabbitMethod, seconds string) string {
		return method(0, kind, "\x07\xff\x00\x02\x00\x00\x00"+seconds)
	}
	for proposed, want := range map[string]string{"\x3c": "\x05", "\x02": "\x02", "\x00": "\x00"} {
		session := AMQP091().NewSession()
		session.(Hastener).Hasten(5 * time.Second)
		if got := rewritten(session, ToClient, tune(connectionTune, proposed)); got != tune(connectionTune, want) {
			t.Errorf("a proposal of %q became %q", proposed, got)
		}
		rewritten(session, ToBroker, rabbitGreeting+tune(connectionTuneOK, "\x1e"))
		if got := session.(Heartbeater).Heartbeat(); got != 30*time.Second {
			t.Errorf("the client's heartbeat is %v", got)
		}
	}
}

func TestAnUnknownProtocolsStepIsNamedByItsCommandAlone(t *testing.T) {
	t.Parallel()
	for request, want := range map[string]string{
		"*3\r\n$3\r\nSET\r\n$2\r\nid\r\n":            "db SET",
		"\x7c\x00\x00\x00\xdd\x07\x02insert\x00\x09": "db insert",
		"sk_live_abcdef 1a2bcdef-dead-beef\n":        "db request",
	} {
		if got := lastStep(Opaque("db"), up(request), up("the rest"), down("+OK"), down("more")); got.Name != want || !got.After {
			t.Errorf("%q gives %+v", request, got)
		}
	}
}

func FuzzOpaque(f *testing.F) {
	f.Add([]byte("GET key\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if units := Opaque("db").NewSession().Split(ToBroker, data); len(units) != 1 || !slices.Equal(units[0].Bytes, data) || len(units[0].Statement) > 16 {
			t.Errorf("got %+v", units)
		}
	})
}

func TestACommitIsNamedAfterItsStatement(t *testing.T) {
	t.Parallel()
	turns := append(pgOpening(), up(pg("Q", "INSERT INTO paid VALUES (7)")), down(pgReady), up(pg("Q", "COMMIT WORK")))
	const name = "COMMIT (of INSERT INTO paid…)"
	if got := lastStep(Postgres(), turns...); got.Name != name || got.After || !got.CanFail {
		t.Errorf("the request is %+v", got)
	}
	if got := lastStep(Postgres(), append(turns, down(pgReady))...); got.Name != name || !got.After || got.CanFail {
		t.Errorf("the reply is %+v", got)
	}
}
