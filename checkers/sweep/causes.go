package sweep

import (
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// Causes. They follow from the fault that exposed an anomaly, and from what the
// other faults did not expose.
const (
	CauseRepeatedUnprovoked    checkers.Cause = "repeated-without-fault"
	CauseRepeatedOnRedelivery  checkers.Cause = "repeated-on-redelivery"
	CauseOverlap               checkers.Cause = "overlapping-deliveries"
	CauseRepeatedOnResend      checkers.Cause = "repeated-on-resend"
	CauseDeduplicatesBrokerID  checkers.Cause = "deduplicates-on-broker-id"
	CauseDeduplicationExpires  checkers.Cause = "deduplication-expires"
	CauseAcknowledgedEarly     checkers.Cause = "acknowledged-before-effect"
	CauseSkippedOnRedelivery   checkers.Cause = "skipped-on-redelivery"
	CauseFailureSwallowed      checkers.Cause = "failure-swallowed"
	CauseTwinDropped           checkers.Cause = "twin-dropped"
	CauseEffectMissing         checkers.Cause = "effect-missing"
	CauseNeverDelivered        checkers.Cause = "never-delivered"
	CausePublishedBeforeCommit checkers.Cause = "published-before-commit"
	CausePublishedAfterCommit  checkers.Cause = "published-after-commit"
	CauseProcessedOutOfOrder   checkers.Cause = "processed-out-of-order"
	CauseDeliveredOutOfOrder   checkers.Cause = "delivered-out-of-order"
	CauseBrokenGroupLock       checkers.Cause = "broken-group-lock"
	CauseMisrouted             checkers.Cause = "misrouted"
	CauseDeadLettered          checkers.Cause = "given-up"
	CauseDeliveriesUsedUp      checkers.Cause = "deliveries-used-up"
	CauseNoProgress            checkers.Cause = "no-progress"
	CausePassedOver            checkers.Cause = "passed-over"
	CauseWithheld              checkers.Cause = "withheld"
)

type causeEntry struct {
	kind                checkers.Kind
	blame               Party
	explanation, advice string
}

const (
	useInbox = "Insert the message's id into a table with a unique key, in the same transaction as the effect, " +
		"and skip the message if it is there. For a remote call, send the id as its idempotency key, the same on every try."
	blameBroker = "Keep this run, and take it to the broker's maintainers."
)

var catalogue = map[checkers.Cause]causeEntry{
	CauseRepeatedUnprovoked: {checkers.Duplicated, Consumer,
		"A message had more than one effect although no fault struck it.",
		"If it was delivered more than once, make the handler idempotent. If not, check that the observer shows one effect for each message."},
	CauseRepeatedOnRedelivery: {checkers.Duplicated, Consumer,
		"The work was interrupted after the effect, and was done again: by a retry, or because a broker must redeliver what was not acknowledged.", useInbox},
	CauseOverlap: {checkers.Duplicated, Consumer,
		"Two instances held the message at once, and each found that it had not been processed yet.",
		"Let a unique key decide, not an earlier read: insert the message's id in the same transaction as the effect. " +
			"For a remote call, send the id as its idempotency key."},
	CauseRepeatedOnResend: {checkers.Duplicated, Consumer,
		"The producer sent the message again, as it must when a confirmation is lost, and the consumer took it for a new one.", useInbox},
	CauseDeduplicatesBrokerID: {checkers.Duplicated, Consumer,
		"The consumer recognises a redelivery, but not the same message sent again under a new broker id.",
		"Deduplicate on an id that the producer puts in the message, not on the one that the broker assigns."},
	CauseDeduplicationExpires: {checkers.Duplicated, Consumer,
		"The consumer recognises a prompt duplicate, but had forgotten the message when a late one came.",
		"Keep processed ids for as long as a message can live, dead-letter redrives included."},
	CauseAcknowledgedEarly: {checkers.Lost, Consumer,
		"The broker had let go of the message before its effect was safe, so nothing brought it back after the fault.",
		"Acknowledge by hand, and only after the effect is committed. If a retry skips what is marked as done, mark it in that same transaction."},
	CauseSkippedOnRedelivery: {checkers.Lost, Consumer,
		"The message came back after the fault, and the consumer skipped it as done although it had had no effect.",
		"Mark a message as done in the same transaction as its effect, never before it."},
	CauseFailureSwallowed: {checkers.Lost, Consumer,
		"The effect failed, and the message was removed from the queue all the same.",
		"Acknowledge only the messages whose effect has succeeded, and give the others back."},
	CauseTwinDropped: {checkers.Lost, Consumer,
		"A different message with equal content was discarded as a duplicate.",
		"Deduplicate on the message's id, not on its content."},
	CauseEffectMissing: {checkers.Lost, Consumer,
		"The message left the queue without having its effect.",
		"Acknowledge only after the effect is committed, and mark a message as done in that same transaction."},
	CauseNeverDelivered: {checkers.Lost, Broker,
		"The broker accepted the message and never delivered it.", blameBroker},
	CausePublishedBeforeCommit: {checkers.Ghost, Consumer,
		"The consumer announced something that it then did not commit.",
		"Write the announcement to an outbox table in the same transaction, and publish it from there."},
	CausePublishedAfterCommit: {checkers.Zombie, Consumer,
		"The consumer committed, and was interrupted before the announcement was safe. On redelivery it saw nothing left to do.",
		"Write the announcement to an outbox table in the same transaction, and delete it only once the broker has confirmed it."},
	CauseProcessedOutOfOrder: {checkers.Reordered, Consumer,
		"A message had its effect after a later one of its group.",
		"Process a group one message at a time, and give back the rest of a batch when one of it fails."},
	CauseDeliveredOutOfOrder: {checkers.Reordered, Broker,
		"The broker delivered a group out of order, although it promises not to.", blameBroker},
	CauseBrokenGroupLock: {checkers.Reordered, Broker,
		"The broker handed out a message while an earlier one of its group was unsettled, although it promises not to.", blameBroker},
	CauseMisrouted: {checkers.Unexpected, Nobody,
		"A message was delivered by a destination that it was not routed to.", "Check the bindings and filters of that destination."},
	CauseDeadLettered: {checkers.DeadLettered, Consumer,
		"A sound message went to the dead-letter queue over a fault that passed.",
		"Give a message back after a passing error, wait before the next try, and acknowledge a duplicate."},
	CauseDeliveriesUsedUp: {checkers.DeadLettered, Nobody,
		"The queue allows so few deliveries that the test's own faults used them all up.",
		"Allow a few more deliveries, so that one crash does not dead-letter a message."},
	CauseNoProgress: {checkers.Stuck, Consumer,
		"Nothing was in the consumer's way any more, but it left messages in its queue: an instance had stopped consuming, or did not settle what it got.",
		"Reconnect after a lost connection or else exit, put a timeout on every call, and settle every delivery, also after an error."},
	CausePassedOver: {checkers.Stuck, Nobody,
		"A message was never delivered, although later ones were. This queue may deliver in any order, so that does not show who held it up.",
		"Check that the consumer goes on receiving until its queue is empty. If it does, take this run to the broker's maintainers."},
	CauseWithheld: {checkers.Stuck, Broker,
		"The broker kept a message back while it delivered later ones of its group, although it promises their order.", blameBroker},
}

// promiseAgainst returns the promise that rules a cause out, if any does.
func promiseAgainst(cause checkers.Cause) checkers.Promise {
	switch cause {
	case CauseProcessedOutOfOrder, CauseDeliveredOutOfOrder:
		return checkers.GroupOrder
	case CauseBrokenGroupLock:
		return checkers.LockedGroups
	default:
		return ""
	}
}

func (c *record) causeOfRepeat() checkers.Cause {
	switch {
	case c.Fault == history.NoFault || !c.struck():
		return CauseRepeatedUnprovoked
	case c.Freezes:
		return CauseOverlap
	case c.Resends:
		return CauseRepeatedOnResend
	default:
		return CauseRepeatedOnRedelivery
	}
}

func (j *judgement) causeOfLoss(m *sent) checkers.Cause {
	sees, deliveries := j.head.Sweep.SeesDeliveries, len(m.at[j.place].deliveries)
	switch {
	case sees && deliveries == 0 && !j.Mixed && !j.interrupted():
		return CauseNeverDelivered
	case j.isImitation(m):
		return CauseTwinDropped
	case !sees || j.Mixed || !j.interrupted():
		return CauseEffectMissing
	case deliveries > 1:
		return CauseSkippedOnRedelivery
	case j.Refuses:
		return CauseFailureSwallowed
	default:
		return CauseAcknowledgedEarly
	}
}

// isImitation says that a message was sent to look like another.
func (c *record) isImitation(m *sent) bool { return c.Imitates && m.role == c.Fault }

// interrupted says whether a fault struck the consumer or its connections. A
// delivery may then have been on its way, unseen, to one that acknowledges none.
func (c *record) interrupted() bool {
	return slices.ContainsFunc(c.faults, func(f checkers.Fault) bool { return f.Hits > 0 && f.Target != history.OnMessage })
}

func (j *judgement) causeOfStuck(m *sent) checkers.Cause {
	cause := CauseNoProgress
	if !j.head.Sweep.SeesDeliveries || len(m.at[j.place].deliveries) > 0 || j.interrupted() {
		return cause
	}
	for _, later := range j.messages {
		if later.first > m.first && len(later.at[j.place].deliveries) > 0 {
			if j.contract.Ordered && m.group != "" && later.group == m.group {
				return CauseWithheld
			}
			cause = CausePassedOver
		}
	}
	return cause
}

// refineCauses names a repeat more closely where other cases rule the rest out.
func (r *run) refineCauses(cases []Case) {
	for place := range r.destinations.List {
		refineCausesAt(r.destinations.ShownName(place), cases)
	}
}

func refineCausesAt(destination string, cases []Case) {
	isRepeat := func(a Anomaly) bool { return a.Kind == checkers.Duplicated && a.Destination == destination }
	// repeats says whether any case of some faults was judged, and any repeated an effect.
	repeats := func(chosen func(history.Traits) bool) (judged, repeated bool) {
		for _, c := range cases {
			if chosen(c.Traits) && (c.Outcome == Passed || c.Outcome == Failed) {
				judged, repeated = true, repeated || slices.ContainsFunc(c.Anomalies, isRepeat)
			}
		}
		return judged, repeated
	}
	killed, onKill := repeats(func(t history.Traits) bool { return t.Target == history.OnClient && t.EndsProcess && !t.Graceful })
	resent, onResend := repeats(func(t history.Traits) bool { return t.Resends && !t.Late })
	for _, c := range cases {
		for i, a := range c.Anomalies {
			switch cause := &c.Anomalies[i].Cause; {
			case !isRepeat(a) || a.Cause == CauseRepeatedUnprovoked:
			case c.Late && resent && !onResend:
				*cause = CauseDeduplicationExpires
			case !killed || onKill:
			case a.Cause == CauseRepeatedOnResend, c.Mixed && onResend:
				*cause = CauseDeduplicatesBrokerID
			}
		}
	}
}
