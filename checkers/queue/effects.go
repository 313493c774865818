package queue

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// observations is the part of the ledger that follows committed effects.
type observations struct {
	// observers numbers the header's effects by name. It is empty if there are none.
	observers map[string]int32
	effects   column[effect]
	// lastEffect holds, by message, its latest row of effects.
	lastEffect column[ref]

	observation    outcome
	observed       checkers.Span
	observeProblem string
}

// effect is some effects of one message, as one observer saw them.
type effect struct {
	earlier ref
	// delivery is the one that made them, or 0 if that is not known.
	delivery        ref
	observer, count int32
}

func newObservations(head history.Header) (observations, error) {
	o := observations{observers: map[string]int32{}}
	for i, observer := range head.Effects {
		if observer.Total || observer.Ordered || observer.Announces != "" {
			return o, fmt.Errorf("the effect %q is a total, ordered or an announcement, which only a sweep can have", observer.Name)
		}
		o.observers[observer.Name] = int32(i)
	}
	return o, nil
}

func (o *observations) hasEffects() bool { return len(o.observers) > 0 }

func (l *ledger) observe(e *history.Event, is outcome) error {
	switch {
	case !l.hasEffects():
		return errors.New("the header names no effects to observe")
	case is == pending && l.observation != notBegun:
		return errors.New("the effects have been observed before")
	case is == pending:
		l.observed.Start = e.Time
	case l.observation != pending:
		return errNeverStarted
	}
	l.observation, l.observed.End, l.observeProblem = is, e.Time, e.Error
	return nil
}

func (l *ledger) effect(e *history.Event) error {
	observer, known := l.observers[e.Label]
	switch {
	case !known:
		return fmt.Errorf("the header names no effect %q", e.Label)
	case e.Msg == 0:
		return errors.New("it names no message")
	case e.Count < 0 || e.Count >= math.MaxInt32:
		return errors.New("its count is out of range")
	case l.observation > pending:
		return errors.New("it comes after the end of the observation")
	}
	made := l.deliveryIDs.get(e.Delivery)
	if e.Delivery != 0 && made == 0 {
		return fmt.Errorf("delivery %d has not been made", e.Delivery)
	}
	r, _ := l.mention(&history.Event{Msg: e.Msg}) // Its label is no name of the message.
	l.lastEffect.set(r, l.effects.add(effect{earlier: l.lastEffect.get(r), delivery: made, observer: observer, count: int32(max(e.Count, 1))}))
	return nil
}

// observationGap says in a sentence why the history does not prove that it has
// every effect. It is empty if there is that proof, or no need of it.
func (l *ledger) observationGap() string {
	const so = ", so effects may have gone unseen."
	switch {
	case !l.hasEffects():
		return ""
	case l.observation == notBegun:
		return "The effects were never observed" + so
	case l.observation == pending:
		return "The observation never ended" + so
	case l.observation != succeeded:
		return "The observation failed" + words.Aside(l.observeProblem) + so
	case l.observed.Start < l.drain.End || l.observed.Start < l.lastWork:
		return "The observation began before the consumers and the drain had finished" + so
	default:
		return ""
	}
}

// effectsOf lists a message's effects by observer, and then in the order of
// their deliveries, reusing the buffer given.
func (l *ledger) effectsOf(message ref, buffer []effect) []effect {
	buffer = buffer[:0]
	for r := l.lastEffect.get(message); r != 0; r = l.effects.at(r).earlier {
		buffer = append(buffer, *l.effects.at(r))
	}
	slices.SortFunc(buffer, compareEffects)
	return buffer
}
