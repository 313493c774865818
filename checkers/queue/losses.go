package queue

import (
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// trace is the last that was seen of a message that is missing.
type trace struct {
	checkers.Trace
	// delivery is its last genuine one, or 0.
	delivery ref
}

func (j *judge) lastTrace() (last trace) {
	if a := j.sends.acknowledged(); a != nil {
		last.At, last.Acknowledged = a.end, true
	}
	for _, row := range slices.Backward(j.rows) {
		if j.isGenuine(row) {
			last.At, last.Delivered, last.delivery = j.deliveries.at(row).seen, true, row
			break
		}
	}
	return last
}

func (j *judge) flagMissing(cause checkers.Cause, last trace, byCount bool) {
	j.flag(last.At, evidence{cause: cause, message: j.row, delivery: last.delivery, byCount: byCount})
	if j.hasEffects() && KindOf(cause) == checkers.Lost {
		for _, observer := range j.lacking(j.row) {
			j.effectCounts[observer].Lost++
		}
	}
}

// judgeMissing judges the message in hand, which was neither processed nor
// dead-lettered. Where messages have effects, one that lacks any was not processed.
func (j *judge) judgeMissing() {
	last := j.lastTrace()
	switch absence := j.proof.Absence(last.Trace); {
	case absence == checkers.NotOwed:
	case absence == checkers.Undrained:
		j.flagMissing(CauseIncompleteDrain, last, false)
	case absence == checkers.Unobserved:
		j.flagMissing(CauseUnobserved, last, false)
	case absence == checkers.TooLate:
		j.flagMissing(CauseAfterDrain, last, false)
	case absence == checkers.Gone && j.takenUnseen() == 0, j.surelyRemoved(last):
		j.flagMissing(j.lossCause(last), last, false)
	default:
		j.missing.add(j.row)
	}
}

// takenUnseen is how many messages may have left the queue in replies that
// never came, where the history would count that as their delivery.
func (j *judge) takenUnseen() int {
	switch {
	case !j.dequeuesOnly():
		return 0
	case j.drain.InDoubt:
		return math.MaxInt32
	default:
		return j.openReceives
	}
}

// surelyRemoved says that the message in hand cannot be among those that the
// broker still holds: its only copy was acknowledged.
func (j *judge) surelyRemoved(last trace) bool {
	if last.delivery == 0 || j.contract.HiddenResend || len(j.sends)-j.sends.count(failed) > 1 {
		return false
	}
	return j.contract.AutoAck || j.isConfirmed(j.deliveries.at(last.delivery), j.leaseEnd(last.delivery, never))
}

// judgeMissingByCount shares out the missing messages that cannot be told
// apart. As many as the broker still holds are stuck, and as many as unanswered
// receives can have taken are undecided. That the rest are lost is proven,
// though not which they are.
func (j *judge) judgeMissingByCount() {
	stuck, unseen := j.drain.Remaining, j.takenUnseen()
	byCount := int(j.missing.last) > stuck && int(j.missing.last)-stuck > unseen
	j.byCount = byCount
	// One that was handed out and never came back is the likeliest to be stuck.
	for _, handedOut := range []bool{true, false} {
		for i := ref(1); i <= j.missing.last; i++ {
			j.take(*j.missing.at(i))
			switch last := j.lastTrace(); {
			case handedOut != (last.delivery != 0):
			case stuck > 0:
				stuck--
				j.flagMissing(CauseNeverHandedOut, last, byCount)
			case unseen > 0:
				unseen--
				j.flagMissing(CauseUnknownReceive, last, byCount)
			default:
				j.flagMissing(j.lossCause(last), last, byCount)
			}
		}
	}
}

// lossCause names what best accounts for the loss of the message in hand:
// first what its own events show, then a setting together with a fault that
// could have brought it into play, then a setting alone.
func (j *judge) lossCause(last trace) checkers.Cause {
	if cause := j.witnessedLossCause(last); cause != "" {
		return cause
	}
	c, sent := &j.contract, j.sends[0].start
	undelivered := last.delivery == 0
	unconfirmed := undelivered && c.UnconfirmedSends
	handedOutUnseen := undelivered && c.AutoAck && !j.dequeuesOnly()
	sender := j.clients.at(j.sends[0].client)
	switch {
	case unconfirmed && j.faults.firstOn(sender, sent, last.At) != nil:
		return CauseUnconfirmedSend
	case c.Transient && j.faults.restarts.first(max(sent, j.heldSince(last)), never) != nil:
		return CauseTransient
	case c.MaxLength > 0 && int(j.attempts.last) > c.MaxLength:
		return CauseLengthLimit
	case c.Expiry > 0 && j.drain.End-sent >= c.Expiry:
		return CauseExpiry
	case handedOutUnseen:
		return CauseAutoAck
	case unconfirmed:
		return CauseUnconfirmedSend
	case c.MaxDeliveries > 0 && !c.DeadLetters && j.faults.ofAnyKind.first(sent, never) != nil:
		return CauseDeliveryLimit
	case j.faults.splits.first(0, never) != nil:
		// A side that lost can go on confirming for some time after the heal.
		return CauseSplitCluster
	case undelivered && j.namelessCorrupt > 0:
		j.namelessCorrupt--
		return CauseArrivedCorrupt
	default:
		return CauseUnexplainedLoss
	}
}

// heldSince is a time at which the broker had not yet lost the message.
func (j *judge) heldSince(last trace) time.Duration {
	if last.delivery == 0 {
		return 0
	}
	return j.deliveries.at(last.delivery).since
}

func (j *judge) witnessedLossCause(last trace) checkers.Cause {
	c := &j.contract
	var acked, worked, corrupt bool
	deliveries := 0
	for _, row := range j.rows {
		d := j.deliveries.at(row)
		corrupt = corrupt || d.flags.has(isCorrupt)
		if j.isGenuine(row) {
			acked = acked || d.ack != notBegun && d.ack != failed
			worked = worked || d.flags.has(isProcessed)
			deliveries = max(deliveries+1, int(d.count))
		}
	}
	switch {
	case last.delivery != 0 && c.AutoAck:
		return CauseAutoAck
	case acked && worked:
		return CauseNotCommitted
	case acked:
		return CauseAckBeforeProcessing
	case corrupt:
		return CauseArrivedCorrupt
	case !c.DeadLetters && j.wasRejected():
		return CauseDiscarded
	case !c.DeadLetters && c.MaxDeliveries > 0 && deliveries >= c.MaxDeliveries:
		return CauseDeliveryLimit
	default:
		return ""
	}
}
