package simulator

import "time"

// transmitTime is how long one update occupies a link: 50,000 a second.
const transmitTime = 20 * time.Microsecond

// link carries updates from one replica to another, in order and without loss.
type link struct {
	b *Broker
	// lag includes the delays of the faults that are on it.
	lag  time.Duration
	cuts int
	// sent counts all updates so far.
	sent     int
	idleAt   time.Time
	underWay []update
	timer    timer // the arrival of the first
}

// update is news for one copy of a message: that it is claimed until some
// time or, if that is zero, deleted.
type update struct {
	to      *replicaCopy
	until   time.Time
	arrives time.Time
}

func (l *link) send(u update) {
	l.sent++
	u.arrives = l.transmit()
	if l.underWay = append(l.underWay, u); len(l.underWay) == 1 {
		l.awaitFirst()
	}
}

// transmit takes the link's next free turn, and returns the time of arrival.
func (l *link) transmit() time.Time {
	start := later(l.b.now, l.idleAt)
	l.idleAt = start.Add(transmitTime)
	return start.Add(l.lag)
}

func (l *link) awaitFirst() {
	if l.cuts == 0 && len(l.underWay) > 0 {
		l.b.schedule(&l.timer, later(l.b.now, l.underWay[0].arrives))
	}
}

func (l *link) timeUp() {
	u := l.underWay[0]
	l.underWay[0], l.underWay = update{}, l.underWay[1:]
	u.to.learn(u.until)
	l.awaitFirst()
}

// impair and heal return the number of updates sent so far.
func (l *link) impair(delay time.Duration) int {
	if l.lag += delay; delay == 0 {
		l.cuts++
		l.b.timers.drop(&l.timer)
	}
	return l.sent
}

func (l *link) heal(delay time.Duration) int {
	if l.lag -= delay; delay == 0 {
		l.cuts--
		// What was held back has yet to make the journey.
		l.idleAt = l.b.now
		for i := range l.underWay {
			l.underWay[i].arrives = l.transmit()
		}
		l.awaitFirst()
	}
	return l.sent
}

func later(t, u time.Time) time.Time {
	if t.After(u) {
		return t
	}
	return u
}
