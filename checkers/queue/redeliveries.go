package queue

import (
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// Clients do not see deliveries in the order in which the broker made them,
// since a reply can be held up. What is certain of a delivery is that it was
// made by the time it was seen, and that its lease held until it can first have
// ended. So A can have come before B if A's lease can have ended by the time B
// was seen, and never if A's ack was confirmed. Two deliveries clash if neither
// can have come first. Where no two clash there is an order in which all are
// innocent (sort them by the sum of the two times), so pairs are all that needs
// checking.

// hold is what is certain of one delivery's lease.
type hold struct {
	seen, end time.Duration
	row       ref
	// longest indexes the hold with the latest end, up to and with this one.
	longest   int32
	confirmed bool
}

func (h *hold) canPrecede(other *hold) bool { return !h.confirmed && h.end <= other.seen }

// judgeRedeliveries gives a cause to each of some deliveries but the first.
// They are in the order seen, and came from the given attempts, each of which
// may have stored two copies if twice is set. As a rule that makes one copy.
func (j *judge) judgeRedeliveries(rows []ref, from attempts, twice bool) {
	j.holds = slices.Grow(j.holds[:0], len(rows))
	for i, row := range rows {
		d := j.deliveries.at(row)
		h := hold{row: row, seen: d.seen, end: j.leaseEnd(row, j.releases.first(d.since)), longest: int32(i)}
		h.confirmed = j.isConfirmed(d, h.end)
		if i > 0 && j.holds[j.holds[i-1].longest].end > h.end {
			h.longest = j.holds[i-1].longest
		}
		j.holds = append(j.holds, h)
	}
	var pool *copyPool
	if len(from) > 1 || twice {
		pool = j.newCopyPool(from, twice)
	}
	// Of the confirmed deliveries so far, one was seen first and one acked first.
	var firstSeen, firstAcked *hold
	for i := range j.holds {
		h := &j.holds[i]
		if i > 0 {
			cause, prior, clashes := j.redeliveryCause(i, firstSeen, firstAcked)
			if pool != nil {
				cause = j.allowForCopies(pool, i, cause, clashes, firstSeen != nil)
			}
			if cause == CauseDespiteConfirmedAck {
				prior = firstSeen.row
			}
			j.flag(h.seen, evidence{cause: cause, message: j.row, delivery: h.row, prior: prior, swapped: !clashes && !j.holds[i-1].canPrecede(h)})
		}
		if h.confirmed && firstSeen == nil {
			firstSeen, firstAcked = h, h
		} else if h.confirmed && j.deliveries.at(h.row).ackTime < j.deliveries.at(firstAcked.row).ackTime {
			firstAcked = h
		}
	}
}

// redeliveryCause explains hold i by those seen before it, as if all were of
// one copy.
func (j *judge) redeliveryCause(i int, firstSeen, firstAcked *hold) (cause checkers.Cause, prior ref, clashes bool) {
	h, previous := &j.holds[i], &j.holds[i-1]
	if firstAcked != nil && j.deliveries.at(firstAcked.row).ackTime < j.deliveries.at(h.row).since {
		return CauseAfterConfirmedAck, firstAcked.row, true
	}
	// h cannot have come before the first n.
	n := sort.Search(i, func(k int) bool { return j.holds[k].seen >= h.end })
	if n > 0 {
		if rival := &j.holds[j.holds[n-1].longest]; rival.end > h.seen {
			return j.clashCause(rival, h), rival.row, true
		}
	}
	if firstSeen != nil && firstSeen.seen < h.end {
		return CauseDespiteConfirmedAck, firstSeen.row, true
	}
	if !previous.canPrecede(h) {
		return j.innocentCause(h, previous), previous.row, false // h came first, in a slow reply.
	}
	return j.innocentCause(previous, h), previous.row, false
}

// clashCause names a delivery that was made while the first one's lease held.
func (j *judge) clashCause(first, second *hold) checkers.Cause {
	c, d := &j.contract, j.deliveries.at(first.row)
	switch {
	case c.AutoAck:
		return CauseUnexplainedDuplicate
	case c.Lease <= 0 && !c.LeaseEndsOnDisconnect && !c.ExclusiveLease:
		// The contract knows no leases, so none can have been cut short.
		if j.ackWentAstray(d, second.seen) {
			return CauseAckLost
		}
		return CauseUnexplainedDuplicate
	case j.holder(first.row) != j.holder(second.row) && j.stillWorking(first, second.seen) && !j.looksLikeTimer(first, second):
		return CauseConcurrentLeases
	case c.Lease <= 0:
		return CauseUnexplainedDuplicate
	default:
		return CauseEarlyRedelivery
	}
}

// stillWorking says that a consumer had neither finished with a delivery nor
// abandoned it when the broker made another, which was seen at t.
func (j *judge) stillWorking(h *hold, t time.Duration) bool {
	d := j.deliveries.at(h.row)
	if d.ack != notBegun {
		return h.confirmed || d.ackTime >= t
	}
	return j.clients.connections.at(d.connection).end >= t
}

// looksLikeTimer tells a lease that ended too soon from one that was never
// respected: the message stayed hidden for a sixteenth of it or more.
func (j *judge) looksLikeTimer(first, second *hold) bool {
	return j.contract.Lease > 0 && second.seen-first.seen >= j.contract.Lease/16
}

// ackWentAstray says that an ack was tried by time t and never answered OK.
func (j *judge) ackWentAstray(d *delivery, t time.Duration) bool {
	return d.ack != notBegun && !j.ackAnswered(d) && d.ackTime <= t
}

// innocentCause names what ended the first lease in time for the second.
func (j *judge) innocentCause(first, second *hold) checkers.Cause {
	d, t := j.deliveries.at(first.row), second.seen
	timer, disconnect := j.timerEnd(first.row), j.connectionEnd(first.row)
	// An ack that was begun after the lease had surely run out is not to blame.
	inTime := t
	if timer != never {
		inTime = min(t, after(max(d.seen, j.renewed.get(first.row)), j.contract.Lease))
	}
	back := j.firstReturn(first.row)
	switch {
	case back != nil && back.start <= t, min(timer, disconnect) > t:
		return CauseReturned
	case j.contract.AutoAck:
		return CauseAutoAckInterrupted
	case j.ackWentAstray(d, inTime):
		return CauseAckLost
	case timer > t, disconnect <= t && j.clients.connections.at(d.connection).end < timer:
		return CauseConnectionEnded
	default:
		return CauseLeaseExpired
	}
}
