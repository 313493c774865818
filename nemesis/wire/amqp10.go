package wire

import (
	"time"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// AMQP10 returns AMQP 1.0 as Azure Service Bus speaks it. Only links that carry
// messages have points; those to $cbs and $management have none.
//
// No error can take the place of an [Ack]. Once a settlement has been rejected,
// Microsoft's Go SDK reports its own retry as a success without sending it, and
// the broker would be blamed for the redelivery.
func AMQP10() Protocol {
	canFail := []Point{Send, SendReply, AckReply}
	return Protocol{
		Name:       "AMQP 1.0",
		NewSession: func() Session { return &busConnection{busState: newBusState()} },
		Points:     Points(),
		Tamperings: map[Tampering][]Point{
			Throttle:    {Send},
			ServerError: canFail,
			Detach:      Points(),
		},
		Step: func(unit Unit) Step { return brokerStep(unit, canFail, busBodies) },
	}
}

type busConnection struct {
	streams
	busState
	greeted [2]bool
	// idleTimeout is the client's.
	idleTimeout time.Duration
}

// Heartbeat implements [Heartbeater].
func (c *busConnection) Heartbeat() time.Duration { return c.idleTimeout }

// Split implements [Session].
func (c *busConnection) Split(way Way, data []byte) []Unit { return c.split(way, data, c.read) }

func (c *busConnection) read(way Way, s *stream) (bool, error) {
	if !c.greeted[way] {
		var err error
		c.greeted[way], err = startsWith(s.unread(), "AMQP")
		return c.greeted[way], err
	}
	frame, whole, err := cutBusFrame(s.unread())
	if !whole {
		return false, err
	}
	if open, ok := frame.body.(*amqp10.Open); ok && way == ToBroker {
		c.idleTimeout = time.Duration(open.IdleTimeout) * time.Millisecond
	}
	if begin, ok := frame.body.(*amqp10.Begin); ok {
		c.begin(way, frame.channel, begin)
	}
	session := c.sessions[channelKey{way, frame.channel}]
	if session == nil || frame.body == nil {
		s.pass(len(frame.raw))
		return true, nil
	}
	verdict, err := c.follow(way, session, frame)
	if err != nil {
		return false, err
	}
	switch size := len(frame.raw); {
	case verdict.swallow:
		s.replace(size, Unit{})
	case verdict.rewrite:
		s.replace(size, Unit{Bytes: encodeFrame(frame.channel, frame.body), Point: verdict.point, Detail: verdict.link})
	default:
		s.emit(size, verdict.point, verdict.link)
	}
	if session.newest[way] = nil; verdict.point != "" {
		session.newest[way] = s.newest
	}
	return true, nil
}

// busVerdict says what becomes of a frame.
type busVerdict struct {
	point Point
	// link is the unit's Detail. It is nil if the frame concerns several.
	link *busLink
	// rewrite says that the frame's body has been changed.
	rewrite, swallow bool
}

func (c *busConnection) follow(way Way, session *busSession, frame busFrame) (busVerdict, error) {
	switch body := frame.body.(type) {
	case *amqp10.Transfer:
		if body.DeliveryID != nil && way == ToBroker && session.withheld > 0 {
			if err := frame.setDeliveryID(*body.DeliveryID - session.withheld); err != nil {
				return busVerdict{}, err
			}
		}
		return c.transfer(way, session, body), nil
	case *amqp10.Disposition:
		return c.disposition(way, session, body), nil
	case *amqp10.Flow:
		return c.flow(way, session, body), nil
	case *amqp10.Attach:
		c.attach(way, session, body)
	case *amqp10.Detach:
		return c.detach(way, session, body), nil
	case *amqp10.End:
		c.end(session)
	}
	return busVerdict{}, nil
}

// transfer puts the point on a delivery's first frame. The others are not held
// back to join it, since a peer may wait for them before it opens its window.
func (c *busConnection) transfer(way Way, session *busSession, transfer *amqp10.Transfer) busVerdict {
	link := c.links[numberKey{session, way, transfer.Handle}]
	if link == nil || link.way != way {
		return busVerdict{}
	}
	continued := link.midDelivery
	link.midDelivery = transfer.More && !transfer.Aborted
	if continued || transfer.DeliveryID == nil {
		return busVerdict{}
	}
	if !transfer.Settled && len(c.unsettled) < maxTracked {
		c.unsettled[numberKey{session, way, *transfer.DeliveryID}] = busDelivery{link: link}
	}
	switch {
	case !link.carriesMessages:
		return busVerdict{}
	case way == ToBroker:
		return busVerdict{point: Send, link: link}
	default:
		return busVerdict{point: Delivery, link: link}
	}
}

func (c *busConnection) disposition(way Way, session *busSession, disposition *amqp10.Disposition) (verdict busVerdict) {
	travelled := way
	if disposition.Receiver {
		travelled = way.Opposite()
	}
	renumber := func(by uint32) {
		if travelled == ToBroker && by != 0 {
			shift(&disposition.First, by)
			shift(disposition.Last, by)
			verdict.rewrite = true
		}
	}
	// Deliveries are tracked under the client's numbers.
	if way == ToClient {
		renumber(session.withheld)
	}
	_, accepts := disposition.State.(*amqp10.Accepted)
	span := spanOf(disposition)
	var onLink uint64
	c.eachUnsettled(numberKey{session, travelled, disposition.First}, span, func(key numberKey, delivery busDelivery) {
		var point Point
		switch {
		case !delivery.link.carriesMessages:
		case way == ToClient && disposition.Receiver:
			point = SendReply
		case way == ToBroker && disposition.Receiver && accepts:
			point = Ack
			c.unsettled[key] = busDelivery{link: delivery.link, acked: true}
		case way == ToClient && delivery.acked && disposition.Settled:
			point = AckReply
		}
		if point != "" && (verdict.link == nil || verdict.link == delivery.link) {
			verdict.point, verdict.link = point, delivery.link
			onLink++
		}
		if disposition.Settled {
			delete(c.unsettled, key)
		}
	})
	if onLink != span {
		verdict.link = nil
	}
	if way == ToBroker {
		renumber(-session.withheld)
	}
	return verdict
}

// spanOf counts the deliveries that a disposition covers.
func spanOf(disposition *amqp10.Disposition) uint64 {
	if disposition.Last == nil {
		return 1
	}
	return uint64(*disposition.Last-disposition.First) + 1
}

// flow keeps each peer's counts as they would be had no transfer been withheld.
func (c *busConnection) flow(way Way, session *busSession, flow *amqp10.Flow) busVerdict {
	verdict := busVerdict{rewrite: session.withheld > 0}
	if way == ToBroker {
		shift(&flow.NextOutgoingID, -session.withheld)
	} else {
		shift(flow.NextIncomingID, session.withheld)
		session.window = allowance{granted: flow.IncomingWindow}
	}
	if flow.Handle == nil {
		return verdict
	}
	switch link := c.links[numberKey{session, way, *flow.Handle}]; {
	case link == nil:
	case link.forced && way != link.way:
		// The link's sender has been told that it is gone.
		flow.Handle, flow.DeliveryCount, flow.LinkCredit, flow.Available, flow.Drain = nil, nil, nil, nil, false
		verdict.rewrite = true
	case way == ToBroker:
		shift(flow.DeliveryCount, -link.withheld)
	case flow.LinkCredit != nil:
		shift(flow.DeliveryCount, link.withheld)
		link.credit = allowance{granted: *flow.LinkCredit}
	}
	return verdict
}

// detach finishes what [busLink.force] began: the sender's answer goes on
// as the detach that the receiver sees, whose own answer nobody waits for.
func (c *busConnection) detach(way Way, session *busSession, detach *amqp10.Detach) busVerdict {
	link := c.unlink(numberKey{session, way, detach.Handle})
	switch {
	case link == nil || !link.forced:
		return busVerdict{}
	case way != link.way:
		return busVerdict{swallow: true}
	default:
		*detach = *link.forcedDetach(way)
		return busVerdict{rewrite: true}
	}
}
