package wire

import (
	"maps"
	"strings"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// maxTracked bounds the links, and the unsettled deliveries, that are followed
// on one connection. Those beyond it have no points.
const maxTracked = 1 << 16

// busState is what is open on an AMQP 1.0 connection. Each peer numbers its own
// channels, handles and deliveries, so every key holds the way that it is used on.
type busState struct {
	sessions map[channelKey]*busSession
	links    map[numberKey]*busLink
	// attaching holds the links whose attach the broker has yet to answer.
	attaching map[nameKey]*busLink
	unsettled map[numberKey]busDelivery
}

type (
	channelKey struct {
		way     Way
		channel uint16
	}
	// numberKey is a handle or a delivery id.
	numberKey struct {
		session *busSession
		way     Way
		number  uint32
	}
	nameKey struct {
		session *busSession
		way     Way
		name    string
	}
)

type busSession struct {
	channels [2]uint16
	// withheld counts the client's transfers that the broker never saw. Each was
	// a whole delivery, so transfer ids and delivery ids differ by as much.
	withheld uint32
	window   allowance
	// newest is the first byte of the session's last frame each way, if that has a point.
	newest [2]*byte
}

// endsWith is [stream.endsWith] for one session; the frames of others do not matter.
func (s *busSession) endsWith(unit Unit) bool { return s.newest[unit.Point.way()] == &unit.Bytes[0] }

type busLink struct {
	session *busSession
	// way is the one that its transfers travel.
	way             Way
	handles         [2]uint32
	attached        [2]bool
	carriesMessages bool
	midDelivery     bool
	withheld        uint32
	credit          allowance
	// forced says that the link's sender has been sent a forged detach.
	forced bool
}

type busDelivery struct {
	link  *busLink
	acked bool
}

// allowance is the broker's latest grant of credit or window, and how much of it
// the client has spent on transfers that the broker never saw.
type allowance struct{ granted, wasted uint32 }

// canSpare reports whether another unit may be wasted. Brokers renew a grant
// well before it runs out, which makes good the waste, but one that is left to
// believe that much of it remains would let the client starve.
func (a allowance) canSpare() bool { return a.wasted < a.granted/8 }

func newBusState() busState {
	return busState{
		sessions:  map[channelKey]*busSession{},
		links:     map[numberKey]*busLink{},
		attaching: map[nameKey]*busLink{},
		unsettled: map[numberKey]busDelivery{},
	}
}

func (b *busState) begin(way Way, channel uint16, begin *amqp10.Begin) {
	session := new(busSession)
	if way == ToClient {
		if begin.RemoteChannel == nil {
			return
		}
		if session = b.sessions[channelKey{ToBroker, *begin.RemoteChannel}]; session == nil {
			return
		}
		session.window = allowance{granted: begin.IncomingWindow}
	}
	session.channels[way] = channel
	b.sessions[channelKey{way, channel}] = session
}

// end forgets a session at the first end: its sender ignores all that follows.
func (b *busState) end(session *busSession) {
	maps.DeleteFunc(b.sessions, func(_ channelKey, other *busSession) bool { return other == session })
	maps.DeleteFunc(b.links, func(key numberKey, _ *busLink) bool { return key.session == session })
	maps.DeleteFunc(b.attaching, func(key nameKey, _ *busLink) bool { return key.session == session })
	maps.DeleteFunc(b.unsettled, func(key numberKey, _ busDelivery) bool { return key.session == session })
}

func (b *busState) attach(way Way, session *busSession, attach *amqp10.Attach) {
	name := nameKey{session, way, attach.Name}
	if attach.Receiver {
		name.way = way.Opposite()
	}
	link := b.attaching[name]
	switch {
	case way == ToBroker && len(b.links)+len(b.attaching) < maxTracked:
		link = &busLink{session: session, way: name.way, carriesMessages: carriesMessages(attach)}
		b.attaching[name] = link
	case way == ToClient && link != nil:
		delete(b.attaching, name)
	default:
		return
	}
	link.handles[way], link.attached[way] = attach.Handle, true
	b.links[numberKey{session, way, attach.Handle}] = link
}

// carriesMessages reports whether a client attaches to a queue, topic or
// subscription, and not to one of the broker's services.
func carriesMessages(attach *amqp10.Attach) bool {
	var address string
	if target, ok := attach.Target.(*amqp10.Target); ok && !attach.Receiver {
		address = target.Address
	} else if attach.Receiver && attach.Source != nil {
		address = attach.Source.Address
	}
	return address != "" && !strings.HasSuffix(address, "$cbs") && !strings.HasSuffix(address, "$management")
}

// unlink frees one peer's handle and returns its link, if it had one.
func (b *busState) unlink(handle numberKey) *busLink {
	link := b.links[handle]
	if link == nil {
		return nil
	}
	delete(b.links, handle)
	if link.attached[handle.way] = false; !link.attached[handle.way.Opposite()] {
		maps.DeleteFunc(b.unsettled, func(_ numberKey, delivery busDelivery) bool { return delivery.link == link })
	}
	return link
}

// eachUnsettled visits the tracked deliveries among the span that starts at first.
func (b *busState) eachUnsettled(first numberKey, span uint64, visit func(numberKey, busDelivery)) {
	if span > uint64(len(b.unsettled)) {
		for key, delivery := range b.unsettled {
			if key.session == first.session && key.way == first.way && uint64(key.number-first.number) < span {
				visit(key, delivery)
			}
		}
		return
	}
	for key := first; span > 0; span, key.number = span-1, key.number+1 {
		if delivery, ok := b.unsettled[key]; ok {
			visit(key, delivery)
		}
	}
}

// isOpen reports whether both peers hold the link and neither is leaving it.
func (b *busState) isOpen(link *busLink) bool {
	return !link.forced && link.attached[ToClient] && b.links[numberKey{link.session, ToBroker, link.handles[ToBroker]}] == link
}

// sendsOnly reports whether the client has no other delivery than this one
// under way on its session, so that one offset translates every id in use.
func (b *busState) sendsOnly(delivery numberKey) bool {
	for key := range b.unsettled {
		if key.session == delivery.session && key.way == ToBroker && key != delivery {
			return false
		}
	}
	for key, link := range b.links {
		if key.session == delivery.session && link.way == ToBroker && link.midDelivery {
			return false
		}
	}
	return true
}
