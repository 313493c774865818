package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// attempt is one send of a message.
type attempt struct {
	start, end time.Duration
	earlier    ref
	client     ref
	number     int32
	outcome    outcome
}

type attemptKey struct {
	message ref
	// Attempts that the history does not number are told apart by client.
	number int32
	client ref
}

func keyOfAttempt(message ref, number int32, client ref) attemptKey {
	if number != 0 {
		client = 0
	}
	return attemptKey{message, number, client}
}

func (l *ledger) send(e *history.Event, is outcome) error {
	if e.Msg == 0 {
		return errors.New("it names no message")
	}
	r, m := l.mention(e)
	c := l.clients.named(e.Client)
	if is == pending {
		return l.startAttempt(e, r, m, c)
	}
	a := l.openAttempt(r, m, int32(e.Attempt), c.row)
	if a == nil {
		return checkers.ErrNeverStarted
	}
	a.end, a.outcome = e.Time, is
	if m.flags.has(isSentinel) {
		return nil
	}
	l.outages.send.end(a.start, e.Time, is)
	if is != succeeded {
		l.timeline.current.errors++
		return nil
	}
	l.progress(c, &l.faults.senders)
	from := a.start
	if a.earlier == 0 {
		from = m.origin
	}
	l.timeline.current.sent++
	l.timeline.observe(sendLatency, e.Time-from)
	if !m.flags.has(isAcknowledged) {
		l.timeline.current.backlogChange += l.awaiting(r, m)
	}
	m.flags |= isAcknowledged
	return nil
}

func (l *ledger) startAttempt(e *history.Event, r ref, m *message, c *client) error {
	a := attempt{start: e.Time, earlier: m.attempt, client: c.row, number: 1, outcome: pending}
	if len(e.To) > 0 {
		route, err := l.routeTo(e.To)
		if err != nil {
			return err
		}
		if m.attempt != 0 && route != m.route {
			return errors.New("it is routed otherwise than its first attempt")
		}
		m.route = route
	}
	if m.attempt == 0 {
		l.introduce(e, m)
	} else {
		last := l.attempts.at(m.attempt)
		if e.Attempt != 0 && int32(e.Attempt) <= last.number {
			return fmt.Errorf("attempt %d starts after attempt %d", e.Attempt, last.number)
		}
		if last.outcome == pending {
			l.overtaken[keyOfAttempt(r, last.number, 0)] = m.attempt
			l.overtaken[keyOfAttempt(r, 0, last.client)] = m.attempt
		}
		a.number = last.number + 1
	}
	if e.Attempt != 0 {
		a.number = int32(e.Attempt)
	}
	m.attempt = l.attempts.add(a)
	if !m.flags.has(isSentinel) {
		l.outages.send.begin(e.Time)
	}
	return nil
}

// introduce notes what the start of a message's first attempt says of it.
func (l *ledger) introduce(e *history.Event, m *message) {
	m.origin = e.Time
	if e.Due > 0 {
		m.origin = min(e.Due, e.Time)
	}
	if e.Client != "" && l.isDraining(e.Client) {
		m.flags |= isSentinel
	}
	if e.Group == "" {
		return
	}
	if m.group = l.groups[e.Group]; m.group == 0 {
		m.group = ref(len(l.groups) + 1)
		l.groups[e.Group] = m.group
	}
}

// openAttempt finds the attempt that an end belongs to, or returns nil.
func (l *ledger) openAttempt(r ref, m *message, number int32, client ref) *attempt {
	if m.attempt == 0 {
		return nil
	}
	last := l.attempts.at(m.attempt)
	if last.outcome == pending && (number == last.number || number == 0 && client == last.client) {
		return last
	}
	if row := l.overtaken[keyOfAttempt(r, number, client)]; row != 0 && l.attempts.at(row).outcome == pending {
		return l.attempts.at(row)
	}
	return nil
}

// attempts lists the sends of one message, in the order of both their numbers
// and their starts.
type attempts []attempt

// attemptsOf lists a message's attempts, reusing the buffer given.
func (l *ledger) attemptsOf(m *message, buffer attempts) attempts {
	buffer = buffer[:0]
	for r := m.attempt; r != 0; r = l.attempts.at(r).earlier {
		buffer = append(buffer, *l.attempts.at(r))
	}
	slices.Reverse(buffer)
	return buffer
}

// numbered returns the attempt with that number, or nil.
func (as attempts) numbered(number int32) *attempt {
	i, found := slices.BinarySearchFunc(as, number, func(a attempt, number int32) int { return int(a.number - number) })
	if !found {
		return nil
	}
	return &as[i]
}

// acknowledged returns the attempt that was the first to end OK, or nil.
func (as attempts) acknowledged() (first *attempt) {
	for i := range as {
		if a := &as[i]; a.outcome == succeeded && (first == nil || a.end < first.end) {
			first = a
		}
	}
	return first
}

func (as attempts) count(is outcome) (n int) {
	for i := range as {
		if as[i].outcome == is {
			n++
		}
	}
	return n
}
