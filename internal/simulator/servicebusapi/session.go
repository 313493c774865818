package servicebusapi

import (
	"math"
	"slices"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	// window is the server's own. It handles each transfer before it reads on,
	// so TCP does the limiting.
	window = math.MaxInt32
	// transferOverhead is room for a frame's header and its performative.
	transferOverhead = 80
)

// A session is an AMQP session, which has nothing to do with the sessions of a
// queue. The server mirrors the client's channel and handle numbers.
type session struct {
	*connection
	channel uint16
	handles map[uint32]*link

	nextIncoming, nextOutgoing uint32 // transfer frames
	clientWindow               uint32
	nextDelivery               uint32
	// unsent waits for the client's window.
	unsent []*outgoing
	locks  map[uint32]lock // by delivery ID
}

// outgoing is a delivery on its way to the client.
type outgoing struct {
	link    *link
	payload []byte
	// token is nil on a delivery that is sent settled.
	token   *simulator.Token
	started bool
}

// A lock is a delivery that the client has yet to settle.
type lock struct {
	from  *feed
	token simulator.Token
}

func begin(c *connection, channel uint16, request *amqp10.Begin) *session {
	s := &session{
		connection:   c,
		channel:      channel,
		handles:      map[uint32]*link{},
		nextIncoming: request.NextOutgoingID,
		clientWindow: request.IncomingWindow,
		locks:        map[uint32]lock{},
	}
	s.send(&amqp10.Begin{
		RemoteChannel:  &channel,
		IncomingWindow: window,
		OutgoingWindow: window,
		HandleMax:      new(uint32(maxLinks - 1)),
	})
	return s
}

func (s *session) send(body amqp10.Composite) { s.write(amqp10.Frame{Channel: s.channel, Body: body}) }

func (s *session) handle(frame amqp10.Frame) error {
	switch body := frame.Body.(type) {
	case *amqp10.Attach:
		return s.attach(body)
	case *amqp10.Flow:
		return s.flow(body)
	case *amqp10.Transfer:
		s.nextIncoming++
		return s.withLink(body.Handle, func(l *link) error { return l.transfer(body, frame.Payload) })
	case *amqp10.Disposition:
		s.disposition(body)
		return nil
	case *amqp10.Detach:
		return s.withLink(body.Handle, func(l *link) error {
			l.detach(&amqp10.Detach{Closed: body.Closed})
			delete(s.handles, body.Handle)
			s.links--
			return nil
		})
	case *amqp10.End:
		s.end()
		s.send(new(amqp10.End))
		return nil
	}
	return refuse(illegalState, "unexpected %T", frame.Body)
}

func (s *session) withLink(handle uint32, do func(*link) error) error {
	l := s.handles[handle]
	if l == nil {
		return refuse(illegalState, "handle %d has no link", handle)
	}
	return do(l)
}

func (s *session) end() {
	for _, l := range s.handles {
		l.close()
	}
	s.links -= len(s.handles)
	delete(s.sessions, s.channel)
}

func (s *session) flow(flow *amqp10.Flow) error {
	wasShut := !s.open()
	s.clientWindow = remaining(flow.IncomingWindow, s.nextOutgoing-valueOr(flow.NextIncomingID, 0))
	if flow.Handle != nil {
		if err := s.withLink(*flow.Handle, func(l *link) error { l.flow(flow); return nil }); err != nil {
			return err
		}
	} else if flow.Echo {
		s.send(s.flowState())
	}
	if wasShut {
		s.transmit()
		for _, l := range s.handles {
			l.pump()
		}
	}
	return nil
}

// remaining is what is left of a grant that the client made before it saw the
// last inFlight frames or messages.
func remaining(granted, inFlight uint32) uint32 { return granted - min(granted, inFlight) }

func (s *session) flowState() *amqp10.Flow {
	return &amqp10.Flow{
		NextIncomingID: &s.nextIncoming,
		IncomingWindow: window,
		NextOutgoingID: s.nextOutgoing,
		OutgoingWindow: window,
	}
}

// open reports whether a new delivery would start out at once.
func (s *session) open() bool { return s.clientWindow > 0 && len(s.unsent) == 0 }

// transmit sends as much as the client's window allows.
func (s *session) transmit() {
	for ; len(s.unsent) > 0 && s.clientWindow > 0; s.clientWindow-- {
		next := s.unsent[0]
		size := min(len(next.payload), s.frameSize-transferOverhead)
		transfer := &amqp10.Transfer{Handle: next.link.request.Handle, Settled: next.token == nil, More: size < len(next.payload)}
		if !next.started {
			s.start(next, transfer)
		}
		s.write(amqp10.Frame{Channel: s.channel, Body: transfer, Payload: next.payload[:size]})
		s.nextOutgoing++
		s.buffered -= size
		if next.payload = next.payload[size:]; !transfer.More {
			s.unsent[0] = nil
			s.unsent = s.unsent[1:]
		}
	}
}

// start numbers a delivery, in the first of its frames.
func (s *session) start(delivery *outgoing, first *amqp10.Transfer) {
	id := s.nextDelivery
	s.nextDelivery++
	delivery.started = true
	first.DeliveryID, first.MessageFormat = &id, new(uint32)
	if delivery.token == nil {
		first.DeliveryTag = []byte{byte(id >> 24), byte(id >> 16), byte(id >> 8), byte(id)}
		return
	}
	first.DeliveryTag = deliveryTag(*delivery.token)
	s.locks[id] = lock{delivery.link.feed, *delivery.token}
	s.unsettled++
}

// deliveryTag spells a lock token as .NET lays out a GUID.
func deliveryTag(token simulator.Token) []byte {
	slices.Reverse(token[0:4])
	slices.Reverse(token[4:6])
	slices.Reverse(token[6:8])
	return token[:]
}

func (s *session) disposition(d *amqp10.Disposition) {
	verdict, terminal := verdictOf(d.State)
	if !d.Receiver || !terminal {
		return
	}
	for _, id := range s.lockedBetween(d.First, valueOr(d.Last, d.First)) {
		held := s.locks[id]
		delete(s.locks, id)
		s.unsettled--
		err := verdict(held.from.queue, held.token)
		if !d.Settled {
			s.send(&amqp10.Disposition{First: id, Settled: true, State: outcome(lockError(held.from.queue, err))})
		}
	}
}

// lockedBetween lists the unsettled deliveries in a range, which may be vast.
func (s *session) lockedBetween(first, last uint32) (ids []uint32) {
	if span := last - first; uint64(span) < uint64(len(s.locks)) {
		for i := range span + 1 {
			if _, ok := s.locks[first+i]; ok {
				ids = append(ids, first+i)
			}
		}
		return ids
	}
	for id := range s.locks {
		if id-first <= last-first {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// forget drops a link's deliveries, and returns the tokens of those that had
// yet to start out.
func (s *session) forget(l *link) (unseen []simulator.Token) {
	for id, held := range s.locks {
		if held.from.link == l {
			delete(s.locks, id)
			s.unsettled--
		}
	}
	s.unsent = slices.DeleteFunc(s.unsent, func(delivery *outgoing) bool {
		if delivery.link != l {
			return false
		}
		s.buffered -= len(delivery.payload)
		if delivery.token != nil && !delivery.started {
			unseen = append(unseen, *delivery.token)
		}
		return true
	})
	return unseen
}
