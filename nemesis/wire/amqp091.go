package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"
)

// AMQP091 returns AMQP 0-9-1 as RabbitMQ speaks it. The broker does not answer
// an acknowledgement, so there is no [AckReply].
func AMQP091() Protocol {
	points := []Point{Send, SendReply, Delivery, Ack}
	return Protocol{
		Name:       "AMQP 0-9-1",
		NewSession: func() Session { return &rabbitSession{channels: map[uint16]*rabbitChannel{}} },
		Points:     points,
		Tamperings: map[Tampering][]Point{
			Throttle:    {Send},
			ServerError: points,
			Detach:      {Delivery},
		},
		Step: func(unit Unit) Step { return brokerStep(unit, points, rabbitBodies) },
	}
}

const rabbitGreeting = "AMQP\x00\x00\x09\x01"

type rabbitSession struct {
	streams
	greeted bool
	// hearsCancel says that the client asked to be told of cancelled consumers.
	hearsCancel bool
	channels    map[uint16]*rabbitChannel
	arriving    [2]rabbitMessage
	// closed says that each peer was told that the other closed the connection.
	closed bool
	// heartbeat is what the client has agreed to, and proposal the most that it is
	// offered, if set. Both are in seconds.
	heartbeat, proposal uint16
}

// Heartbeat implements [Heartbeater].
func (r *rabbitSession) Heartbeat() time.Duration { return time.Duration(r.heartbeat) * time.Second }

// Hasten implements [Hastener].
func (r *rabbitSession) Hasten(heartbeat time.Duration) {
	r.proposal = uint16(min(heartbeat/time.Second, math.MaxUint16))
}

// rabbitChannel is an open channel.
type rabbitChannel struct {
	// nextTag numbers the next publish. It is 0 until confirms are switched on.
	nextTag uint64
	// refused holds, in order, the tags whose confirms have to become nacks.
	refused []uint64
	// cancelled holds the consumers that were cancelled in the client's name.
	cancelled []string
	// midPublish says that the broker has a part of a publish. It may stay set
	// after the rest has gone, until the client's next method.
	midPublish bool
	rabbitDebts
}

// rabbitMessage is a method whose content frames have not all come.
type rabbitMessage struct {
	point   Point
	channel uint16
	// tag is that of a publish's confirm, or 0.
	tag uint64
	// size counts the bytes of its frames so far, and missing those of its body
	// that are still to come.
	size    int
	missing uint64
}

// Split implements [Session].
func (r *rabbitSession) Split(way Way, data []byte) []Unit { return r.split(way, data, r.read) }

func (r *rabbitSession) read(way Way, s *stream) (bool, error) {
	data := s.unread()
	if r.closed {
		s.replace(len(data), Unit{})
		return true, nil
	}
	if way == ToBroker && !r.greeted {
		var err error
		if r.greeted, err = startsWith(data, rabbitGreeting); r.greeted {
			s.pass(len(rabbitGreeting))
		}
		return r.greeted, err
	}
	message := &r.arriving[way]
	frame, err := cutRabbitFrame(data[message.size:])
	switch {
	case frame == nil:
		return false, err
	case message.size > 0:
		r.readContent(s, message, frame)
	case frame.kind() != methodFrame:
		s.pass(len(frame))
	case way == ToBroker:
		r.readClientMethod(s, frame)
	default:
		r.readBrokerMethod(s, frame)
	}
	return true, nil
}

func (r *rabbitSession) readContent(s *stream, message *rabbitMessage, frame rabbitFrame) {
	payload := frame.payload()
	switch ours := frame.channel() == message.channel; {
	case ours && frame.kind() == headerFrame && len(payload) >= 12:
		message.missing = binary.BigEndian.Uint64(payload[4:])
	case ours && frame.kind() == bodyFrame && uint64(len(payload)) <= message.missing && message.size < maxHeld/2:
		message.missing -= uint64(len(payload))
	default:
		// A frame from elsewhere must not wait for this message, nor may a huge
		// message be held. What has come goes now, and the rest as it arrives.
		if channel := r.channels[message.channel]; channel != nil && message.point == Send {
			channel.midPublish = true
		}
		s.emit(message.size, message.point, nil)
		*message = rabbitMessage{}
		return
	}
	if message.size += len(frame); message.missing == 0 {
		s.emit(message.size, message.point, message.tag)
		*message = rabbitMessage{}
	}
}

func (r *rabbitSession) readClientMethod(s *stream, frame rabbitFrame) {
	channel := r.channels[frame.channel()]
	if channel != nil {
		channel.midPublish = false
		channel.followClient(frame)
	}
	switch frame.method() {
	case basicPublish:
		r.arriving[ToBroker] = rabbitMessage{point: Send, channel: frame.channel(), size: len(frame)}
		if channel != nil && channel.nextTag > 0 {
			r.arriving[ToBroker].tag = channel.nextTag
			channel.nextTag++
		}
		return
	case basicAck:
		s.emit(len(frame), Ack, nil)
		return
	case connectionStartOK:
		r.hearsCancel = bytes.Contains(frame, []byte("consumer_cancel_notifyt\x01"))
	case connectionTuneOK:
		r.heartbeat = binary.BigEndian.Uint16(frame.heartbeat())
	case channelOpen:
		r.channels[frame.channel()] = new(rabbitChannel)
	case confirmSelect:
		if channel != nil {
			channel.nextTag = max(channel.nextTag, 1)
		}
	}
	s.pass(len(frame))
}

func (r *rabbitSession) readBrokerMethod(s *stream, frame rabbitFrame) {
	channel := r.channels[frame.channel()]
	if channel != nil {
		channel.followBroker(frame)
	}
	switch method := frame.method(); method {
	case basicDeliver, basicGetOK:
		r.arriving[ToClient] = rabbitMessage{point: Delivery, channel: frame.channel(), size: len(frame)}
		return
	case basicAck, basicNack:
		if rewritten := channel.nackRefused(frame); rewritten != nil {
			s.replace(len(frame), Unit{Bytes: rewritten})
			return
		}
		if method == basicAck {
			s.emit(len(frame), SendReply, nil)
			return
		}
	case basicCancelOK:
		if rewritten := channel.announceCancel(frame); rewritten != nil {
			s.replace(len(frame), Unit{Bytes: rewritten})
			return
		}
	case connectionTune:
		if field := frame.heartbeat(); r.proposal > 0 {
			binary.BigEndian.PutUint16(field, min(binary.BigEndian.Uint16(field), r.proposal))
		}
	case channelClose, channelCloseOK:
		delete(r.channels, frame.channel())
	}
	s.pass(len(frame))
}
