package sweep

import (
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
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
	CauseDeadLettered          checkers.Cause = "given-up"
	CauseNoProgress            checkers.Cause = "no-progress"
	CauseWithheld              checkers.Cause = "withheld"
)

type causeEntry struct {
	kind                checkers.Kind
	blame               Party
	explanation, advice string
}

const (
	useInbox = "Insert the message's id into a table with a unique key, in the same transaction as the effect, " +
		"and skip the message if it is there. For a remote call, send the id as its idempotency key."
	blameBroker = "Keep this run, and take it to the broker's maintainers."
)

var catalogue = map[checkers.Cause]causeEntry{
	CauseRepeatedUnprovoked: {checkers.Duplicated, Consumer,
		"A message had more than one effect although no fault struck it.",
		"If it was delivered more than once, make the handler idempotent. If not, check that the observer shows one effect for each message."},
	CauseRepeatedOnRedelivery: {checkers.Duplicated, Consumer,
		"The work was interrupted after the effect, and was done again. A broker must redeliver what was not acknowledged.", useInbox},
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
		"Acknowledge by hand, and only after the effect is committed."},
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
	CauseDeadLettered: {checkers.DeadLettered, Consumer,
		"A sound message went to the dead-letter queue over a fault that passed.",
		"Give a message back after a passing error, wait before the next try, and acknowledge a duplicate."},
	CauseNoProgress: {checkers.Stuck, Consumer,
		"Nothing was in the consumer's way any more, but it did not finish the messages in its queue.",
		"Reconnect after a lost connection or else exit, put a timeout on every call, and settle every delivery, also after an error."},
	CauseWithheld: {checkers.Stuck, Broker,
		"The broker kept a message back while it delivered later ones.", blameBroker},
}

func (c *record) causeOfRepeat() checkers.Cause {
	switch {
	case c.Fault == NoFault || !c.struck():
		return CauseRepeatedUnprovoked
	case c.Fault == Stall:
		return CauseOverlap
	case c.Fault == Resend || c.Fault == LateDuplicate:
		return CauseRepeatedOnResend
	default:
		return CauseRepeatedOnRedelivery
	}
}

func (c *record) causeOfLoss(m *sent) checkers.Cause {
	switch {
	case c.head.Sweep.SeesDeliveries && len(m.deliveries) == 0 && c.Fault != Chaos && !c.interrupted():
		return CauseNeverDelivered
	case c.Fault == Twin && m.role == Twin:
		return CauseTwinDropped
	case !c.head.Sweep.SeesDeliveries || c.Fault == Chaos || !c.interrupted():
		return CauseEffectMissing
	case len(m.deliveries) > 1:
		return CauseSkippedOnRedelivery
	case c.Fault == Fail || c.Fault == PartialBatch:
		return CauseFailureSwallowed
	default:
		return CauseAcknowledgedEarly
	}
}

// interrupted says whether a fault struck the consumer or its connections. A
// delivery may then have been on its way, unseen, to one that acknowledges none.
func (c *record) interrupted() bool {
	return c.struck() && !slices.Contains([]string{NoFault, Resend, LateDuplicate, Twin}, c.Fault)
}

func (c *record) causeOfStuck(m *sent) checkers.Cause {
	passedOver := slices.ContainsFunc(c.messages, func(later *sent) bool { return later.first > m.first && len(later.deliveries) > 0 })
	if c.head.Sweep.SeesDeliveries && len(m.deliveries) == 0 && passedOver && !c.interrupted() {
		return CauseWithheld
	}
	return CauseNoProgress
}

// refineCauses names a repeat more closely where other cases rule the rest out.
func refineCauses(cases []Case) {
	// repeats says whether any case of these faults was judged, and any repeated an effect.
	repeats := func(faults ...string) (judged, repeated bool) {
		for _, c := range cases {
			if slices.Contains(faults, c.Fault) && (c.Outcome == Passed || c.Outcome == Failed) {
				judged = true
				repeated = repeated || slices.ContainsFunc(c.Anomalies, func(a Anomaly) bool { return a.Kind == checkers.Duplicated })
			}
		}
		return judged, repeated
	}
	killed, onKill := repeats(Kill)
	resent, onResend := repeats(Resend)
	for _, c := range cases {
		for i, a := range c.Anomalies {
			switch cause := &c.Anomalies[i].Cause; {
			case a.Kind != checkers.Duplicated || a.Cause == CauseRepeatedUnprovoked:
			case c.Fault == LateDuplicate && resent && !onResend:
				*cause = CauseDeduplicationExpires
			case !killed || onKill:
			case a.Cause == CauseRepeatedOnResend, c.Fault == Chaos && onResend:
				*cause = CauseDeduplicatesBrokerID
			}
		}
	}
}
