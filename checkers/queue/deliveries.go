package queue

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// delivery is one message reaching a consumer. The broker made it at some
// instant between since and seen.
type delivery struct {
	since, seen time.Duration
	// ackTime is when its ack ended if that succeeded, and else when it began.
	ackTime    time.Duration
	earlier    ref
	connection ref
	attempt    int32
	// count is the broker's count of deliveries, or 0.
	count uint16
	ack   outcome
	flags flags
}

func (l *ledger) receive(e *history.Event, is outcome) {
	c := l.clients.named(e.Client)
	if is == pending {
		c.receiveStart = e.Time
		l.openReceives++
		l.outages.receive.begin(e.Time)
		return
	}
	l.outages.receive.end(c.receiveStart, e.Time, is)
	if is == unknown {
		l.clients.connectionOf(c).troubled = true
	} else if l.openReceives > 0 {
		l.openReceives--
	}
	if is == succeeded {
		l.progress(c, &l.faults.receivers)
	} else {
		l.timeline.current.errors++
	}
}

func (l *ledger) deliver(e *history.Event) error {
	if e.Since > e.Time {
		return fmt.Errorf("it was seen before the broker can have made it, at %v", e.Since)
	}
	if e.Delivery != 0 && l.deliveryIDs.get(e.Delivery) != 0 {
		return fmt.Errorf("delivery %d has been made before", e.Delivery)
	}
	q, err := l.destinationNamed(e.Destination)
	if err != nil {
		return err
	}
	r, m := l.mention(e)
	c := l.clients.named(e.Client)
	c.reads(q)
	d := delivery{
		since:   max(e.Since, 0),
		seen:    e.Time,
		earlier: q.lastDelivery.get(r),
		attempt: int32(e.Attempt),
		count:   uint16(min(max(e.Count, 0), math.MaxUint16)),
		flags:   m.flags & isSentinel,
	}
	if e.Since == 0 {
		d.since = c.receiveStart
	}
	l.clients.connectionOf(c).wasAlive(d.since)
	d.connection = c.connection
	if e.Corrupt {
		d.flags = isCorrupt
	}
	if e.Dead {
		d.flags |= isDead
	}
	if r == nameless {
		d.flags |= isUntagged
	}
	deliveredBefore := q.hasDelivered(r)
	if deliveredBefore || !e.Corrupt {
		d.flags |= isDelivered
	}
	row := l.deliveries.add(d)
	q.lastDelivery.set(r, row)
	if q.place != 0 {
		l.placeOf.set(row, uint8(q.place))
	}
	if e.Delivery != 0 {
		l.deliveryIDs.put(e.Delivery, row)
	}
	if e.Copy != 0 {
		l.copies.set(row, e.Copy)
	}
	if r == nameless {
		l.keepUntagged(e, row)
	}
	if d.flags.has(isSentinel) {
		return nil
	}
	l.progress(c, &l.faults.receivers)
	l.timeline.current.delivered++
	if !deliveredBefore && !e.Corrupt && q.isOwed(m) {
		l.measureFirstDelivery(m, &d)
	}
	return nil
}

func (l *ledger) measureFirstDelivery(m *message, d *delivery) {
	if m.flags.has(isAcknowledged) {
		l.timeline.current.backlogChange--
	}
	if m.attempt != 0 && !d.flags.has(isDead) {
		l.timeline.observe(endToEndLatency, d.seen-m.origin)
	}
}

// keepUntagged keeps a delivery that names no message if it may become an
// example, since no second pass could find it by its id.
func (l *ledger) keepUntagged(e *history.Event, row ref) {
	alike := 0
	for other, kept := range l.untagged {
		if kept.Corrupt == e.Corrupt && l.destinationOf(other) == l.destinationOf(row) {
			alike++
		}
	}
	if alike < maxExamples && (l.sought == "" || l.sought == e.Label) {
		l.untagged[row] = *e
	}
}

func (l *ledger) process(e *history.Event) error {
	row, err := l.target(e, l.clients.named(e.Client))
	if row != 0 {
		l.deliveries.at(row).flags |= isProcessed
	}
	return err
}

// target finds the delivery that an event acts on.
func (l *ledger) target(e *history.Event, c *client) (ref, error) {
	r, _ := l.mention(e)
	if e.Delivery == 0 {
		var row ref
		for _, q := range c.destinations {
			row = max(row, q.latestDelivery(r, c.row))
		}
		if row != 0 {
			return row, nil
		}
		return 0, errors.New("the message has not been delivered to this client")
	}
	if row := l.deliveryIDs.get(e.Delivery); row != 0 {
		l.idsAlone = l.idsAlone || e.Msg == 0 && !l.deliveries.at(row).flags.has(isUntagged)
		return row, nil
	}
	return 0, fmt.Errorf("delivery %d has not been made", e.Delivery)
}

// holding is a message in the hands of a client.
type holding struct{ message, client ref }

// latestDelivery finds a client's latest delivery of a message, or returns 0.
func (q *destination) latestDelivery(r, client ref) ref {
	const shortWalk = 16
	last := q.lastDelivery.get(r)
	row := last
	for range shortWalk {
		if row == 0 || q.holder(row) == client {
			return row
		}
		row = q.deliveries.at(row).earlier
	}
	// Index a much-delivered message, so that no link is followed twice.
	for row := last; row > q.indexedTo[r]; row = q.deliveries.at(row).earlier {
		key := holding{r, q.holder(row)}
		q.latest[key] = max(q.latest[key], row)
	}
	q.indexedTo[r] = last
	return q.latest[holding{r, client}]
}

// holder returns the client that a delivery reached.
func (l *ledger) holder(row ref) ref {
	return l.clients.connections.at(l.deliveries.at(row).connection).client
}

// deliveriesOf lists a message's deliveries in the order they were seen,
// reusing the buffer given.
func (q *destination) deliveriesOf(message ref, buffer []ref) []ref {
	buffer = buffer[:0]
	for r := q.lastDelivery.get(message); r != 0; r = q.deliveries.at(r).earlier {
		buffer = append(buffer, r)
	}
	slices.Reverse(buffer)
	return buffer
}
