package wire

import (
	"testing"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// The peers number their channels and handles differently, as they may.
const (
	clientChannel, brokerChannel = 0, 7
	cbs, outbound, inbound       = 0, 1, 2
	brokerHandles                = 10
)

func fromClient(body amqp10.Composite) string { return string(encodeFrame(clientChannel, body)) }
func fromBroker(body amqp10.Composite) string { return string(encodeFrame(brokerChannel, body)) }

func transferOf(handle, id uint32, more bool) *amqp10.Transfer {
	return &amqp10.Transfer{Handle: handle, DeliveryID: &id, More: more}
}

func accept(receiver bool, id uint32, settled bool) *amqp10.Disposition {
	return &amqp10.Disposition{Receiver: receiver, First: id, Settled: settled, State: new(amqp10.Accepted)}
}

// grant is the broker's flow after so many transfers on the outbound link.
func grant(transfers, credit uint32) *amqp10.Flow {
	return &amqp10.Flow{NextIncomingID: &transfers, IncomingWindow: 5000, Handle: new(uint32(brokerHandles + outbound)), DeliveryCount: &transfers, LinkCredit: &credit}
}

func busOpening(credit uint32) []turn {
	sasl := func(body amqp10.Composite) string { return string(amqp10.Frame{SASL: true, Body: body}.Append(nil)) }
	return []turn{
		up(amqp10.ProtocolSASL + sasl(&amqp10.SASLInit{Mechanism: "ANONYMOUS"})), down(amqp10.ProtocolSASL + sasl(new(amqp10.SASLOutcome))),
		up(amqp10.ProtocolAMQP + fromClient(new(amqp10.Open)) + fromClient(new(amqp10.Begin)) +
			fromClient(&amqp10.Attach{Name: "cbs", Handle: cbs, Target: &amqp10.Target{Address: "$cbs"}}) +
			fromClient(&amqp10.Attach{Name: "q", Handle: outbound, Target: &amqp10.Target{Address: "q"}}) +
			fromClient(&amqp10.Attach{Name: "q", Handle: inbound, Receiver: true, Source: &amqp10.Source{Address: "q"}})),
		down(amqp10.ProtocolAMQP + fromBroker(&amqp10.Begin{RemoteChannel: new(uint16(clientChannel)), IncomingWindow: 5000}) +
			fromBroker(&amqp10.Attach{Name: "cbs", Handle: brokerHandles + cbs, Receiver: true}) +
			fromBroker(&amqp10.Attach{Name: "q", Handle: brokerHandles + outbound, Receiver: true}) +
			fromBroker(&amqp10.Attach{Name: "q", Handle: brokerHandles + inbound}) + fromBroker(grant(0, credit))),
	}
}

func busConversation() []turn {
	return append(busOpening(100),
		up(fromClient(transferOf(cbs, 0, false))), down(fromBroker(accept(true, 0, true))),
		up(fromClient(transferOf(outbound, 1, false)), Send), down(fromBroker(accept(true, 1, true)), SendReply),
		up(fromClient(transferOf(outbound, 2, true)), Send), up(fromClient(transferOf(outbound, 2, false))+fromClient(nil)),
		down(fromBroker(accept(true, 2, true)), SendReply),
		down(fromBroker(transferOf(brokerHandles+inbound, 0, false))+fromBroker(transferOf(brokerHandles+inbound, 1, false)), Delivery, Delivery),
		up(fromClient(&amqp10.Disposition{Receiver: true, State: new(amqp10.Modified)})), down(fromBroker(accept(false, 0, true))),
		up(fromClient(accept(true, 1, false)), Ack), down(fromBroker(accept(false, 1, true)), AckReply),
		up(fromClient(&amqp10.Detach{Handle: inbound})+fromClient(new(amqp10.End))), down(fromBroker(new(amqp10.End))),
	)
}

func wantRewritten(t *testing.T, session Session, way Way, sent, want string) {
	t.Helper()
	if got := rewritten(session, way, sent); got != want {
		t.Errorf("%q became\n%q, want\n%q", sent, got, want)
	}
}

func TestBusKeepsCountsInStepAfterARefusal(t *testing.T) {
	t.Parallel()
	session := AMQP10().NewSession()
	unit := converse(t, session, atOnce, append(busOpening(100), up(fromClient(transferOf(outbound, 0, false))+fromClient(nil), Send))...)
	mustTamper(t, session, unit, Throttle)
	flow := func(sent uint32) string {
		return fromClient(&amqp10.Flow{NextOutgoingID: sent, Handle: new(uint32(outbound)), DeliveryCount: &sent})
	}
	wantRewritten(t, session, ToBroker, fromClient(transferOf(outbound, 1, false))+flow(2), fromClient(transferOf(outbound, 0, false))+flow(1))
	wantRewritten(t, session, ToClient, fromBroker(accept(true, 0, false))+fromBroker(grant(1, 100)), fromBroker(accept(true, 1, false))+fromBroker(grant(2, 100)))
	wantRewritten(t, session, ToBroker, fromClient(accept(false, 1, true)), fromClient(accept(false, 0, true)))
	// The broker's own deliveries keep their numbers.
	converse(t, session, atOnce, down(fromBroker(transferOf(brokerHandles+inbound, 5, false)), Delivery), up(fromClient(accept(true, 5, false)), Ack))
}

func TestBusDetachesTheSenderFirst(t *testing.T) {
	t.Parallel()
	session := AMQP10().NewSession()
	delivery := func(id uint32) turn { return down(fromBroker(transferOf(brokerHandles+inbound, id, false)), Delivery) }
	closing := fromClient(&amqp10.Detach{Handle: inbound, Closed: true})
	unit := converse(t, session, atOnce, append(busOpening(100), delivery(0))...)
	if out := mustTamper(t, session, unit, Detach); string(out[ToBroker]) != closing || string(out[ToClient]) != delivery(0).bytes {
		t.Errorf("got %q", out)
	}
	wantDeclined(t, session, converse(t, session, atOnce, delivery(1)), Detach)
	wantRewritten(t, session, ToBroker,
		fromClient(&amqp10.Flow{IncomingWindow: 9, Handle: new(uint32(inbound)), LinkCredit: new(uint32(1))}), fromClient(&amqp10.Flow{IncomingWindow: 9}))
	wantRewritten(t, session, ToClient, fromBroker(&amqp10.Detach{Handle: brokerHandles + inbound, Closed: true}),
		fromBroker(&amqp10.Detach{Handle: brokerHandles + inbound, Closed: true, Error: busErrors[Detach]}))
	wantRewritten(t, session, ToBroker, closing, "")
}

func TestBusDeclinesToRefuseASend(t *testing.T) {
	t.Parallel()
	send := func(id uint32, more bool) turn { return up(fromClient(transferOf(outbound, id, more)), Send) }
	for name, turns := range map[string][]turn{
		"of several frames":   append(busOpening(100), send(0, true)),
		"behind another":      append(busOpening(100), send(0, false), send(1, false)),
		"with frames behind":  append(busOpening(100), send(0, false), up(fromClient(new(amqp10.Flow)))),
		"with little credit":  append(busOpening(1), send(0, false)),
		"that asks no answer": append(busOpening(100), up(fromClient(&amqp10.Transfer{Handle: outbound, DeliveryID: new(uint32), Settled: true}), Send)),
	} {
		t.Run(name, func(t *testing.T) {
			session := AMQP10().NewSession()
			wantDeclined(t, session, converse(t, session, atOnce, turns...), Throttle)
		})
	}
}

func TestBusTracksABoundedNumberOfDeliveries(t *testing.T) {
	t.Parallel()
	session := AMQP10().NewSession()
	converse(t, session, atOnce, busOpening(100)...)
	for id := range uint32(maxTracked + 10) {
		session.Split(ToBroker, encodeFrame(clientChannel, transferOf(outbound, id, false)))
	}
	unsettled := session.(*busConnection).unsettled
	if len(unsettled) != maxTracked {
		t.Errorf("%d deliveries are tracked", len(unsettled))
	}
	all := accept(true, 0, true)
	all.Last = new(^uint32(0))
	if converse(t, session, atOnce, down(fromBroker(all), SendReply)); len(unsettled) > 0 {
		t.Errorf("%d settled deliveries are still tracked", len(unsettled))
	}
}
