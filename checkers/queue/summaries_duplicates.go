package queue

import (
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
)

// duplicate tells how one delivery came to repeat another.
func (t *summary) duplicate() []string {
	first, second := min(t.prior, t.delivery), max(t.prior, t.delivery)
	again := t.delivered(second)
	switch t.cause {
	case CauseProducerResend, CauseHiddenResend, CauseNotDeduplicated:
		return t.resent(first, second)
	case CauseConcurrentLeases:
		return []string{t.delivered(first), fmt.Sprintf("also %s, while %s still held it", again, t.clientName(t.holder(first)))}
	case CauseEarlyRedelivery:
		return []string{t.delivered(first), fmt.Sprintf("its %s lease could not run out before %s", words.ShortSeconds(t.contract.Lease), words.ShortSeconds(t.leaseDue(first))), "yet it was " + again}
	case CauseAfterConfirmedAck:
		return []string{t.delivered(first), t.acked(first) + ", within the lease", "yet it was " + again}
	case CauseDespiteConfirmedAck:
		return []string{t.delivered(first), t.acked(first), "also " + again + ", by a receive that may have begun before that"}
	case CauseUnexplainedDuplicate:
		return []string{t.delivered(first), "also " + again + ", for no reason that the history shows"}
	default:
		return t.redelivered(first, second)
	}
}

// leaseDue is when a lease runs out if it began as early as it can have.
func (t *summary) leaseDue(row ref) time.Duration {
	return after(max(t.deliveries.at(row).since, t.renewed.get(row)), t.contract.Lease)
}

func (t *summary) resent(first, second ref) []string {
	a, b := t.from(first), t.from(second)
	if t.deliveries.at(second).attempt == 0 && len(t.sends) > 1 {
		a, b = &t.sends[0], &t.sends[1]
	}
	if b.number < a.number {
		a, b = b, a
	}
	clauses := []string{t.sent(a), "the SDK can send twice within that one call"}
	if a != b {
		clauses[1] = "re" + t.sent(b)
	}
	if t.cause == CauseNotDeduplicated {
		clauses = append(clauses, "both reached the broker within its "+words.ShortSeconds(t.contract.DeduplicationWindow)+" deduplication window")
	}
	return append(clauses, t.delivered(first)+" and "+t.delivered(second))
}

// redelivered tells of a redelivery that the broker had a reason for.
func (t *summary) redelivered(first, second ref) []string {
	opening, closing := t.delivered(first), t.delivered(second)
	if t.swapped {
		first, second = second, first
		opening = fmt.Sprintf("handed to %s in a reply that arrived only at %s", t.clientName(t.holder(first)), words.ShortSeconds(t.deliveries.at(first).seen)) +
			t.during(t.holder(first), t.deliveries.at(first).since, t.deliveries.at(first).seen)
		closing = "meanwhile " + t.delivered(second)
	}
	d, by := t.deliveries.at(first), t.deliveries.at(second).seen
	clauses := []string{opening}
	if t.cause == CauseReturned {
		return append(clauses, t.returned(first, by), closing)
	}
	if d.ack != notBegun && !t.swapped {
		clauses = append(clauses, t.acked(first))
	}
	timer, disconnect := t.timerEnd(first), t.connectionEnd(first)
	switch {
	case t.cause == CauseLeaseExpired, t.cause == CauseAckLost && timer <= by:
		clauses = append(clauses, t.expired(first, by))
	case disconnect <= by:
		clauses = append(clauses, t.disconnected(first, by))
	}
	return append(clauses, closing)
}

func (t *summary) expired(row ref, by time.Duration) string {
	d := t.deliveries.at(row)
	lease := "the " + words.ShortSeconds(t.contract.Lease) + " lease"
	if t.ackAnswered(d) {
		by = min(by, d.ackTime)
	}
	if after(max(d.seen, t.renewed.get(row)), t.contract.Lease) > after(by, checkers.Slack(t.contract.Lease)) {
		lease += " can have run out by " + words.ShortSeconds(min(t.leaseDue(row), by))
	} else {
		lease += " ran out"
	}
	if t.cause == CauseLeaseExpired && !t.swapped {
		lease += t.mention(", after ", t.faults.firstOn(t.clients.at(t.holder(row)), d.seen, by))
	}
	return lease
}

func (t *summary) returned(row ref, by time.Duration) string {
	back := t.firstReturn(row)
	if back == nil || back.start > by {
		return "the release of another of its deliveries can have landed on this one"
	}
	verb := "released"
	if back.act == rejecting {
		verb = "rejected"
	}
	if back.outcome != succeeded {
		return fmt.Sprintf("it may have been %s at %s", verb, words.ShortSeconds(back.start))
	}
	return verb + " at " + words.ShortSeconds(back.start)
}

// disconnected tells what had happened to a delivery's connection by some time.
func (t *summary) disconnected(row ref, by time.Duration) string {
	d := t.deliveries.at(row)
	conn := t.clients.connections.at(d.connection)
	subject := "the connection of " + t.clientName(conn.client)
	during := t.during(conn.client, d.since, min(by, conn.end))
	switch {
	case conn.end != never && conn.troubled:
		return subject + " failed" + during + " and was given up at " + words.ShortSeconds(conn.end)
	case conn.end <= by && conn.end != never:
		return subject + " was closed at " + words.ShortSeconds(conn.end)
	case len(t.named) == 0:
		during = t.mention(" after ", t.faults.firstOn(t.clients.at(conn.client), conn.start, by))
	}
	return "the broker can have dropped " + subject + during
}
