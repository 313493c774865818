package simulator

import (
	"context"
	"time"
)

// attemptWindow is how long a receive can be repeated.
const attemptWindow = 5 * time.Minute

// ReceiveOptions describes a receive. The zero value leases one message for
// the queue's usual time.
type ReceiveOptions struct {
	// Max is the most messages to take; zero means one.
	Max int
	// Lease replaces [Config.Lease]. Sessions ignore it.
	Lease *time.Duration
	// Delete removes the messages as they are handed out, with no lease or token.
	Delete bool
	// AttemptID makes the receive repeatable: for five minutes, and while all
	// its leases last, another with the same ID restarts them and gets the same
	// deliveries. Sessions ignore it.
	AttemptID string
}

// Delivery is a message that was handed out.
type Delivery struct {
	Stored
	// Token is new for each delivery.
	Token Token
	// LeasedAt is when the token was issued, and LeasedUntil when the lease, or
	// the session's lock, runs out.
	LeasedAt, LeasedUntil time.Time
}

// attempt is a receive that may be repeated.
type attempt struct {
	tokens []Token
	at     time.Time
}

// Receive blocks until it can return at least one delivery. Blocked calls are
// served oldest first. It fails with the context's error, [ErrNoQueue] or
// [ErrSessionRequired], and has then taken nothing. It can succeed just as the
// context ends: see [Queue.ReleaseUnseen].
func (q *Queue) Receive(ctx context.Context, o ReceiveOptions) ([]Delivery, error) {
	if q.beliefs != nil {
		return q.receiveFromReplicas(ctx, o)
	}
	return q.b.awaitDeliveries(ctx, &q.waiters, func() ([]Delivery, error) { return q.take(o) })
}

// TryReceive is [Queue.Receive] without the wait, so it may return nothing.
func (q *Queue) TryReceive(o ReceiveOptions) ([]Delivery, error) {
	q.b.lock()
	defer q.b.unlock()
	return q.take(o)
}

func (b *Broker) awaitDeliveries(ctx context.Context, l *waitlist, take func() ([]Delivery, error)) (taken []Delivery, err error) {
	if ended := b.await(ctx, l, func() bool {
		taken, err = take()
		return len(taken) > 0 || err != nil
	}); ended != nil {
		return nil, ended
	}
	return taken, err
}

func (q *Queue) take(o ReceiveOptions) ([]Delivery, error) {
	switch {
	case q.deleted:
		return nil, ErrNoQueue
	case q.config.Ordering == Sessions:
		return nil, ErrSessionRequired
	}
	until := q.b.now.Add(q.config.Lease)
	if o.Lease != nil {
		until = q.b.now.Add(*o.Lease)
	}
	if again := q.repeat(o.AttemptID, until); again != nil {
		return again, nil
	}
	taken := q.b.bugs.leaseAgain(q.latest, until)
	if q.beliefs != nil && !o.Delete {
		taken = q.takeAtReplica(taken, o, until)
	} else {
		taken = q.takeReady(taken, o, until)
	}
	if len(taken) > 0 && o.AttemptID != "" {
		tokens := make([]Token, len(taken))
		for i := range taken {
			tokens[i] = taken[i].Token
		}
		q.receives.put(o.AttemptID, attempt{tokens, q.b.now}, q.b.now)
	}
	return taken, nil
}

func (q *Queue) takeReady(taken []Delivery, o ReceiveOptions, until time.Time) []Delivery {
	for len(taken) < max(o.Max, 1) && len(q.open) > 0 {
		taken = q.takeFrom(q.open[0], taken, o, until)
	}
	return taken
}

// repeat returns the deliveries of an earlier receive, if they all still stand.
func (q *Queue) repeat(attemptID string, until time.Time) []Delivery {
	earlier, _ := q.receives.get(attemptID, q.b.now, attemptWindow)
	for _, t := range earlier.tokens {
		if _, err := q.leasedTo(t); err != nil {
			return nil
		}
	}
	var again []Delivery
	for _, t := range earlier.tokens {
		e := q.entries[t.messageID()]
		q.b.schedule(&e.timer, until)
		again = append(again, Delivery{Stored: e.Stored, Token: t, LeasedAt: earlier.at, LeasedUntil: until})
	}
	return again
}

// takeFrom appends a group's ready messages to taken, as far as o allows.
func (q *Queue) takeFrom(g *group, taken []Delivery, o ReceiveOptions, until time.Time) []Delivery {
	blocker := g.firstBlocking()
	for len(taken) < max(o.Max, 1) && len(g.ready) > 0 {
		e := g.ready[0]
		if !e.mayPass(blocker) {
			// Its chances are few, so it takes each, as LocalStack does.
			if q.b.bugs[breaksGroupLock] == nil {
				break
			}
			blocker = nil
		}
		if q.config.MoveOnReceive && e.giveUp() {
			continue
		}
		e.deliveredHere = true
		if q.config.Ordering == Groups {
			e.turn = q.b.nextID()
		}
		if e.Deliveries++; e.Deliveries == 1 {
			e.FirstDelivered = q.b.now
		}
		if o.Delete {
			e.remove()
			taken = append(taken, Delivery{Stored: e.Stored})
			continue
		}
		e.detach()
		e.attach(leased)
		e.firstLease = e.lastLease + 1
		taken = append(taken, e.newLease(until))
		if g.holder != nil {
			g.holder.latest = e
			q.b.bugs.shorten(q, &g.holder.timer)
			continue
		}
		q.latest = e
		q.b.schedule(&e.timer, until)
		q.b.bugs.shorten(q, &e.timer)
	}
	return taken
}

func (e *entry) newLease(until time.Time) Delivery {
	e.lastLease++
	return Delivery{Stored: e.Stored, Token: e.queue.token(e.ID, e.lastLease), LeasedAt: e.queue.b.now, LeasedUntil: until}
}
