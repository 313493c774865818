package wire

import "github.com/oncecheck/oncecheck/internal/amqp10"

// busErrors gives the error by which Service Bus reports each kind of trouble.
var busErrors = map[Tampering]*amqp10.Error{
	Throttle:    {Condition: "com.microsoft:server-busy", Description: "The request was terminated because the entity is being throttled."},
	ServerError: {Condition: "amqp:internal-error", Description: "The service was unable to process the request."},
	Detach:      {Condition: "amqp:link:detach-forced", Description: "The link was detached by the broker."},
}

// Tamper implements [Session].
func (c *busConnection) Tamper(unit Unit, how Tampering) (out [2][]byte, ok bool) {
	link, _ := unit.Detail.(*busLink)
	if link == nil || !c.readable() || !c.isOpen(link) {
		return out, false
	}
	frame, _, _ := cutBusFrame(unit.Bytes) // Split has read it before.
	switch {
	case unit.Point == Send && busErrors[how] != nil:
		return c.refuseSend(unit, link, frame.body.(*amqp10.Transfer), how)
	case how == ServerError && (unit.Point == SendReply || unit.Point == AckReply):
		// A rejection hides only a success: the SDK's retry may assume one.
		disposition := frame.body.(*amqp10.Disposition)
		if _, ok = disposition.State.(*amqp10.Accepted); ok {
			disposition.State = &amqp10.Rejected{Error: busErrors[how]}
			out[ToClient] = encodeFrame(frame.channel, disposition)
		}
		return out, ok
	case how == Detach && unit.Point == Delivery:
		out = link.force()
		out[ToClient] = unit.Bytes
		return out, true
	case how == Detach && (unit.Point == AckReply || link.session.endsWith(unit)):
		return link.force(), true
	}
	return out, false
}

// refuseSend keeps a transfer from the broker and answers it.
func (c *busConnection) refuseSend(unit Unit, link *busLink, transfer *amqp10.Transfer, how Tampering) (out [2][]byte, ok bool) {
	session := link.session
	delivery := numberKey{session, ToBroker, *transfer.DeliveryID + session.withheld}
	if transfer.Settled || !session.endsWith(unit) || !c.sendsOnly(delivery) ||
		!session.window.canSpare() || !link.credit.canSpare() {
		return out, false
	}
	delete(c.unsettled, delivery)
	session.withheld++
	session.window.wasted++
	link.withheld++
	link.credit.wasted++
	if how == Detach {
		return link.force(), true
	}
	out[ToClient] = encodeFrame(session.channels[ToClient], &amqp10.Disposition{
		Receiver: true, First: delivery.number, Settled: true, State: &amqp10.Rejected{Error: busErrors[how]},
	})
	return out, true
}

// force starts to detach the link, by telling its sender. The receiver hears of
// it from the sender's answer, after every transfer that was on its way.
func (l *busLink) force() (out [2][]byte) {
	l.forced = true
	way := l.way.Opposite()
	out[way] = encodeFrame(l.session.channels[way], l.forcedDetach(way))
	return out
}

// forcedDetach returns the detach to send this way. The broker is given no
// error, as if the client had closed the link.
func (l *busLink) forcedDetach(way Way) *amqp10.Detach {
	detach := &amqp10.Detach{Handle: l.handles[way], Closed: true}
	if way == ToClient {
		detach.Error = busErrors[Detach]
	}
	return detach
}
