package queue

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// slack is how much sooner than stated a broker's timer may fire: it counts
// whole milliseconds, on a wall clock that may be slewing.
func slack(timer time.Duration) time.Duration { return 5*time.Millisecond + timer/1000 }

// timerEnd is the earliest time at which a delivery's lease can have run out.
func (l *ledger) timerEnd(row ref) time.Duration {
	lease := l.contract.Lease
	if lease <= 0 || l.contract.AutoAck {
		return never
	}
	return after(max(l.deliveries.at(row).since, l.renewed.get(row)), lease-slack(lease))
}

// connectionEnd is the earliest time at which the broker can have taken a
// delivery back because of what happened to its connection.
func (l *ledger) connectionEnd(row ref) time.Duration {
	if !l.contract.LeaseEndsOnDisconnect && !l.contract.AutoAck {
		return never
	}
	d := l.deliveries.at(row)
	conn := l.clients.connections.at(d.connection)
	c := l.clients.at(conn.client)
	end := conn.end
	if f := l.faults.firstOn(c, d.since, end); f != nil {
		end = f.Start
	}
	if l.ackAnswered(d) && d.ackTime <= conn.end {
		// The broker answered the ack, so it had not seen the connection end.
		return end
	}
	// A client learns late that its connection is dead, and not at all if it
	// hangs up first or the history is cut off.
	if conn.troubled || conn.end == never && l.end == nil {
		end = min(end, conn.alive)
	}
	if f := l.faults.firstOn(c, conn.start, conn.end); f != nil {
		end = min(end, max(conn.alive, f.Start))
	}
	// A cluster that is still recovering can drop a consumer whose connection lives.
	if f := l.faults.server.first(conn.start, conn.end); f != nil {
		end = min(end, f.Start)
	}
	return end
}

// ackAnswered says that the broker itself accepted a delivery's ack.
func (l *ledger) ackAnswered(d *delivery) bool {
	return d.ack == succeeded && !l.contract.UnconfirmedAcks
}

// leaseEnd is the earliest time at which a delivery's lease can have been
// over, given the earliest at which a release can have ended it.
func (l *ledger) leaseEnd(row ref, released time.Duration) time.Duration {
	return max(l.deliveries.at(row).since, min(l.timerEnd(row), l.connectionEnd(row), released))
}

// isConfirmed says that the broker accepted a delivery's ack while its lease
// surely held.
func (l *ledger) isConfirmed(d *delivery, leaseEnd time.Duration) bool {
	return l.ackAnswered(d) && d.ackTime < leaseEnd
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
