// Package history defines the record of a run: a header, then one event per
// line of JSON. docs/history-format.md describes it for other tools.
package history

import "time"

// Op names what an event is about.
type Op string

// Operations. Those marked "spans" are recorded twice, with [Start] and then
// with their outcome; the others are instants and have no phase.
const (
	// Send spans one attempt to send Msg. It carries Attempt, and at its start
	// Group and Seq.
	Send Op = "send"
	// Receive spans one call that asks for messages. The deliveries that it
	// yields come just before its end.
	Receive Op = "receive"
	// Deliver is one message reaching a consumer.
	Deliver Op = "deliver"
	// Process is the consumer finishing its work on a delivery.
	Process Op = "process"
	// Ack spans the request to remove a delivered message.
	Ack Op = "ack"
	// Release spans the request to return a delivery to the queue.
	Release Op = "release"
	// Reject spans the request to move a delivery to the dead-letter queue.
	Reject Op = "reject"
	// Extend spans the request to make a delivery's lease last one more
	// [Contract.Lease], counted from the request.
	Extend Op = "extend"
	// Connect spans the opening of a client's connection. A client has at most
	// one connection at a time.
	Connect Op = "connect"
	// Disconnect is the client giving up its connection. It is recorded before
	// the connection is closed, with Error if a failure was the reason. The
	// broker may have seen the connection end earlier, or may see it later.
	Disconnect Op = "disconnect"
	// Inject spans a fault, from before it takes hold until after it is healed.
	// Both events carry Fault. Any outcome but [OK] means it was not healed.
	Inject Op = "fault"
	// Drain spans the final read of one destination. Its outcome is [OK] only with
	// the whole proof that nothing more will be delivered; see Event.Remaining.
	//
	// A message is a sentinel if its first send starts while its client has a
	// drain under way. A sentinel is owed to no destination, and may be delivered
	// by any, as it is behind a fanout exchange. So its id must be unique among
	// all drains, each drain must record and acknowledge the sentinels of the
	// others like its own, and Remaining must count none of them. Running the
	// drains one after another achieves the last.
	Drain Op = "drain"
	// Effect is Count committed effects of Msg, or one if Count is 0, as the
	// observer called Label saw them. Without Msg it is a total for all messages.
	Effect Op = "effect"
	// Observe spans the final reading of the effects, whose [Effect] events lie
	// before its end. Its outcome is [OK] only if it saw every one.
	Observe Op = "observe"
	// Step is something that a consumer under test did or suffered, which Label
	// tells in words. It is only for reading: no verdict depends on it.
	Step Op = "step"
	// Advise is the sighting of an advisory in a sweep, whose kind is the Label.
	Advise Op = "advise"
	// Case spans one case of a sweep. It is [OK] if the case ran to its end.
	Case Op = "case"
	// End is the last event. Its phase is [OK] if the run went as planned. A
	// history without it was cut off.
	End Op = "end"
)

// Phase tells the start of an operation from its three possible outcomes.
type Phase string

// Phases.
const (
	Start Phase = "start"
	// OK means that the operation took effect, as far as the caller was told.
	OK Phase = "ok"
	// Fail means that it surely did not happen.
	Fail Phase = "fail"
	// Unknown means that it may have happened, or may at any later time. So
	// does a start that has no end.
	Unknown Phase = "unknown"
)

// Event is one line of a history. Events are stored in order of Time, and
// equal times are concurrent.
type Event struct {
	// Time is measured from the start of the run on one monotonic clock.
	Time   time.Duration `json:"t"`
	Op     Op            `json:"op"`
	Phase  Phase         `json:"is,omitempty"`
	Client string        `json:"client,omitempty"`
	// Case numbers the case of a sweep that the event belongs to, from 1.
	Case int `json:"case,omitempty"`
	// Destination names one of [Header.Destinations], on [Deliver] and on both
	// events of a [Drain]. It may be left out if there is only one. The events
	// that act on a delivery do not repeat it.
	Destination string `json:"destination,omitempty"`
	// To, on the start of a message's first [Send], names the destinations that it
	// is routed to. None means all.
	To []string `json:"to,omitempty"`

	// Msg identifies a message within the run, from 1. On a delivery, 0 means
	// that the body bore no readable tag of this run.
	Msg int64 `json:"msg,omitempty"`
	// Attempt numbers the sends of one message from 1. The body carries it, so
	// a delivery tells which attempt it came from; 0 there means not known.
	Attempt int `json:"attempt,omitempty"`
	// Group and Seq place a message in an ordered stream.
	Group string `json:"group,omitempty"`
	Seq   int64  `json:"seq,omitempty"`
	// Due, on the start of a first attempt, is when a paced producer meant to
	// send. Latency counts from it, so that a stall is not hidden.
	Due time.Duration `json:"due,omitempty"`
	// Label is a message's name in a history that came from elsewhere, or the
	// beginning of a body that is unexpected or corrupt.
	Label string `json:"label,omitempty"`

	// Delivery identifies one delivery within the run, from 1, on [Deliver] and
	// on the events that act on it. Where those omit it, they mean the
	// client's latest delivery of Msg.
	Delivery int64 `json:"delivery,omitempty"`
	// Since is the earliest time at which the broker can have handed out this
	// delivery: as a rule, the start of the receive. Its lease counts from
	// here. Where it is omitted, the start of the client's latest receive
	// stands in, or else the start of the run. A sweep has no stand-in: without
	// Since, it cannot prove that the broker broke a group's lock.
	Since time.Duration `json:"since,omitempty"`
	// Copy tells apart copies that the broker stored from one attempt, such as
	// by its sequence number. 0 means not known.
	Copy int64 `json:"copy,omitempty"`
	// Count is the broker's own count of deliveries, this one included. 0 means
	// not known.
	Count int `json:"count,omitempty"`
	// Corrupt marks a delivery that bears this run's mark but fails its
	// checksum. Its Msg, if any, is only what the damaged body claims.
	Corrupt bool `json:"corrupt,omitempty"`
	// Dead marks a delivery from the dead-letter queue; Reason is the broker's.
	Dead   bool   `json:"dead,omitempty"`
	Reason string `json:"reason,omitempty"`

	// Key, on an effect, names the thing that it made, such as a row. Two effects
	// that form a pair have the same key.
	Key string `json:"key,omitempty"`

	// Remaining, on the OK end of a drain, is how many messages the broker
	// still reported but would not deliver, although it was reachable and
	// every lease had been waited out.
	Remaining int `json:"remaining,omitempty"`

	Fault *Fault `json:"fault,omitempty"`
	// Error says why an operation did not end OK.
	Error string `json:"error,omitempty"`
}

// Fault describes one act of the nemesis.
type Fault struct {
	// ID pairs the start of a fault with its end, from 1.
	ID int `json:"id"`
	// Kind is its name, for people and for [Header.PlannedFaults]. Checkers go by
	// its traits, which must have a target.
	Kind string `json:"kind"`
	Traits
	// Clients names the clients whose connections it can touch. None means
	// all of them, as when the server itself is the target.
	Clients []string `json:"clients,omitempty"`
	// Direction is "to-broker", "to-client" or "both", for a network fault.
	Direction string `json:"direction,omitempty"`
	// Aim names the point on the wire that it waited for, if it was aimed.
	Aim string `json:"aim,omitempty"`
	// Detail gives its settings in words, such as "200ms ± 50ms".
	Detail string `json:"detail,omitempty"`

	// Hits, at the end, counts what it really touched: chunks of traffic,
	// connections or processes. Hit divides that count by client or node.
	Hits int            `json:"hits,omitempty"`
	Hit  map[string]int `json:"hit,omitempty"`
	// NewLeader, at the end of a fault on a cluster's leader, names the node
	// that had taken over by then, if one had.
	NewLeader string `json:"new_leader,omitempty"`
}

// AtDelivery is the [Fault.Aim] of one that waited for a delivery.
const AtDelivery = "delivery"

// PlannedName returns the fault's name in [Header.PlannedFaults]: "cut", or "cut
// on ack" if it was aimed.
func (f Fault) PlannedName() string {
	if f.Aim == "" {
		return f.Kind
	}
	return f.Kind + " on " + f.Aim
}
