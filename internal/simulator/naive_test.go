package simulator

import (
	"slices"
	"time"
)

// naive is the plain statement of what a queue does: a list in order of
// sending, which is scanned for everything. Its clock moves a second at a time.
type naive struct {
	Config
	now      time.Time
	messages []*naiveMessage
	dead     []*naiveMessage
	sent     map[string]time.Time
	sessions map[string]time.Time // locked until
	last     int64
	turns    int
}

type naiveMessage struct {
	sequence         int64
	group            string
	readyAt, expires time.Time
	leased           bool
	leasedUntil      time.Time
	deliveries       int
	handedOut        int // also the uncounted times
	turn             int // when it was sent or, with groups, last handed out
	reason           string
}

// naiveToken names the nth time that a message was handed out.
type naiveToken struct {
	message *naiveMessage
	nth     int
}

func (n *naive) send(m Message) {
	if at, ok := n.sent[m.DeduplicationID]; ok && m.DeduplicationID != "" && n.now.Sub(at) < n.DeduplicationWindow {
		return
	}
	n.sent[m.DeduplicationID] = n.now
	n.last++
	n.turns++
	stored := &naiveMessage{sequence: n.last, turn: n.turns, group: m.Group, readyAt: n.now.Add(m.Delay), expires: n.now.AddDate(1, 0, 0)}
	for _, ttl := range []time.Duration{m.TTL, n.TTL} {
		if end := stored.readyAt.Add(ttl); ttl > 0 && end.Before(stored.expires) {
			stored.expires = end
		}
	}
	n.messages = append(n.messages, stored)
}

func (n *naive) remove(m *naiveMessage) {
	n.messages = slices.DeleteFunc(slices.Clone(n.messages), func(other *naiveMessage) bool { return other == m })
}

func (n *naive) deadLetter(m *naiveMessage, reason string) {
	n.remove(m)
	m.reason = reason
	n.dead = append(n.dead, m)
}

func (n *naive) usedUp(m *naiveMessage) bool {
	return n.MaxDeliveries > 0 && m.deliveries >= n.MaxDeliveries
}

func (n *naive) release(m *naiveMessage, counts bool) {
	m.leased = false
	if !counts {
		m.deliveries--
	} else if !n.MoveOnReceive && n.usedUp(m) {
		n.deadLetter(m, ReasonMaxDeliveries)
	}
}

func (n *naive) endSession(name string, counts bool) {
	delete(n.sessions, name)
	for _, m := range n.messages {
		if m.group == name && m.leased {
			n.release(m, counts)
		}
	}
}

// catchUp applies whatever is due.
func (n *naive) catchUp() {
	for name, until := range n.sessions {
		if !until.After(n.now) {
			n.endSession(name, true)
		}
	}
	for _, m := range n.messages {
		if m.leased && n.Ordering != Sessions && !m.leasedUntil.After(n.now) {
			n.release(m, true)
		}
	}
	for _, m := range n.messages {
		switch {
		case m.leased || m.expires.After(n.now):
		case n.DeadLetterExpired:
			n.deadLetter(m, ReasonExpired)
		default:
			n.remove(m)
		}
	}
}

func (n *naive) ready(m *naiveMessage) bool { return !m.leased && !m.readyAt.After(n.now) }

// blocked says whether m has to wait for a leased message of its group.
func (n *naive) blocked(m *naiveMessage) bool {
	return n.Ordering == Groups && slices.ContainsFunc(n.messages, func(o *naiveMessage) bool {
		return o.group == m.group && o.leased && (o.sequence < m.sequence || m.handedOut == 0)
	})
}

// available lists a group's ready messages, up to the first that is blocked.
func (n *naive) available(group string) (found []*naiveMessage) {
	for _, m := range n.messages {
		switch {
		case !n.ready(m) || m.group != group && n.Ordering != Unordered:
		case n.blocked(m):
			return found
		default:
			found = append(found, m)
		}
	}
	return found
}

// nextGroup is the group, of those that a newcomer could read, whose first message has the earliest turn.
func (n *naive) nextGroup() (string, bool) {
	var best *naiveMessage
	for _, m := range n.messages {
		_, held := n.sessions[m.group]
		if !held && slices.Index(n.available(m.group), m) == 0 && (best == nil || m.turn < best.turn) {
			best = m
		}
	}
	if best == nil {
		return "", false
	}
	return best.group, true
}

func (n *naive) receive(o ReceiveOptions) (taken []naiveToken) {
	for group, ok := n.nextGroup(); ok && len(taken) < o.Max; group, ok = n.nextGroup() {
		taken = n.receiveGroup(group, taken, o)
	}
	return taken
}

func (n *naive) receiveGroup(group string, taken []naiveToken, o ReceiveOptions) []naiveToken {
	for _, m := range n.available(group) {
		switch {
		case len(taken) == o.Max:
		case n.MoveOnReceive && n.usedUp(m):
			n.deadLetter(m, ReasonMaxDeliveries)
		default:
			m.leased, m.leasedUntil = true, n.now.Add(*o.Lease)
			m.deliveries++
			m.handedOut++
			if n.turns++; n.Ordering == Groups {
				m.turn = n.turns
			}
			taken = append(taken, naiveToken{m, m.handedOut})
			if o.Delete {
				n.remove(m)
			}
		}
	}
	return taken
}

func (n *naive) check(t naiveToken, lateIsFine bool) error {
	switch {
	case !slices.Contains(n.messages, t.message):
		return ErrMessageGone
	case t.nth != t.message.handedOut, !t.message.leased && !lateIsFine:
		return ErrLeaseLost
	}
	return nil
}

func (n *naive) counts() (c Counts) {
	for _, m := range n.messages {
		switch {
		case m.leased:
			c.Leased++
		case n.ready(m):
			c.Ready++
		default:
			c.Delayed++
		}
	}
	return c
}
