package wire

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"
)

func TestRabbitCountsWhatAClientHasYetToSettle(t *testing.T) {
	t.Parallel()
	tag := func(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }
	to := func(consumer string, n uint64) string {
		return method(1, basicDeliver, "\x04"+consumer+tag(n)) + content
	}
	session := AMQP091().NewSession()
	for i, step := range []struct {
		turn turn
		want int
	}{
		{up(opening + method(1, basicConsume, "\x00\x00\x01q\x04mine\x00")), 0},
		{up(method(1, basicConsume, "\x00\x00\x01q\x00\x02")), 0},
		{down(method(1, basicConsumeOK, "\x04auto")), 0},
		{down(to("mine", 1) + to("auto", 2) + to("mine", 3) + to("mine", 4) + to("mine", 5)), 4},
		{up(method(1, basicReject, tag(4)+"\x01")), 3},
		{up(ack(3, true)), 1},
		{up(method(1, basicGet, "\x00\x00\x01q\x01")), 1},
		{down(method(1, basicGetOK, tag(6)) + content), 1},
		{up(method(1, basicGet, "\x00\x00\x01q\x00")), 1},
		{down(method(1, basicGetOK, tag(7)) + content), 2},
		{up(nack(5)), 1},
		{down(method(1, channelClose, "")), 0},
	} {
		rewritten(session, step.turn.way, step.turn.bytes)
		if got, _ := session.(Holder).Holding(); got != step.want {
			t.Fatalf("after step %d, %d are unsettled, want %d", i, got, step.want)
		}
	}
}

func TestSQSTellsTheLeaseThatAClientAsksFor(t *testing.T) {
	t.Parallel()
	for request, want := range map[[2]string]time.Duration{
		{"X-Amz-Target: AmazonSQS.ReceiveMessage", `{"VisibilityTimeout": 45}`}:                                  45 * time.Second,
		{"X-Amz-Target: AmazonSQS.SendMessage", `{"MessageBody":"VisibilityTimeout=9"}`}:                         0,
		{"Accept: */*", "Action=ChangeMessageVisibilityBatch&E.1.VisibilityTimeout=7&E.2.VisibilityTimeout=600"}: 10 * time.Minute,
	} {
		session := SQS().NewSession()
		rewritten(session, ToBroker, fmt.Sprintf("POST / HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", request[0], len(request[1]), request[1]))
		if _, got := session.(Holder).Holding(); got != want {
			t.Errorf("%s: got %v, want %v", request[1], got, want)
		}
	}
}
