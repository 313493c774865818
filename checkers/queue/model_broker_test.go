package queue_test

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// flaw is a way in which the model broker breaks its contract now and then.
type flaw int

const (
	correct flaw = iota
	dropsSend
	forgetsAck
	leasesTwice
	expiresEarly
	reordersGroup
	forgetsDeduplication
	breaksGroupLock
)

// modelBroker keeps its contract, and takes every liberty that this leaves it.
type modelBroker struct {
	dice
	contract
	flaw flaw
	// honoursStale lets an old receipt act on the present lease. Otherwise it
	// does nothing, and is answered with staleAnswer.
	honoursStale bool
	staleAnswer  history.Phase

	now    time.Duration
	queue  []*entry
	stored map[int64]time.Duration
	copies int64
}

type entry struct {
	send  history.Event
	copy  int64
	count int
	// holder has it until due.
	holder *link
	due    time.Duration
}

// link is a connection as the broker sees it.
type link struct{ closed bool }

type receipt struct {
	*entry
	count int
}

func (b *modelBroker) slips(f flaw) bool { return b.flaw == f && b.oneIn(4) }

func (b *modelBroker) store(send history.Event) {
	first, seen := b.stored[send.Msg]
	if seen && b.now-first < b.DeduplicationWindow && !b.slips(forgetsDeduplication) || b.slips(dropsSend) {
		return
	}
	b.stored[send.Msg] = b.now
	b.copies++
	at := len(b.queue)
	if !b.Ordered || b.slips(reordersGroup) {
		at = b.IntN(at + 1)
	}
	b.queue = slices.Insert(b.queue, at, &entry{send: send, copy: b.copies})
}

func (b *modelBroker) leased(e *entry) bool {
	return e.holder != nil && (b.Lease == 0 || b.now < e.due) && (!b.LeaseEndsOnDisconnect || !e.holder.closed)
}

func (b *modelBroker) handOut(to *link, limit int) (batch []receipt) {
	blocked := map[string]bool{}
	for _, e := range b.queue {
		if b.leased(e) && !b.slips(leasesTwice) {
			// A lock that belongs to a connection lets that one take more.
			own := b.GroupLock && b.LeaseEndsOnDisconnect && e.holder == to
			blocked[e.send.Group] = blocked[e.send.Group] || b.Ordered && !own && !b.slips(breaksGroupLock)
		} else if !blocked[e.send.Group] && len(batch) < limit {
			e.count++
			// The broker's clock counts whole milliseconds.
			e.holder, e.due = to, b.now.Truncate(ms)+b.Lease
			if b.slips(expiresEarly) {
				e.due = b.now + b.Lease/10
			}
			batch = append(batch, receipt{e, e.count})
		}
	}
	return batch
}

func (b *modelBroker) settle(op history.Op, r receipt) history.Phase {
	if !b.leased(r.entry) || r.count != r.entry.count && !b.honoursStale {
		return b.staleAnswer
	}
	switch {
	case op == history.Release:
		r.holder = nil
	case op == history.Extend:
		r.due = b.now.Truncate(ms) + b.Lease
	case !b.slips(forgetsAck):
		b.queue = slices.DeleteFunc(b.queue, func(e *entry) bool { return e == r.entry })
	}
	return history.OK
}
