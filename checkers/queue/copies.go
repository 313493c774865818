package queue

import (
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// copyPool stands for the copies of a message where deliveries do not say which
// they came from. A clash then proves nothing until more leases hold at once
// than there can be copies.
type copyPool struct {
	// Each list is sorted: the starts of the attempts that did not fail, the
	// times by which each hold can be over, and the confirmed acks.
	starts, ends, acks []time.Duration
	perAttempt         int
}

func (j *judge) newCopyPool(from attempts, twice bool) *copyPool {
	p := &copyPool{perAttempt: 1}
	if twice {
		p.perAttempt = 2
	}
	for _, a := range from {
		if a.outcome != failed {
			p.starts = append(p.starts, a.start)
		}
	}
	for _, h := range j.holds {
		if h.confirmed {
			p.acks = append(p.acks, j.deliveries.at(h.row).ackTime)
		} else {
			p.ends = append(p.ends, max(h.end, h.seen))
		}
	}
	slices.Sort(p.ends)
	slices.Sort(p.acks)
	return p
}

// upTo counts the times in a sorted list that are not after t.
func upTo(times []time.Duration, t time.Duration) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > t })
}

// allowForCopies revises the cause that hold i would have if there were one
// copy. anyConfirmed says that the ack of some earlier hold was confirmed.
func (j *judge) allowForCopies(p *copyPool, i int, cause checkers.Cause, clashes, anyConfirmed bool) checkers.Cause {
	h := &j.holds[i]
	sends := upTo(p.starts, h.seen)
	copies := sends * p.perAttempt
	resend := CauseProducerResend
	if sends == 1 {
		resend = CauseHiddenResend
	}
	switch {
	case copies <= 1:
		return cause
	case !clashes:
		if i < copies && (j.contract.AutoAck || j.contract.HiddenResend) {
			return resend
		}
		return cause
	case upTo(p.acks, j.deliveries.at(h.row).since-1) >= copies:
		return CauseAfterConfirmedAck
	case i-upTo(p.ends, h.seen) >= copies && h.end > h.seen:
		if anyConfirmed {
			return CauseDespiteConfirmedAck
		}
		return CauseUnexplainedDuplicate
	case cause == CauseAckLost:
		return cause
	case j.mustDeduplicate(p.starts[0], h.seen):
		return CauseNotDeduplicated
	default:
		return resend
	}
}
