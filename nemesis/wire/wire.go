// Package wire reads just enough of each broker protocol to tell, from the
// bytes of a connection alone, when a message is sent, delivered or
// acknowledged. That lets a fault be aimed at any client, in any language.
package wire

import "time"

// Point is an instant in a message's life that can be seen on the wire.
type Point string

// Points.
const (
	Send      Point = "send"
	SendReply Point = "send-reply"
	Delivery  Point = "delivery"
	Ack       Point = "ack"
	AckReply  Point = "ack-reply"
)

// Points of a consumer's own work, which no broker's protocol has.
const (
	Request Point = "request"
	Reply   Point = "reply"
)

// Points lists every point of a broker's protocol.
func Points() []Point { return []Point{Send, SendReply, Delivery, Ack, AckReply} }

// Tampering is a way to answer in the broker's place.
type Tampering string

// Tamperings.
const (
	// Throttle refuses a request as a broker under too much load does.
	Throttle Tampering = "throttle"
	// ServerError reports an internal error: a 5xx, or the protocol's like.
	ServerError Tampering = "server-error"
	// PartialBatch lets part of a batch through and fails the other entries.
	PartialBatch Tampering = "partial-batch"
	// Detach ends the link or subscription and leaves the connection open.
	Detach Tampering = "detach"
)

// Way is the direction in which bytes travel.
type Way int

// Ways.
const (
	ToBroker Way = iota
	ToClient
)

// Opposite returns the other way.
func (w Way) Opposite() Way { return 1 - w }

// Unit is a whole request, reply or run of frames.
type Unit struct {
	Bytes []byte
	// Point is empty for traffic that is of no interest.
	Point Point
	// Statement is the SQL that a request holds, or that a reply answers.
	Statement string
	// Detail is the session's own note on the unit, for Tamper.
	Detail any
}

// Protocol describes one wire protocol.
type Protocol struct {
	Name       string
	NewSession func() Session
	// Points lists those that the protocol has, and Tamperings the points at
	// which each way of tampering works.
	Points     []Point
	Tamperings map[Tampering][]Point
	// Step describes a unit that has a point. It may be called beside the session.
	Step func(Unit) Step
}

// Session follows both ways of one connection. Its calls never overlap, but
// the other way may be split further between a unit's Split and its Tamper.
type Session interface {
	// Split takes ownership of the next bytes of one way and returns the units
	// that they complete. Joined together, the units are the stream unchanged,
	// but for what an earlier Tamper has to rewrite to keep both peers in
	// step. What it cannot read it passes on at once, as units with no point.
	Split(way Way, data []byte) []Unit
	// Flush returns the incomplete unit that is left when a way ends.
	Flush(way Way) []byte
	// Tamper returns the bytes to send each way in place of the unit, indexed
	// by Way. It reports false, and changes nothing, if this unit does not
	// lend itself to it, as a batch of one does not to PartialBatch.
	Tamper(unit Unit, how Tampering) (out [2][]byte, ok bool)
}

// Holder is a [Session] that knows how its client keeps messages from others,
// where the broker's own figures do not tell.
type Holder interface {
	// Holding returns how many deliveries the client has yet to settle, and the
	// lease that its latest request asked for in place of the queue's.
	Holding() (unsettled int, lease time.Duration)
}

// Heartbeater is a [Session] of a protocol in which a client can notice silence.
type Heartbeater interface {
	// Heartbeat returns the interval at which the client has said it expects to hear
	// from the server, or 0.
	Heartbeat() time.Duration
}

// Hastener is a [Session] in which the server proposes the heartbeat.
type Hastener interface {
	// Hasten lowers that proposal. Call it before any traffic.
	Hasten(heartbeat time.Duration)
}
