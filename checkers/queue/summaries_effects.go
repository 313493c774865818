package queue

import (
	"fmt"
	"strings"

	"github.com/oncecheck/oncecheck/internal/words"
)

// repeatedEffect tells how a message came to have one effect twice.
func (t *summary) repeatedEffect() []string {
	place := t.observerName(t.observer)
	if t.cause == CauseUnexplainedEffect {
		return append(t.life(), "it took effect more than once in "+place+", and the history does not show two deliveries behind that")
	}
	closing := "both took effect in " + place
	if t.cause == CauseEffectOfResend {
		return append(t.resent(t.prior, t.delivery), closing)
	}
	clauses := append(t.handled(t.prior), "also "+t.delivered(t.delivery))
	if t.cause == CauseNotRolledBack {
		made, undone := t.effectsOf(t.message, nil), t.prior
		if t.undoneElsewhere(made, undone) < 0 {
			undone = t.delivery
			clauses = append(clauses, t.handled(undone)[1])
		}
		closing = fmt.Sprintf("the work of %s left nothing in %s, but %s", t.clientName(t.holder(undone)), t.observerName(t.undoneElsewhere(made, undone)), closing)
	}
	return append(clauses, closing)
}

// handled tells of a delivery and what came of its ack, in two clauses.
func (t *summary) handled(row ref) []string {
	d := t.deliveries.at(row)
	if d.ack == notBegun {
		return []string{t.delivered(row), "it was never acknowledged" + t.mention(", after ", t.faults.firstOn(t.clients.at(t.holder(row)), d.since, t.clients.connections.at(d.connection).end))}
	}
	acked := t.acked(row)
	if lease := t.contract.Lease; lease > 0 && d.ack == succeeded && d.ackTime > after(max(d.seen, t.renewed.get(row)), lease) {
		acked += ", after the " + words.ShortSeconds(lease) + " lease had run out"
	}
	return []string{t.delivered(row), acked}
}

// withoutEffect tells which effects a message lacks.
func (t *summary) withoutEffect() string {
	var places []string
	for _, observer := range t.lacking(t.message) {
		places = append(places, t.observerName(observer))
	}
	return "no effect was seen in " + strings.Join(places, " or ")
}

func (t *summary) observerName(observer int32) string { return t.head.Effects[observer].Name }
