package queue

import (
	"time"

	"github.com/oncecheck/oncecheck/checkers"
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

	returns column[giveBack]
	// lastReturn holds, by delivery, its latest row of returns.
	lastReturn column[ref]
	// renewed holds, by delivery, the start of its last extension that surely held.
	renewed column[time.Duration]
	// ackBegun holds, by delivery, the start of its first ack. It is kept only
	// where groups are locked.
	ackBegun column[time.Duration]
	// idsAlone says that some request named its delivery but not its message.
	idsAlone bool
}

func newSettlements() settlements {
	return settlements{
		requests: map[requestKey]request{},
		begunOn:  map[unnumberedRequest]ref{},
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
		l.destinationOf(row).beginRequest(row, act)
		return nil
	}
	return l.destinationOf(row).endRequest(c, row, act, is)
}

func (q *destination) beginRequest(row ref, act action) {
	key := keyOfRequest(row, act)
	req, overlaps := q.requests[key]
	req.open++
	if overlaps {
		req.ambiguous = true
		q.requests[key] = req
		return
	}
	req.start = q.now
	switch act {
	case acking:
		d := q.deliveries.at(row)
		if d.ack == notBegun && q.contract.GroupLock {
			q.ackBegun.set(row, q.now)
		}
		if d.ack == notBegun || d.ack == failed {
			d.ack, d.ackTime = pending, q.now
		}
		if !d.flags.has(isSentinel) {
			q.outages.ack.begin(q.now)
		}
	case releasing, rejecting:
		req.giveBack = q.returns.add(giveBack{start: q.now, until: never, earlier: q.lastReturn.get(row), act: act, outcome: pending})
		q.lastReturn.set(row, req.giveBack)
	}
	q.requests[key] = req
}

func (q *destination) endRequest(c *client, row ref, act action, is outcome) error {
	key := keyOfRequest(row, act)
	req, ok := q.requests[key]
	if !ok {
		return checkers.ErrNeverStarted
	}
	if req.open--; req.open == 0 {
		delete(q.requests, key)
	} else {
		q.requests[key] = req
	}
	confirmed := is == succeeded && !q.contract.UnconfirmedAcks
	if conn := q.clients.connectionOf(c); confirmed {
		conn.wasAlive(req.start)
	} else if is == unknown {
		conn.troubled = true
	}
	switch act {
	case acking:
		q.endAck(q.deliveries.at(row), req, is)
	case extending:
		if confirmed && q.now < q.timerEnd(row) {
			q.renewed.set(row, req.start)
		}
	case releasing, rejecting:
		if back := q.returns.at(req.giveBack); !req.ambiguous {
			back.outcome = is
			if confirmed {
				back.until = q.now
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
