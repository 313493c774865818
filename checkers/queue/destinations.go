package queue

import (
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// destination is the ledger as one queue or subscription sees it. Sends, clients
// and faults are kept once for all of them.
type destination struct {
	*ledger
	// name is empty if there is only one.
	name     string
	place    int
	contract history.Contract
	drain    checkers.Drain
	// lastDelivery holds, by message, its latest one here. That links to the earlier.
	lastDelivery column[ref]
	// latest and indexedTo serve [destination.latestDelivery].
	latest    map[holding]ref
	indexedTo map[ref]ref
	// observers lists the effects that its consumers make.
	observers []int32
}

// routing is the part of the ledger that knows which message is owed where.
type routing struct {
	known        history.Destinations
	destinations []*destination
	// routes lists the distinct routes. The first leads to every destination.
	routes   []history.Route
	routeIDs map[history.Route]ref
	// placeOf holds, by delivery, the place of its destination.
	placeOf column[uint8]
	// draining lists the destinations with a drain under way.
	draining   []*destination
	drainBegun bool
}

func (l *ledger) addDestinations() (err error) {
	if l.known, err = l.head.ResolveDestinations(); err != nil {
		return err
	}
	for place, d := range l.known.List {
		l.destinations = append(l.destinations, &destination{
			ledger: l, name: l.known.ShownName(place), place: place, contract: d.Contract, latest: map[holding]ref{}, indexedTo: map[ref]ref{},
		})
	}
	for i, observer := range l.head.Effects {
		q, _ := l.destinationNamed(observer.Destination) // It has been checked.
		q.observers = append(q.observers, int32(i))
	}
	all, err := l.known.Route(nil)
	l.routes, l.routeIDs = []history.Route{all}, map[history.Route]ref{all: 0}
	return err
}

func (r *routing) hasSeveral() bool { return len(r.destinations) > 1 }

func (r *routing) destinationNamed(name string) (*destination, error) {
	place, err := r.known.Find(name)
	return r.destinations[place], err
}

func (r *routing) destinationOf(delivery ref) *destination {
	return r.destinations[r.placeOf.get(delivery)]
}

// routeTo returns the index of a send's route.
func (r *routing) routeTo(names []string) (ref, error) {
	route, err := r.known.Route(names)
	id, seen := r.routeIDs[route]
	if !seen && err == nil {
		id = ref(len(r.routes))
		r.routes, r.routeIDs[route] = append(r.routes, route), id
	}
	return id, err
}

func (q *destination) isOwed(m *message) bool { return m.route == 0 || q.routes[m.route].Has(q.place) }

// hasDelivered says that a message has arrived here intact.
func (q *destination) hasDelivered(message ref) bool {
	last := q.lastDelivery.get(message)
	return last != 0 && q.deliveries.at(last).flags.has(isDelivered)
}

// awaiting counts the destinations that have yet to deliver a message.
func (r *routing) awaiting(row ref, m *message) (n int) {
	for _, q := range r.destinations {
		if q.isOwed(m) && !q.hasDelivered(row) {
			n++
		}
	}
	return n
}

func (r *routing) recordDrain(e *history.Event) error {
	q, err := r.destinationNamed(e.Destination)
	if err != nil {
		return err
	}
	err = q.drain.Record(e)
	r.drainBegun, r.draining = true, slices.DeleteFunc(r.draining, func(other *destination) bool { return other == q })
	if q.drain.UnderWay() {
		r.draining = append(r.draining, q)
	}
	return err
}

// isDraining says that a client has a drain under way.
func (r *routing) isDraining(client string) bool {
	for _, q := range r.draining {
		if q.drain.IsRunBy(client) {
			return true
		}
	}
	return false
}

// drainSpan reaches from the start of the first drain to the end of the last.
func (l *ledger) drainSpan() (span checkers.Span) {
	for _, q := range l.destinations {
		if own := q.drain.Span; own != (checkers.Span{}) && (span == checkers.Span{} || own.Start < span.Start) {
			span.Start = own.Start
		}
		span.End = max(span.End, q.drain.End)
	}
	if len(l.draining) > 0 {
		span.End = l.now
	}
	return span
}

func (q *destination) hasEffects() bool { return len(q.observers) > 0 }

// dequeuesOnly says that the history shows no more of a consumer than a
// dequeue that removes the message, as Jepsen's do.
func (q *destination) dequeuesOnly() bool { return q.contract.AutoAck && !q.head.RecordsProcessing }
