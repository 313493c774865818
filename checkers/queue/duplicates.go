package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// duplicateScratch is memory that one message's judgement leaves to the next.
type duplicateScratch struct {
	releases releases
	stored   []storedCopy
	holds    []hold
}

// storedCopy is one copy of a message in the broker.
type storedCopy struct {
	// first is its first delivery.
	first   ref
	attempt int32
	// The broker received it within arrival.
	arrival checkers.Span
}

// judgeDuplicates gives one cause to each of j.live but one. It sorts them by
// the stored copy that they came from: every copy after the first is a resend,
// and every delivery of a copy after its first is a redelivery.
func (j *judge) judgeDuplicates() {
	if j.hasEffects() {
		j.counts.Redelivered += len(j.live) - 1
	} else {
		j.counts.Duplicated += len(j.live) - 1
	}
	j.releases = j.releasesOf(j.rows, j.releases)

	attemptsKnown, copiesKnown := true, true
	for _, row := range j.live {
		attemptsKnown = attemptsKnown && (j.deliveries.at(row).attempt != 0 || len(j.sends) == 1)
		copiesKnown = copiesKnown && j.copies.get(row) != 0
	}
	if !attemptsKnown {
		j.judgeRedeliveries(j.live, j.sends, j.contract.HiddenResend)
		return
	}
	byCopy := func(a, b ref) int {
		order := cmp.Compare(j.origin(j.deliveries.at(a)).number, j.origin(j.deliveries.at(b)).number)
		if order == 0 && copiesKnown {
			return cmp.Compare(j.copies.get(a), j.copies.get(b))
		}
		return order
	}
	slices.SortFunc(j.live, func(a, b ref) int { return cmp.Or(byCopy(a, b), cmp.Compare(a, b)) })

	j.stored = j.stored[:0]
	for rest := j.live; len(rest) > 0; {
		n := 1
		for n < len(rest) && byCopy(rest[0], rest[n]) == 0 {
			n++
		}
		from := j.origin(j.deliveries.at(rest[0]))
		j.stored = append(j.stored, storedCopy{first: rest[0], attempt: from.number, arrival: j.arrival(from, rest[0])})
		if n > 1 {
			j.judgeRedeliveries(rest[:n], attempts{*from}, j.contract.HiddenResend && !copiesKnown)
		}
		rest = rest[n:]
	}
	if len(j.stored) > 1 {
		j.judgeResends()
	}
}

// arrival bounds when the broker received the copy that a delivery came from.
// A send that is unknown, unconfirmed or made twice can land after it has ended.
func (j *judge) arrival(from *attempt, first ref) checkers.Span {
	latest := j.deliveries.at(first).seen
	if from.outcome == succeeded && !j.contract.UnconfirmedSends && !j.contract.HiddenResend {
		latest = min(latest, from.end)
	}
	return checkers.Span{Start: from.start, End: latest}
}

// judgeResends gives a cause to each stored copy but the first to arrive.
func (j *judge) judgeResends() {
	slices.SortFunc(j.stored, func(a, b storedCopy) int {
		return cmp.Or(cmp.Compare(a.arrival.End, b.arrival.End), cmp.Compare(a.first, b.first))
	})
	// Of the copies so far, nearest began last: if any is within the window, it is.
	nearest := j.stored[0]
	siblings := map[int32]ref{nearest.attempt: nearest.first}
	for _, this := range j.stored[1:] {
		switch sibling := siblings[this.attempt]; {
		case sibling != 0 && !j.contract.HiddenResend:
			j.flagDelivery(CauseUnexplainedDuplicate, this.first, sibling)
		case j.mustDeduplicate(min(nearest.arrival.Start, this.arrival.Start), this.arrival.End):
			j.flagDelivery(CauseNotDeduplicated, this.first, nearest.first)
		case sibling != 0:
			j.flagDelivery(CauseHiddenResend, this.first, sibling)
		default:
			j.flagDelivery(CauseProducerResend, this.first, nearest.first)
		}
		siblings[this.attempt] = this.first
		if this.arrival.Start > nearest.arrival.Start {
			nearest = this
		}
	}
}

// mustDeduplicate says that the broker has promised to keep only one of the
// copies that reach it within this stretch of time.
func (j *judge) mustDeduplicate(from, to time.Duration) bool {
	window := j.contract.DeduplicationWindow
	if j.contract.Transient && j.faults.restarts.first(from, to) != nil {
		return false
	}
	return window > 0 && to-from < window-checkers.Slack(window)
}
