package queue

import (
	"cmp"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
)

// judgeEffects counts the effects of the message in hand, gives a cause to each
// that repeats another, and says whether it has every effect that it should.
func (j *judge) judgeEffects() (complete bool) {
	j.made = j.effectsOf(j.row, j.made)
	observers := 0
	for i, e := range j.made {
		counts := &j.effectCounts[e.observer]
		counts.Committed += int(e.count)
		if i > 0 && j.made[i-1].observer == e.observer {
			j.flagEffects(j.repeatCause(j.made[i-1], e), j.made[i-1], e, 1)
		} else {
			observers++
		}
		j.flagEffects(CauseUnexplainedEffect, e, e, int(e.count)-1)
	}
	return observers == len(j.observers)
}

// flagEffects counts n effects that repeat the first.
func (j *judge) flagEffects(cause checkers.Cause, first, second effect, n int) {
	if n == 0 {
		return
	}
	at := j.now
	if second.delivery != 0 {
		at = j.deliveries.at(second.delivery).seen
	}
	j.effectCounts[second.observer].Duplicated += n
	j.counts.Duplicated += n
	j.flag(at, evidence{cause: cause, message: j.row, prior: first.delivery, delivery: second.delivery, observer: second.observer})
	j.count(cause, at, n-1)
}

// repeatCause explains an effect by the one before it.
func (j *judge) repeatCause(first, second effect) checkers.Cause {
	if first.delivery == 0 || first.delivery == second.delivery {
		return CauseUnexplainedEffect
	}
	a, b := j.deliveries.at(first.delivery), j.deliveries.at(second.delivery)
	copyA, copyB := j.copies.get(first.delivery), j.copies.get(second.delivery)
	switch {
	case j.undoneElsewhere(j.made, first.delivery) >= 0 || j.undoneElsewhere(j.made, second.delivery) >= 0:
		return CauseNotRolledBack
	case a.attempt != b.attempt && a.attempt != 0 && b.attempt != 0, copyA != copyB && copyA != 0 && copyB != 0:
		return CauseEffectOfResend
	case j.ackAnswered(a):
		return CauseEffectDespiteAck
	default:
		return CauseEffectWithoutAck
	}
}

// undoneElsewhere returns an observer at which a delivery that was not
// acknowledged left no effect, although another delivery did, or else -1.
func (q *destination) undoneElsewhere(made []effect, delivery ref) int32 {
	if q.deliveries.at(delivery).ack == succeeded {
		return -1
	}
	for _, observer := range q.observers {
		// An effect whose delivery is not known would come first, and may be this one's.
		first, unknown := findEffect(made, observer, 0)
		_, own := findEffect(made, observer, delivery)
		if !own && !unknown && first < len(made) && made[first].observer == observer {
			return observer
		}
	}
	return -1
}

// findEffect searches a list from [destination.effectsOf].
func findEffect(made []effect, observer int32, delivery ref) (int, bool) {
	return slices.BinarySearchFunc(made, effect{observer: observer, delivery: delivery}, compareEffects)
}

func compareEffects(a, b effect) int {
	return cmp.Or(cmp.Compare(a.observer, b.observer), cmp.Compare(a.delivery, b.delivery))
}

// lacking lists the observers that saw no effect of a message.
func (q *destination) lacking(message ref) (observers []int32) {
	made := q.effectsOf(message, nil)
	for _, observer := range q.observers {
		if i, _ := findEffect(made, observer, 0); i == len(made) || made[i].observer != observer {
			observers = append(observers, observer)
		}
	}
	return observers
}

// judgeStrayEffects flags the effects of a message that was never sent here.
func (j *judge) judgeStrayEffects() {
	for _, e := range j.effectsOf(j.row, j.made) {
		j.flag(j.now, evidence{cause: CauseEffectNeverSent, message: j.row, observer: e.observer})
		j.count(CauseEffectNeverSent, j.now, int(e.count)-1)
		j.counts.Unexpected += int(e.count)
	}
}
