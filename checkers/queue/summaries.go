package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// summary is the one sentence of a story, in the making. Its clauses state what the
// history shows, and say "can" or "may" of the rest.
type summary struct {
	*destination
	messageLogs map[ref]*messageLog
	evidence
	sends attempts
	// named holds the IDs of the faults that the summary mentions.
	named map[int]bool
}

func (t *summary) text() string { return words.Capital(t.lead()+strings.Join(t.clauses(), "; ")) + "." }

func (t *summary) clauses() []string {
	switch KindOf(t.cause) {
	case checkers.Duplicated:
		if ofEffects(t.cause) {
			return t.repeatedEffect()
		}
		return t.duplicate()
	case checkers.Lost, checkers.Stuck, checkers.Undecided:
		return t.missing()
	case checkers.DeadLettered:
		read := "read from the dead-letter queue at " + words.ShortSeconds(t.deliveries.at(t.delivery).seen) + words.Aside(t.messageLogs[t.message].deadReason(t.name))
		if t.cause == CauseRejected {
			return append(t.life(), "rejected by its consumer", read)
		}
		return append(t.life(), read)
	case checkers.Reordered:
		if t.cause == CauseBrokenGroupLock {
			return []string{
				fmt.Sprintf("message %s of the same group was sent before it, and %s", t.messageLogs[t.rival].name(), t.delivered(t.prior)),
				"that one was not settled, and its lease cannot have ended",
				"yet this one was " + t.delivered(t.delivery),
			}
		}
		return []string{
			t.sent(t.sends.acknowledged()),
			fmt.Sprintf("message %s of the same group was sent after that, yet %s", t.messageLogs[t.rival].name(), t.delivered(t.prior)),
			"only then was this one " + t.delivered(t.delivery),
		}
	case checkers.Unexpected:
		return t.unexpected()
	case checkers.Corrupted:
		if t.message == nameless {
			return []string{"a body that fails its checksum was " + t.delivered(t.delivery)}
		}
		return []string{"a body that claims to be this message, but fails its checksum, was " + t.delivered(t.delivery)}
	case checkers.DeliveredAfterRefusal:
		return []string{t.sent(t.from(t.delivery)), "yet it was " + t.delivered(t.delivery)}
	default:
		return t.uneventful()
	}
}

// from returns the attempt that a delivery came from, or else the first.
func (t *summary) from(row ref) *attempt {
	return cmp.Or(t.sends.numbered(t.deliveries.at(row).attempt), &t.sends[0])
}

func (t *summary) clientName(row ref) string {
	return cmp.Or(t.clients.at(row).name, "a client")
}

// during names the last fault that was in force on a client within a stretch of
// time, preferring one that does more than slow traffic down. None is named twice.
func (t *summary) during(client ref, from, to time.Duration) string {
	var found *fault
	for _, f := range t.faults.all {
		if f.overlaps(t.clients.at(client).name, from, to) && (found == nil || found.OnlySlows || !f.OnlySlows) {
			found = f
		}
	}
	if found != nil && t.named[found.ID] {
		return ""
	}
	return t.mention(" during ", found)
}

func (t *summary) mention(lead string, f *fault) string {
	if f == nil {
		return ""
	}
	t.named[f.ID] = true
	return lead + f.Phrase()
}

func (t *summary) sent(a *attempt) string {
	text := fmt.Sprintf("sent by %s at %s", t.clientName(a.client), words.ShortSeconds(a.start)) + t.during(a.client, a.start, max(a.start, a.end))
	switch {
	case a.outcome == failed:
		return text + " and refused"
	case a.outcome != succeeded:
		return text + ", with no answer"
	case t.contract.UnconfirmedSends:
		return text + ", without a confirm"
	default:
		return text + " and acknowledged"
	}
}

func (t *summary) delivered(row ref) string {
	return fmt.Sprintf("delivered to %s at %s", t.clientName(t.holder(row)), words.ShortSeconds(t.deliveries.at(row).seen))
}

// acked tells what came of a delivery's ack.
func (t *summary) acked(row ref) string {
	d := t.deliveries.at(row)
	at, ended := words.ShortSeconds(d.ackTime), d.ackTime
	for _, op := range t.messageLogs[t.message].operations {
		if op.event.Op == history.Ack && op.event.Time == d.ackTime {
			ended = op.end
		}
	}
	switch {
	case t.ackAnswered(d):
		return "the broker accepted its ack at " + at
	case d.ack == succeeded:
		return "its ack, which the broker does not confirm, was sent at " + at + t.during(t.holder(row), d.ackTime, ended)
	case d.ack == failed:
		return "its ack at " + at + " failed" + t.during(t.holder(row), d.ackTime, ended)
	default:
		return "its ack at " + at + " went unanswered" + t.during(t.holder(row), d.ackTime, ended)
	}
}

// life tells how the message was sent and how often it was delivered.
func (t *summary) life() []string {
	var clauses []string
	if len(t.sends) > 0 {
		clauses = append(clauses, t.sent(cmp.Or(t.sends.acknowledged(), &t.sends[len(t.sends)-1])))
	}
	rows := slices.DeleteFunc(t.deliveriesOf(t.message, nil), func(row ref) bool {
		return t.deliveries.at(row).flags.has(isCorrupt | isDead)
	})
	switch len(rows) {
	case 0:
		return clauses
	case 1:
		return append(clauses, t.delivered(rows[0]))
	default:
		return append(clauses, fmt.Sprintf("handed out %d times, and last %s", len(rows), t.delivered(rows[len(rows)-1])))
	}
}

func (t *summary) uneventful() []string {
	m, last, clauses := t.messages.at(t.message), t.lastDelivery.get(t.message), t.life()
	if last == 0 {
		clauses = append(clauses, "never delivered")
	} else {
		d := t.deliveries.at(last)
		if d.flags.has(isProcessed) {
			clauses = append(clauses, "processed")
		}
		if d.ack != notBegun {
			clauses = append(clauses, t.acked(last))
		}
	}
	if m.flags.has(isSentinel) {
		clauses = append(clauses, "it is the drain's sentinel, which is not judged")
	}
	return clauses
}

func (t *summary) unexpected() []string {
	if t.cause == CauseEffectNeverSent {
		return []string{"it took effect in " + t.observerName(t.observer), "this run never sent it to be processed there"}
	}
	delivered := t.delivered(t.delivery)
	switch {
	case t.cause == CauseMisrouted:
		return []string{delivered, "it was routed only to other destinations"}
	case t.cause == CauseBeforeSend:
		return []string{delivered, "its send began only at " + words.ShortSeconds(t.from(t.delivery).start)}
	case len(t.sends) > 0:
		return []string{fmt.Sprintf("%s as attempt %d, which was never made", delivered, t.deliveries.at(t.delivery).attempt)}
	default:
		return []string{delivered, "this run never sent it"}
	}
}

func (t *summary) missing() []string {
	clauses := t.life()
	if t.delivery == 0 {
		clauses = append(clauses, "never delivered")
	} else {
		d := t.deliveries.at(t.delivery)
		if d.ack != notBegun {
			clauses = append(clauses, t.acked(t.delivery))
		} else if t.clients.connections.at(d.connection).troubled {
			clauses = append(clauses, t.disconnected(t.delivery, never))
		}
		fate := "never processed, and never seen again"
		if t.hasEffects() {
			fate = t.withoutEffect() + ", and it never came again"
		}
		clauses = append(clauses, fate)
	}
	if why := t.whyMissing(); why != "" {
		clauses = append(clauses, why)
	}
	if t.byCount {
		clauses = append(clauses, "which of the missing messages are lost cannot be told")
	}
	return clauses
}

func (t *summary) whyMissing() string {
	c, sent := &t.contract, t.sends[0].start
	switch t.cause {
	case CauseAutoAck:
		if t.delivery != 0 {
			return "the broker had removed it on handing it out"
		}
		return "the broker may have handed it out, and so removed it, in a reply that never arrived" +
			t.mention(", as during ", t.faults.ofAnyKind.first(sent, never))
	case CauseTransient:
		return "it was transient" + t.mention(", and so would not survive ", t.faults.restarts.first(sent, never))
	case CauseLengthLimit:
		return fmt.Sprintf("the queue keeps only the newest %d", c.MaxLength)
	case CauseExpiry:
		return "the queue drops messages after " + words.ShortSeconds(c.Expiry)
	case CauseDeliveryLimit:
		return "the queue drops a message after " + words.Count(c.MaxDeliveries, "delivery") + ", seen or not"
	case CauseDiscarded:
		return "it was rejected, and there is no dead-letter queue"
	case CauseSplitCluster:
		return "the complete drain did not find it" + t.mention(" after ", cmp.Or(t.faults.splits.first(sent, never), t.faults.splits.first(0, never)))
	case CauseArrivedCorrupt:
		return "a damaged body may have been it"
	case CauseUnexplainedLoss:
		return "the complete drain at " + words.ShortSeconds(t.drain.ProvenFrom) + " did not find it"
	case CauseNeverHandedOut:
		return "it may be among what the broker still held after the drain" + words.Aside(words.Count(t.drain.Remaining, "message"))
	case CauseIncompleteDrain:
		return "without a complete drain, it may still be in the queue"
	case CauseUnobserved:
		return "without a complete observation, its effects may have gone unseen"
	case CauseAfterDrain:
		return "that was too late for the drain to find it"
	case CauseUnknownReceive:
		return "a receive with an unknown outcome may have taken it"
	default:
		return ""
	}
}
