package queue

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// observations is the part of the ledger that follows committed effects.
type observations struct {
	// observerIDs numbers the header's effects by name.
	observerIDs map[string]int32
	effects     column[effect]
	// lastEffect holds, by message, its latest row of effects.
	lastEffect column[ref]

	observation checkers.Observation
}

// effect is some effects of one message, as one observer saw them.
type effect struct {
	earlier ref
	// delivery is the one that made them, or 0 if that is not known.
	delivery        ref
	observer, count int32
}

func newObservations(head history.Header) (observations, error) {
	o := observations{observerIDs: map[string]int32{}}
	for i, observer := range head.Effects {
		if observer.Total || observer.Ordered || observer.Announces != "" {
			return o, fmt.Errorf("the effect %q is a total, ordered or an announcement, which only a sweep can have", observer.Name)
		}
		o.observerIDs[observer.Name] = int32(i)
	}
	return o, nil
}

func (l *ledger) observe(e *history.Event) error {
	if len(l.head.Effects) == 0 {
		return errors.New("the header names no effects to observe")
	}
	return l.observation.Record(e)
}

func (l *ledger) effect(e *history.Event) error {
	observer, known := l.observerIDs[e.Label]
	switch {
	case !known:
		return fmt.Errorf("the header names no effect %q", e.Label)
	case e.Msg == 0:
		return errors.New("it names no message")
	case e.Count < 0 || e.Count >= math.MaxInt32:
		return errors.New("its count is out of range")
	}
	if err := l.observation.AdmitEffect(); err != nil {
		return err
	}
	made := l.deliveryIDs.get(e.Delivery)
	if e.Delivery != 0 && made == 0 {
		return fmt.Errorf("delivery %d has not been made", e.Delivery)
	}
	if made != 0 && !slices.Contains(l.destinationOf(made).observers, observer) {
		return fmt.Errorf("delivery %d came from a destination that does not have this effect", e.Delivery)
	}
	r, _ := l.mention(&history.Event{Msg: e.Msg}) // Its label is no name of the message.
	l.lastEffect.set(r, l.effects.add(effect{earlier: l.lastEffect.get(r), delivery: made, observer: observer, count: int32(max(e.Count, 1))}))
	return nil
}

// effectsOf lists a message's effects by observer, and then in the order of
// their deliveries, reusing the buffer given.
func (q *destination) effectsOf(message ref, buffer []effect) []effect {
	buffer = buffer[:0]
	for r := q.lastEffect.get(message); r != 0; r = q.effects.at(r).earlier {
		if e := q.effects.at(r); slices.Contains(q.observers, e.observer) {
			buffer = append(buffer, *e)
		}
	}
	slices.SortFunc(buffer, compareEffects)
	return buffer
}
