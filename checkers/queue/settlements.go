package queue

import (
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// action is what a consumer asks the broker to do with a delivery.
type action uint8

const (
	acking action = iota
	releasing
	rejecting
	extending
)

// settlements is the part of the ledger that follows those requests.
type settlements struct {
	requests map[requestKey]request
	// begunOn remembers the delivery meant by a request that gave no delivery
	// id, in case the client gets the message again before the request ends.
	begunOn map[unnumberedRequest]ref
	// latest and indexedTo serve [ledger.latestDelivery].
	latest    map[holding]ref
	indexedTo map[ref]ref

	returns column[giveBack]
	// lastReturn holds, by delivery, its latest row of returns.
	lastReturn column[ref]
	// renewed holds, by delivery, the start of its last extension that surely held.
	renewed column[time.Duration]
	// idsAlone says that some request named its delivery but not its message.
	idsAlone bool
}

func newSettlements() settlements {
	return settlements{
		requests:  map[requestKey]request{},
		begunOn:   map[unnumberedRequest]ref{},
		latest:    map[holding]ref{},
		indexedTo: map[ref]ref{},
	}
}

// requestKey packs a delivery and an action into what a map hashes fastest.
type requestKey uint64

func keyOfRequest(delivery ref, act action) requestKey {
	return requestKey(delivery)<<8 | requestKey(act)
}

type unnumberedRequest struct {
	message int64
	client  ref
	act     action
}

// request is a request under way.
type request struct {
	start    time.Duration
	giveBack ref
	// open counts the like requests under way on this delivery. Once there have
	// been two, an end cannot be matched with its start.
	open      int32
	ambiguous bool
}

// giveBack is a release or a rejection.
type giveBack struct {
	// It can have reached the broker from start to until, unless it failed.
	start, until time.Duration
	earlier      ref
	act          action
	outcome      outcome
}

func (l *ledger) settle(e *history.Event, act action, is outcome) error {
	c := l.clients.named(e.Client)
	row, err := l.target(e, c)
	if err != nil {
		return err
	}
	if e.Delivery == 0 {
		key := unnumberedRequest{e.Msg, c.row, act}
		if is == pending {
			l.begunOn[key] = row
		} else if begun, ok := l.begunOn[key]; ok {
			row = begun
			delete(l.begunOn, key)
		}
	}
	if is == pending {
		l.beginRequest(row, act)
		return nil
	}
	return l.endRequest(c, row, act, is)
}

func (l *ledger) beginRequest(row ref, act action) {
	key := keyOfRequest(row, act)
	req, overlaps := l.requests[key]
	req.open++
	if overlaps {
		req.ambiguous = true
		l.requests[key] = req
		return
	}
	req.start = l.now
	switch act {
	case acking:
		d := l.deliveries.at(row)
		if d.ack == notBegun || d.ack == failed {
			d.ack, d.ackTime = pending, l.now
		}
		if !d.flags.has(isSentinel) {
			l.outages.ack.begin(l.now)
		}
	case releasing, rejecting:
		req.giveBack = l.returns.add(giveBack{start: l.now, until: never, earlier: l.lastReturn.get(row), act: act, outcome: pending})
		l.lastReturn.set(row, req.giveBack)
	}
	l.requests[key] = req
}

func (l *ledger) endRequest(c *client, row ref, act action, is outcome) error {
	key := keyOfRequest(row, act)
	req, ok := l.requests[key]
	if !ok {
		return errNeverStarted
	}
	if req.open--; req.open == 0 {
		delete(l.requests, key)
	} else {
		l.requests[key] = req
	}
	confirmed := is == succeeded && !l.contract.UnconfirmedAcks
	if conn := l.clients.connectionOf(c); confirmed {
		conn.wasAlive(req.start)
	} else if is == unknown {
		conn.troubled = true
	}
	switch act {
	case acking:
		l.endAck(l.deliveries.at(row), req, is)
	case extending:
		if confirmed && l.now < l.timerEnd(row) {
			l.renewed.set(row, req.start)
		}
	case releasing, rejecting:
		if back := l.returns.at(req.giveBack); !req.ambiguous {
			back.outcome = is
			if confirmed {
				back.until = l.now
			}
		}
	}
	return nil
}

func (l *ledger) endAck(d *delivery, req request, is outcome) {
	switch {
	case is == succeeded && d.ack != succeeded:
		d.ack, d.ackTime = succeeded, l.now
	case d.ack == pending && !req.ambiguous:
		d.ack = is
	}
	if d.flags.has(isSentinel) {
		return
	}
	l.outages.ack.end(req.start, l.now, is)
	if is == succeeded {
		l.timeline.observe(ackLatency, l.now-req.start)
	} else {
		l.timeline.current.errors++
	}
}

// firstReturn returns a delivery's first release or rejection that did not
// surely fail, or nil.
func (l *ledger) firstReturn(row ref) (first *giveBack) {
	for r := l.lastReturn.get(row); r != 0; r = l.returns.at(r).earlier {
		if back := l.returns.at(r); back.outcome != failed {
			first = back
		}
	}
	return first
}
