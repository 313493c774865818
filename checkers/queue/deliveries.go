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
	r, m := l.mention(e)
	c := l.clients.named(e.Client)
	d := delivery{
		since:   max(e.Since, 0),
		seen:    e.Time,
		earlier: m.delivery,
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
	m.delivery = l.deliveries.add(d)
	if e.Delivery != 0 {
		l.deliveryIDs.put(e.Delivery, m.delivery)
	}
	if e.Copy != 0 {
		l.copies.set(m.delivery, e.Copy)
	}
	if r == nameless {
		l.keepUntagged(e, m.delivery)
	}
	if !d.flags.has(isSentinel) {
		l.progress(c, &l.faults.receivers)
		l.measureDelivery(m, &d)
	}
	return nil
}

func (l *ledger) measureDelivery(m *message, d *delivery) {
	l.timeline.current.delivered++
	if d.flags.has(isCorrupt) || m.flags.has(isDelivered) {
		return
	}
	m.flags |= isDelivered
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
	for _, kept := range l.untagged {
		if kept.Corrupt == e.Corrupt {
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
	r, m := l.mention(e)
	if e.Delivery == 0 {
		if row := l.latestDelivery(r, m, c.row); row != 0 {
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
func (l *ledger) latestDelivery(r ref, m *message, client ref) ref {
	const shortWalk = 16
	row := m.delivery
	for range shortWalk {
		if row == 0 || l.holder(row) == client {
			return row
		}
		row = l.deliveries.at(row).earlier
	}
	// Index a much-delivered message, so that no link is followed twice.
	for row := m.delivery; row > l.indexedTo[r]; row = l.deliveries.at(row).earlier {
		key := holding{r, l.holder(row)}
		l.latest[key] = max(l.latest[key], row)
	}
	l.indexedTo[r] = m.delivery
	return l.latest[holding{r, client}]
}

// holder returns the client that a delivery reached.
func (l *ledger) holder(row ref) ref {
	return l.clients.connections.at(l.deliveries.at(row).connection).client
}

// deliveriesOf lists a message's deliveries in the order they were seen,
// reusing the buffer given.
func (l *ledger) deliveriesOf(m *message, buffer []ref) []ref {
	buffer = buffer[:0]
	for r := m.delivery; r != 0; r = l.deliveries.at(r).earlier {
		buffer = append(buffer, r)
	}
	slices.Reverse(buffer)
	return buffer
}
