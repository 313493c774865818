package wire

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func method(channel uint16, m rabbitMethod, arguments string) string {
	return string(newMethodFrame(channel, m, []byte(arguments)))
}

func contentHeader(size uint64) string {
	return string(newRabbitFrame(headerFrame, 1, append(binary.BigEndian.AppendUint64([]byte{0, basicClass, 0, 0}, size), 0, 0)))
}

func contentBody(part string) string { return string(newRabbitFrame(bodyFrame, 1, []byte(part))) }

func ack(tag uint64, multiple bool) string { return string(newConfirm(1, basicAck, tag, multiple)) }
func nack(tag uint64) string               { return string(newConfirm(1, basicNack, tag, false)) }

var (
	heartbeat = string(newRabbitFrame(heartbeatFrame, 0, nil))
	publish   = method(1, basicPublish, "\x00\x00\x00\x01q\x00")
	content   = contentHeader(4) + contentBody("ab") + contentBody("cd")
	deliver   = method(1, basicDeliver, "\x04mine") + content
	opening   = rabbitGreeting + method(0, connectionStartOK, "consumer_cancel_notifyt\x01") + method(1, channelOpen, "\x00")
	confirms  = method(1, confirmSelect, "\x00")
)

func rabbitConversation() []turn {
	return []turn{
		up(opening + confirms), down(heartbeat),
		up(publish+content+heartbeat+publish+contentHeader(0), Send, Send), down(ack(1, false)+nack(2), SendReply),
		up(publish+contentHeader(2)+heartbeat+contentBody("ab"), Send), down(ack(3, true), SendReply),
		down(deliver+method(1, basicGetOK, "")+content, Delivery, Delivery),
		up(ack(1, false)+nack(2), Ack), down(method(1, basicCancelOK, "\x04mine") + method(1, channelClose, "")),
	}
}

func TestRabbitNacksOnlyWhatWasRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refused    []int
		sent, want string
	}{
		"single":        {[]int{2}, ack(1, false) + ack(3, false) + ack(2, false), ack(1, false) + ack(3, false) + nack(2)},
		"in the middle": {[]int{2}, ack(4, true), ack(1, true) + nack(2) + ack(4, true)},
		"at both ends":  {[]int{1, 2, 4}, ack(4, true), nack(1) + nack(2) + ack(3, true) + nack(4)},
		"later":         {[]int{4}, ack(3, true) + ack(4, true), ack(3, true) + ack(3, true) + nack(4)},
	} {
		t.Run(name, func(t *testing.T) {
			session := AMQP091().NewSession()
			converse(t, session, atOnce, up(opening+confirms))
			for i, unit := range session.Split(ToBroker, []byte(strings.Repeat(publish+content, 4))) {
				if slices.Contains(c.refused, i+1) {
					mustTamper(t, session, unit, Throttle)
				}
			}
			if got := rewritten(session, ToClient, c.sent); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRabbitDeclines(t *testing.T) {
	t.Parallel()
	interrupted := up(publish+contentHeader(2)+heartbeat, Send)
	for name, c := range map[string]struct {
		how   Tampering
		turns []turn
	}{
		"no confirms":           {Throttle, []turn{up(opening+publish+content, Send)}},
		"part of a publish":     {Throttle, []turn{up(opening + confirms), interrupted}},
		"frames have followed":  {ServerError, []turn{up(opening), down(deliver+heartbeat, Delivery)}},
		"no subscription":       {Detach, []turn{up(opening), down(method(1, basicGetOK, "")+content, Delivery)}},
		"deaf to cancellations": {Detach, []turn{up(rabbitGreeting + method(1, channelOpen, "\x00")), down(deliver, Delivery)}},
		"amid a publish":        {Detach, []turn{up(opening), interrupted, down(deliver, Delivery)}},
	} {
		t.Run(name, func(t *testing.T) {
			session := AMQP091().NewSession()
			wantDeclined(t, session, converse(t, session, atOnce, c.turns...), c.how)
		})
	}
}

func TestRabbitReadsOnAfterAHugeMessage(t *testing.T) {
	t.Parallel()
	const part = 128 << 10
	huge := publish + contentHeader(maxHeld+part) + strings.Repeat(contentBody(strings.Repeat("x", part)), maxHeld/part+1)
	converse(t, AMQP091().NewSession(), 32<<10, up(opening), up(huge, Send), up(publish+content, Send))
}
