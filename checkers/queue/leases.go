package queue

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// timerEnd is the earliest time at which a delivery's lease can have run out.
func (q *destination) timerEnd(row ref) time.Duration {
	lease := q.contract.Lease
	if lease <= 0 || q.contract.AutoAck {
		return never
	}
	return after(max(q.deliveries.at(row).since, q.renewed.get(row)), lease-checkers.Slack(lease))
}

// connectionEnd is the earliest time at which the broker can have taken a
// delivery back because of what happened to its connection.
func (q *destination) connectionEnd(row ref) time.Duration {
	if !q.contract.LeaseEndsOnDisconnect && !q.contract.AutoAck {
		return never
	}
	d := q.deliveries.at(row)
	conn := q.clients.connections.at(d.connection)
	c := q.clients.at(conn.client)
	end := conn.end
	if f := q.faults.firstOn(c, d.since, end); f != nil {
		end = f.Start
	}
	if q.ackAnswered(d) && d.ackTime <= conn.end {
		// The broker answered the ack, so it had not seen the connection end.
		return end
	}
	// A client learns late that its connection is dead, and not at all if it
	// hangs up first or the history is cut off.
	if conn.troubled || conn.end == never && q.end == nil {
		end = min(end, conn.alive)
	}
	if f := q.faults.firstOn(c, conn.start, conn.end); f != nil {
		end = min(end, max(conn.alive, f.Start))
	}
	// A cluster that is still recovering can drop a consumer whose connection lives.
	if f := q.faults.server.first(conn.start, conn.end); f != nil {
		end = min(end, f.Start)
	}
	return end
}

// ackAnswered says that the broker itself accepted a delivery's ack.
func (q *destination) ackAnswered(d *delivery) bool {
	return d.ack == succeeded && !q.contract.UnconfirmedAcks
}

// leaseEnd is the earliest time at which a delivery's lease can have been
// over, given the earliest at which a release can have ended it.
func (q *destination) leaseEnd(row ref, released time.Duration) time.Duration {
	return max(q.deliveries.at(row).since, min(q.timerEnd(row), q.connectionEnd(row), released))
}

// isConfirmed says that the broker accepted a delivery's ack while its lease
// surely held.
func (q *destination) isConfirmed(d *delivery, leaseEnd time.Duration) bool {
	return q.ackAnswered(d) && d.ackTime < leaseEnd
}

// releases tells when any release of a message can have ended a given lease.
// It need not be that lease's own: a request can land late, and some servers
// honour a stale receipt.
type releases []checkers.Span

// releasesOf gathers the releases of some deliveries, reusing the buffer given.
// They are in order of End, and each Start is the earliest from there on.
func (l *ledger) releasesOf(rows []ref, buffer releases) releases {
	buffer = buffer[:0]
	for _, row := range rows {
		for r := l.lastReturn.get(row); r != 0; r = l.returns.at(r).earlier {
			if back := l.returns.at(r); back.outcome != failed {
				buffer = append(buffer, checkers.Span{Start: back.start, End: back.until})
			}
		}
	}
	slices.SortFunc(buffer, func(a, b checkers.Span) int { return cmp.Compare(a.End, b.End) })
	for i := len(buffer) - 2; i >= 0; i-- {
		buffer[i].Start = min(buffer[i].Start, buffer[i+1].Start)
	}
	return buffer
}

// first returns the earliest start of a release that can have landed at or
// after since, or never.
func (rs releases) first(since time.Duration) time.Duration {
	i := sort.Search(len(rs), func(i int) bool { return rs[i].End >= since })
	if i == len(rs) {
		return never
	}
	return rs[i].Start
}
