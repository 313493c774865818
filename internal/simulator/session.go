package simulator

import (
	"context"
	"time"
)

// Session is the exclusive hold on one group of a queue with [Sessions]. Its
// lock stands in for the leases of all its deliveries, which are settled
// through the [Queue]. When the lock runs out they return, and count.
type Session struct {
	queue       *Queue
	group       *group
	timer       timer
	lockedUntil time.Time
	leased      map[*entry]struct{}
	latest      *entry // handed out last
	waiters     waitlist
	done        chan struct{}
}

// AcceptSession locks the named session, even if it has no messages. It fails
// with [ErrSessionHeld], [ErrNoSessions] or [ErrNoQueue].
func (q *Queue) AcceptSession(name string) (*Session, error) {
	q.b.lock()
	defer q.b.unlock()
	if err := q.checkSessions(); err != nil {
		return nil, err
	}
	g := q.group(name)
	if g.holder != nil {
		return nil, ErrSessionHeld
	}
	return q.hold(g), nil
}

// AcceptNextSession blocks until it can lock a session that has a ready
// message, and prefers the one whose message is oldest. It fails with the
// context's error, [ErrNoSessions] or [ErrNoQueue].
func (q *Queue) AcceptNextSession(ctx context.Context) (s *Session, err error) {
	if ended := q.b.await(ctx, &q.waiters, func() bool {
		if err = q.checkSessions(); err == nil && len(q.open) > 0 {
			s = q.hold(q.open[0])
		}
		return s != nil || err != nil
	}); ended != nil {
		return nil, ended
	}
	return s, err
}

func (q *Queue) checkSessions() error {
	switch {
	case q.deleted:
		return ErrNoQueue
	case q.config.Ordering != Sessions:
		return ErrNoSessions
	}
	return nil
}

func (q *Queue) hold(g *group) *Session {
	s := &Session{queue: q, group: g, leased: map[*entry]struct{}{}, done: make(chan struct{})}
	s.timer.owner = s
	s.restartLock()
	g.holder = s
	q.review(g)
	q.b.watchers++
	return s
}

// Name returns the session's group.
func (s *Session) Name() string { return s.group.name }

// Done is closed once the session has been closed or has lost its lock.
func (s *Session) Done() <-chan struct{} { return s.done }

// LockedUntil returns when the lock runs out unless it is renewed.
func (s *Session) LockedUntil() time.Time {
	s.queue.b.lock()
	defer s.queue.b.unlock()
	return s.lockedUntil
}

// Renew makes the lock last one [Config.Lease] from now and returns that time,
// or fails with [ErrSessionLost].
func (s *Session) Renew() (time.Time, error) {
	s.queue.b.lock()
	defer s.queue.b.unlock()
	if s.ended() {
		return time.Time{}, ErrSessionLost
	}
	s.restartLock()
	return s.lockedUntil, nil
}

// Receive is [Queue.Receive] for the session's messages, in order, whether or
// not earlier ones are settled. It fails with the context's error or
// [ErrSessionLost].
func (s *Session) Receive(ctx context.Context, o ReceiveOptions) ([]Delivery, error) {
	return s.queue.b.awaitDeliveries(ctx, &s.waiters, func() ([]Delivery, error) { return s.take(o) })
}

// TryReceive is [Session.Receive] without the wait, so it may return nothing.
func (s *Session) TryReceive(o ReceiveOptions) ([]Delivery, error) {
	s.queue.b.lock()
	defer s.queue.b.unlock()
	return s.take(o)
}

// Peek is [Queue.Peek] for the session's messages.
func (s *Session) Peek(from int64, limit int) []Stored {
	s.queue.b.lock()
	defer s.queue.b.unlock()
	first := Stored{Message: Message{Group: s.Name()}, Sequence: from}
	return peek(s.queue.bySession, first, limit, func(e *entry) bool { return e.Group == s.Name() })
}

// Close gives the session up. Its unsettled deliveries return and do not
// count. Closing a session that has ended does nothing.
func (s *Session) Close() {
	s.queue.b.lock()
	defer s.queue.b.unlock()
	if !s.ended() {
		s.end(uncounted)
	}
}

func (s *Session) take(o ReceiveOptions) ([]Delivery, error) {
	if s.ended() {
		return nil, ErrSessionLost
	}
	taken := s.queue.b.bugs.leaseAgain(s.latest, s.lockedUntil)
	return s.queue.takeFrom(s.group, taken, o, s.lockedUntil), nil
}

func (s *Session) restartLock() {
	b := s.queue.b
	s.lockedUntil = b.now.Add(s.queue.config.Lease)
	b.schedule(&s.timer, s.lockedUntil)
}

func (s *Session) ended() bool { return s.group.holder != s }

func (s *Session) timeUp() { s.end(counted) }

func (s *Session) end(t tally) {
	b := s.queue.b
	for e := range s.leased {
		e.endLease(t)
	}
	s.group.holder = nil
	s.queue.review(s.group)
	b.timers.drop(&s.timer)
	b.watchers--
	b.signal(&s.waiters)
	close(s.done)
}
