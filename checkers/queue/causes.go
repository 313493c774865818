package queue

import "github.com/oncecheck/oncecheck/checkers"

// Causes of [checkers.Lost]. A history seldom shows a loss happen, so these name the
// setting that can account for it.
const (
	CauseUnconfirmedSend     checkers.Cause = "unconfirmed-send"
	CauseAutoAck             checkers.Cause = "auto-ack"
	CauseAckBeforeProcessing checkers.Cause = "ack-before-processing"
	CauseNotCommitted        checkers.Cause = "not-committed"
	CauseTransient           checkers.Cause = "transient"
	CauseLengthLimit         checkers.Cause = "length-limit"
	CauseExpiry              checkers.Cause = "expiry"
	CauseDeliveryLimit       checkers.Cause = "delivery-limit"
	CauseDiscarded           checkers.Cause = "discarded"
	CauseSplitCluster        checkers.Cause = "split-cluster"
	CauseArrivedCorrupt      checkers.Cause = "arrived-corrupt"
	CauseUnexplainedLoss     checkers.Cause = "unexplained-loss"
)

// Causes of [checkers.Duplicated] effects.
const (
	CauseEffectWithoutAck  checkers.Cause = "effect-without-ack"
	CauseEffectDespiteAck  checkers.Cause = "effect-despite-ack"
	CauseNotRolledBack     checkers.Cause = "not-rolled-back"
	CauseEffectOfResend    checkers.Cause = "effect-of-resend"
	CauseUnexplainedEffect checkers.Cause = "unexplained-effect"
)

// ofEffects says that a cause is about effects and not about deliveries.
func ofEffects(c checkers.Cause) bool {
	switch c {
	case CauseEffectWithoutAck, CauseEffectDespiteAck, CauseNotRolledBack, CauseEffectOfResend, CauseUnexplainedEffect, CauseEffectNeverSent:
		return true
	default:
		return false
	}
}

// Causes of [checkers.Duplicated] deliveries, which are [checkers.Redelivered] where messages have effects.
const (
	CauseAckLost              checkers.Cause = "ack-lost"
	CauseLeaseExpired         checkers.Cause = "lease-expired"
	CauseConnectionEnded      checkers.Cause = "connection-ended"
	CauseReturned             checkers.Cause = "returned"
	CauseAutoAckInterrupted   checkers.Cause = "auto-ack-interrupted"
	CauseProducerResend       checkers.Cause = "producer-resend"
	CauseHiddenResend         checkers.Cause = "hidden-resend"
	CauseNotDeduplicated      checkers.Cause = "not-deduplicated"
	CauseConcurrentLeases     checkers.Cause = "concurrent-leases"
	CauseEarlyRedelivery      checkers.Cause = "early-redelivery"
	CauseAfterConfirmedAck    checkers.Cause = "after-confirmed-ack"
	CauseDespiteConfirmedAck  checkers.Cause = "despite-confirmed-ack"
	CauseUnexplainedDuplicate checkers.Cause = "unexplained-duplicate"
)

// Causes of [checkers.Stuck], [checkers.DeadLettered], [checkers.Reordered], [checkers.Unexpected], [checkers.Corrupted]
// and [checkers.DeliveredAfterRefusal].
const (
	CauseNeverHandedOut  checkers.Cause = "never-handed-out"
	CauseRejected        checkers.Cause = "rejected"
	CauseBrokerGaveUp    checkers.Cause = "broker-gave-up"
	CauseOvertaken       checkers.Cause = "overtaken"
	CauseBrokenGroupLock checkers.Cause = "broken-group-lock"
	CauseMisrouted       checkers.Cause = "misrouted"
	CauseNeverSent       checkers.Cause = "never-sent"
	CauseBeforeSend      checkers.Cause = "before-send"
	CauseEffectNeverSent checkers.Cause = "effect-never-sent"
	CauseBadChecksum     checkers.Cause = "bad-checksum"
	CauseRefusedSend     checkers.Cause = "refused-send"
)

// Causes of [checkers.Undecided].
const (
	CauseIncompleteDrain checkers.Cause = "incomplete-drain"
	CauseUnobserved      checkers.Cause = "unobserved"
	CauseAfterDrain      checkers.Cause = "after-drain"
	CauseUnknownReceive  checkers.Cause = "unknown-receive"
)

// Causes lists every cause, grouped by kind.
func Causes() []checkers.Cause {
	list := make([]checkers.Cause, len(catalogue))
	for i, entry := range catalogue {
		list[i] = entry.cause
	}
	return list
}

// KindOf returns the kind of finding that has a cause, or "" if none has.
func KindOf(c checkers.Cause) checkers.Kind {
	for _, entry := range catalogue {
		if entry.cause == c {
			return entry.kind
		}
	}
	return ""
}

type causeEntry struct {
	cause               checkers.Cause
	kind                checkers.Kind
	explanation, advice string
}

const (
	beIdempotent = "Make the handler idempotent."
	useInbox     = "Record the message's id in an inbox table, in the same transaction as the effect."
	reportIt     = "Keep this history and the server's logs, and take them to the broker's maintainers."
	adaptOrAsk   = "Make the handler idempotent; if the broker promises otherwise, take this history to its maintainers."
)

var catalogue = []causeEntry{
	{CauseUnconfirmedSend, checkers.Lost,
		"Sends returned without a word from the broker, so those that never reached it looked like successes.",
		"Turn on publisher confirms, and resend whatever is not confirmed."},
	{CauseAutoAck, checkers.Lost,
		"The broker removes a message as it hands it out, so one that is in transit or unprocessed when the consumer or its connection fails is gone.",
		"Acknowledge by hand, after processing."},
	{CauseAckBeforeProcessing, checkers.Lost,
		"The consumer acknowledged the message first, and then never processed it.",
		"Process first and acknowledge afterwards, and make the handler idempotent."},
	{CauseNotCommitted, checkers.Lost,
		"The consumer did its work and its acknowledgement removed the message, but an effect was never committed.",
		"Commit first and acknowledge afterwards, with an inbox in the same transaction."},
	{CauseTransient, checkers.Lost,
		"The messages were transient, and the broker restarted before they were processed.",
		"Send persistent messages to a durable queue."},
	{CauseLengthLimit, checkers.Lost,
		"The queue drops its oldest messages when it is over its length limit.",
		"Have a full queue refuse new messages instead, or raise the limit."},
	{CauseExpiry, checkers.Lost,
		"The queue drops messages at an age that these reached.",
		"Lengthen the time to live, or send expired messages to a dead-letter queue."},
	{CauseDeliveryLimit, checkers.Lost,
		"The queue drops a message after a number of deliveries, and those that a fault cuts short count too.",
		"Add a dead-letter queue, or raise the delivery limit."},
	{CauseDiscarded, checkers.Lost,
		"The consumer rejected the message, and the queue has no dead-letter queue to keep it.",
		"Add a dead-letter queue."},
	{CauseSplitCluster, checkers.Lost,
		"The cluster was split, and what one side had acknowledged was gone once the sides had joined again.",
		"Use a queue that acknowledges only what a majority has stored; if this is one, take this history to the broker's maintainers."},
	{CauseArrivedCorrupt, checkers.Lost,
		"The message never arrived intact, and a damaged body claimed to be it or had lost its id.",
		"Find what damages the bodies."},
	{CauseUnexplainedLoss, checkers.Lost,
		"The broker had the message and dropped it, and none of the queue's settings accounts for that.",
		reportIt},

	{CauseNeverHandedOut, checkers.Stuck,
		"The broker still reported messages that it would not deliver, although every fault was healed and every lease waited out.",
		"Look on the broker for a lease, lock or group that is never released."},

	{CauseRejected, checkers.DeadLettered,
		"The consumer rejected the message.",
		"Give the dead-letter queue a reader, and let the scenario expect dead letters."},
	{CauseBrokerGaveUp, checkers.DeadLettered,
		"The broker moved the message to the dead-letter queue, as it does at a delivery, length or age limit.",
		"Raise the limit, since deliveries that a fault cuts short count too, or let the scenario expect dead letters."},

	{CauseEffectWithoutAck, checkers.Duplicated,
		"An effect was committed, its acknowledgement was never confirmed, and the next delivery made the effect again.",
		useInbox},
	{CauseEffectDespiteAck, checkers.Duplicated,
		"The broker accepted the acknowledgement, so the handler had no reason to roll back, yet another delivery made the effect too.",
		useInbox},
	{CauseNotRolledBack, checkers.Duplicated,
		"A delivery's work was undone in one place but stayed in another, where the next delivery repeated it.",
		"Give an effect that cannot be rolled back, such as an HTTP call, an idempotency key, or make it from an outbox."},
	{CauseEffectOfResend, checkers.Duplicated,
		"The broker stored two copies of the message, and each took effect.",
		"Keep an inbox of the sender's own ids, or use a queue that deduplicates for longer than producers retry."},
	{CauseUnexplainedEffect, checkers.Duplicated,
		"The message took effect more than once, and the history does not show two deliveries behind that.",
		useInbox},

	{CauseAckLost, checkers.Duplicated,
		"The consumer's acknowledgement was not confirmed, and the broker delivered the message again.",
		beIdempotent},
	{CauseLeaseExpired, checkers.Duplicated,
		"The lease could have run out before the broker had an acknowledgement.",
		"Make the handler idempotent, and lengthen or extend the lease if handlers are slow."},
	{CauseConnectionEnded, checkers.Duplicated,
		"The consumer's connection ended or was disturbed, which gives back its unacknowledged messages.",
		beIdempotent},
	{CauseReturned, checkers.Duplicated,
		"A consumer gave the message back.",
		"Make the handler idempotent, or leave no effect behind when giving a message back."},
	{CauseAutoAckInterrupted, checkers.Duplicated,
		"The broker removes a message as it hands it out, but a fault or the end of the connection could have interrupted that.",
		beIdempotent},
	{CauseProducerResend, checkers.Duplicated,
		"The producer sent the message more than once, and the broker stored more than one copy.",
		"Make the handler idempotent, or use a queue that deduplicates for longer than producers retry."},
	{CauseHiddenResend, checkers.Duplicated,
		"The SDK can send a message twice within one call, and the broker stored both copies.",
		"Make the handler idempotent, or turn on the broker's duplicate detection."},
	{CauseNotDeduplicated, checkers.Duplicated,
		"The broker stored two copies that both reached it within its deduplication window.",
		reportIt},
	{CauseConcurrentLeases, checkers.Duplicated,
		"The broker handed the message to a second consumer while the first held its lease and was still working on it.",
		"Make the handler safe to run twice at once; if the broker promises otherwise, take this history to its maintainers."},
	{CauseEarlyRedelivery, checkers.Duplicated,
		"The broker delivered the message again before its lease can have run out.",
		adaptOrAsk},
	{CauseAfterConfirmedAck, checkers.Duplicated,
		"The broker confirmed an acknowledgement within the lease, and afterwards delivered the message again.",
		adaptOrAsk},
	{CauseDespiteConfirmedAck, checkers.Duplicated,
		"The broker delivered the message again either while its lease held or after confirming its acknowledgement; the history cannot tell which.",
		adaptOrAsk},
	{CauseUnexplainedDuplicate, checkers.Duplicated,
		"Nothing in the history gave the broker a reason to deliver the message again.",
		adaptOrAsk},

	{CauseOvertaken, checkers.Reordered,
		"A message of the same group that was sent later was delivered earlier.",
		"Use a queue that orders each group, or let the handler cope with any order."},
	{CauseBrokenGroupLock, checkers.Reordered,
		"The broker handed the message out before an earlier one of its group was settled or given back, so the two could take effect in either order.",
		reportIt},

	{CauseNeverSent, checkers.Unexpected,
		"The broker delivered something that this run never sent.",
		"Make sure that nothing else writes to the queue; if nothing does, take this history to the broker's maintainers."},
	{CauseMisrouted, checkers.Unexpected,
		"The message was delivered by a destination that it was not routed to.",
		"Check the bindings and filters of that destination; if they are right, take this history to the broker's maintainers."},
	{CauseBeforeSend, checkers.Unexpected,
		"The message was delivered before its send began.",
		"Make sure that the queue began empty and that the history's times come from one clock."},
	{CauseEffectNeverSent, checkers.Unexpected,
		"There is an effect of a message that this run never sent.",
		"Make sure that nothing else writes where the effects are read."},

	{CauseBadChecksum, checkers.Corrupted,
		"A delivered body bears this run's mark but fails its checksum.",
		"Look for something between producer and consumer that rewrites bodies; if there is none, take this history to the broker's maintainers."},

	{CauseRefusedSend, checkers.DeliveredAfterRefusal,
		"The producer was told that the send had not happened, yet the message was delivered.",
		"Treat that error as an unknown outcome, and take this history to the broker's maintainers."},

	{CauseIncompleteDrain, checkers.Undecided,
		"The messages are missing, but without a complete drain they may still be in the queue.",
		"Find out why the drain did not complete, and run again."},
	{CauseUnobserved, checkers.Undecided,
		"The messages lack an effect, but without a complete observation it may only have gone unseen.",
		"Find out why the effects could not be read, and run again."},
	{CauseAfterDrain, checkers.Undecided,
		"The messages are missing, but they were still on their way when the drain ran.",
		"Stop every producer and consumer before the drain begins."},
	{CauseUnknownReceive, checkers.Undecided,
		"The messages are missing, but a receive with an unknown outcome may have taken each of them.",
		"Acknowledge a message only after recording it, so that a lost reply cannot remove it."},
}

// kindOf returns the kind that a cause has at this destination.
func (q *destination) kindOf(c checkers.Cause) checkers.Kind {
	if KindOf(c) == checkers.Duplicated && q.hasEffects() && !ofEffects(c) {
		return checkers.Redelivered
	}
	return KindOf(c)
}

// promiseAgainst returns the promise that rules a cause out, if any does.
func promiseAgainst(cause checkers.Cause) checkers.Promise {
	switch cause {
	case CauseNotDeduplicated:
		return checkers.Deduplication
	case CauseConcurrentLeases, CauseEarlyRedelivery, CauseUnexplainedDuplicate:
		return checkers.ExclusiveLeases
	case CauseAfterConfirmedAck:
		return checkers.FinalAcks
	case CauseDespiteConfirmedAck:
		return checkers.LeasesOrAcks
	case CauseOvertaken:
		return checkers.GroupOrder
	case CauseBrokenGroupLock:
		return checkers.LockedGroups
	default:
		return ""
	}
}
