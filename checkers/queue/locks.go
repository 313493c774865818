package queue

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// lockEntry is a delivery whose message has a sure place in its group.
type lockEntry struct {
	// until is the earliest time at which it can have ceased to hold the group.
	until   time.Duration
	message ref
	first   bool
}

// noteHolds notes the deliveries of the message in hand, if the broker surely
// stored it once: a second copy could lie anywhere in its group.
func (j *judge) noteHolds(m *message) {
	c := &j.contract
	if len(j.live) == 0 || c.UnconfirmedSends || c.AutoAck || !m.flags.has(isAcknowledged) || len(j.sends)-j.sends.count(failed) > 1 {
		return
	}
	// Any ack can end a hold, since some brokers honour a stale receipt.
	gone, stored := never, j.copies.get(j.live[0])
	if c.Expiry > 0 {
		gone = after(j.sends[0].start, c.Expiry-checkers.Slack(c.Expiry))
	}
	for _, row := range j.rows {
		d := j.deliveries.at(row)
		if !j.isGenuine(row) || j.origin(d).outcome == failed && d.attempt != 0 || j.copies.get(row) != stored || c.HiddenResend && stored == 0 {
			return
		}
		if d.ack != notBegun {
			gone = min(gone, j.ackBegun.get(row))
		}
	}
	j.releases = j.releasesOf(j.rows, j.releases)
	for i, row := range j.live {
		since := j.deliveries.at(row).since
		until := min(gone, j.leaseEnd(row, j.releases.first(since)))
		if f := j.faults.restarts.first(since, until); f != nil {
			until = min(until, f.Start)
		}
		j.locks.set(row, lockEntry{until: until, message: j.row, first: i == 0 && j.firstByCount()})
	}
}

// firstByCount says that by the broker's own count, the first delivery seen of the
// message in hand was the first made. Some brokers leave a delivery uncounted.
func (j *judge) firstByCount() bool {
	first := j.deliveries.at(j.live[0])
	return first.count == 1 && !slices.ContainsFunc(j.live[1:], func(row ref) bool {
		return j.deliveries.at(row).count <= 1 && j.deliveries.at(row).since <= first.seen
	})
}

// judgeLocks flags each message that was handed out while an earlier one of its
// group was surely held.
func (j *judge) judgeLocks() {
	if !j.contract.GroupLock {
		return
	}
	locks, flagged := make([]checkers.GroupLock, len(j.groups)+1), column[bool]{}
	for row := ref(1); row <= j.deliveries.last; row++ {
		entry := j.locks.get(row)
		if entry.message == 0 {
			continue
		}
		m, d := j.messages.at(entry.message), j.deliveries.at(row)
		j.sends = j.attemptsOf(m, j.sends)
		send := j.sends.acknowledged()
		held, broken := locks[m.group].Admit(checkers.Hold{
			Sent: checkers.Span{Start: send.start, End: send.end}, Made: checkers.Span{Start: max(d.since, send.start), End: d.seen},
			Until: entry.until, First: entry.first, Client: int(j.holder(row)), ID: int(row),
		}, &j.contract)
		if broken && !flagged.get(entry.message) {
			flagged.set(entry.message, true)
			prior := ref(held.ID)
			j.flag(d.seen, evidence{cause: CauseBrokenGroupLock, message: entry.message, delivery: row, prior: prior, rival: j.locks.get(prior).message})
		}
	}
}
