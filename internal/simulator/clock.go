package simulator

import (
	"container/list"
	"context"
	"time"
)

// timer is something that the broker has to do at a set time.
type timer struct {
	slot
	due   time.Time
	owner interface{ timeUp() }
}

func (t *timer) before(u *timer) bool { return t.due.Before(u.due) }

func (b *Broker) schedule(t *timer, due time.Time) {
	t.due = due
	b.timers.put(t)
}

// lock begins an operation by catching up with the clock. Each timer runs as
// of its own time, so the outcome does not depend on when somebody looks.
func (b *Broker) lock() {
	b.mu.Lock()
	now := time.Now()
	for len(b.timers) > 0 && !b.timers[0].due.After(now) {
		t := b.timers[0]
		b.timers.drop(t)
		b.now = t.due
		t.owner.timeUp()
	}
	b.now = now
	b.serveWaiters() // ahead of the caller, who came later
}

// unlock ends an operation.
func (b *Broker) unlock() {
	b.serveWaiters()
	b.setAlarm()
	b.mu.Unlock()
}

// setAlarm makes sure that the next timer runs on time if anyone would notice.
// Otherwise the next operation runs it, and an unused broker can be collected.
func (b *Broker) setAlarm() {
	if b.watchers == 0 || len(b.timers) == 0 {
		if !b.alarmAt.IsZero() {
			b.alarm.Stop()
			b.alarmAt = time.Time{}
		}
		return
	}
	due := b.timers[0].due
	if !b.alarmAt.IsZero() && !due.Before(b.alarmAt) {
		return
	}
	b.alarmAt = due
	if b.alarm == nil {
		b.alarm = time.AfterFunc(time.Until(due), b.ring)
		return
	}
	b.alarm.Reset(time.Until(due))
}

func (b *Broker) ring() {
	b.lock()
	defer b.unlock()
	b.alarmAt = time.Time{}
}

// waitlist holds blocked calls, oldest first.
type waitlist struct {
	list.List
	signalled bool
}

// waiter is a blocked call. Whoever makes progress possible runs try on its
// behalf, so no newcomer can take what it was woken for.
type waiter struct {
	ctx  context.Context
	try  func() (finished bool)
	err  error
	done chan struct{}
}

// await runs try under the lock, now and whenever l is signalled, until it
// reports that it has finished or ctx ends.
func (b *Broker) await(ctx context.Context, l *waitlist, try func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b.lock()
	if try() {
		b.unlock()
		return nil
	}
	w := &waiter{ctx: ctx, try: try, done: make(chan struct{})}
	place := l.PushBack(w)
	b.watchers++
	b.unlock()

	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
	}
	b.lock()
	defer b.unlock()
	select {
	case <-w.done:
		return w.err
	default:
		b.dismiss(l, place)
		return ctx.Err()
	}
}

func (b *Broker) dismiss(l *waitlist, place *list.Element) {
	close(l.Remove(place).(*waiter).done)
	b.watchers--
}

// signal has l's waiters tried again before the lock is released.
func (b *Broker) signal(l *waitlist) {
	if l.Len() > 0 && !l.signalled {
		l.signalled = true
		b.signalled = append(b.signalled, l)
	}
}

func (b *Broker) serveWaiters() {
	// Serving one list can signal another, by dead-lettering.
	for i := 0; i < len(b.signalled); i++ {
		l := b.signalled[i]
		for l.Len() > 0 {
			w := l.Front().Value.(*waiter)
			if w.err = w.ctx.Err(); w.err == nil && !w.try() {
				break
			}
			b.dismiss(l, l.Front())
		}
		l.signalled = false
	}
	clear(b.signalled)
	b.signalled = b.signalled[:0]
}
