package checkers

import (
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// Never is later than any event.
const Never = time.Duration(1<<63 - 1)

// Slack is how much sooner than stated a broker's timer may fire: it counts
// whole milliseconds, on a wall clock that may be slewing.
func Slack(timer time.Duration) time.Duration { return 5*time.Millisecond + timer/1000 }

// Hold is what is certain of one delivery of a message that the broker stored once.
type Hold struct {
	// The broker stored the message within Sent, and handed it out within Made.
	Sent, Made Span
	// Until is the earliest time at which it can have been settled or taken back.
	Until time.Duration
	// First says that the broker had surely not handed the message out before.
	First bool
	// Client tells consumers apart, and ID deliveries.
	Client, ID int
}

// mostHolds bounds the work for each delivery. A group with more messages in
// flight than this is judged by the earliest of them.
const mostHolds = 128

// GroupLock follows the deliveries of one group.
type GroupLock struct{ holds []Hold }

// Admit takes in deliveries in the order they were seen. It returns an earlier
// message's hold that surely lasted through all the time in which this delivery
// can have been made, if there is one. The reverse proves nothing: an earlier
// message may come back while later ones are held.
//
// A long poll can have been answered before the earlier message was handed out.
// If that was its first time, this went past it instead, which a queue that
// promises order may not do either. So such a poll is no excuse there.
//
// Where leases end with the connection, the lock is a consumer's, who may take
// more under it. Any other broker cannot tell consumers apart, and must keep the
// group from every later receive.
func (g *GroupLock) Admit(h Hold, c *history.Contract) (held Hold, broken bool) {
	kept := g.holds[:0]
	for i := range g.holds {
		other := &g.holds[i]
		if other.Until <= h.Made.End {
			continue
		}
		after, rival := other.Made.End < h.Made.Start, other.Client != h.Client
		if !broken && other.Sent.End < h.Sent.Start && (after && (rival || !c.LeaseEndsOnDisconnect) || other.First && rival && c.Ordered) {
			held, broken = *other, true
		}
		kept = append(kept, *other)
	}
	if g.holds = kept; len(kept) < mostHolds && h.Until > h.Made.End {
		g.holds = append(g.holds, h)
	}
	return held, broken
}
