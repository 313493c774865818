package simulator

import (
	"encoding/binary"
	"errors"
	"hash/maphash"
	"time"
)

// Token names one delivery. It is the size of a UUID, and carries a checksum by
// which its queue knows it long after the message is gone.
//
// Calls that take a token fail with [ErrInvalidToken], [ErrLeaseLost] or
// [ErrNoQueue], and have then changed nothing. They serve sessions too.
type Token [16]byte

func (t Token) messageID() uint64 { return binary.BigEndian.Uint64(t[:]) }
func (t Token) lease() uint32     { return binary.BigEndian.Uint32(t[8:]) }

func (q *Queue) token(messageID uint64, lease uint32) (t Token) {
	binary.BigEndian.PutUint64(t[:], messageID)
	binary.BigEndian.PutUint32(t[8:], lease)
	sum := maphash.Comparable(q.b.tokenKey, [...]uint64{q.id, messageID, uint64(lease)})
	binary.BigEndian.PutUint32(t[12:], uint32(sum))
	return t
}

// lastGivenTo finds the message whose latest delivery t names.
func (q *Queue) lastGivenTo(t Token) (*entry, error) {
	e := q.entries[t.messageID()]
	switch {
	case q.deleted:
		return nil, ErrNoQueue
	case t != q.token(t.messageID(), t.lease()):
		return nil, ErrInvalidToken
	case e == nil:
		return nil, ErrMessageGone
	case t.lease() < e.firstLease:
		return nil, ErrLeaseLost
	}
	return e, nil
}

// leasedTo also demands that the lease still lasts.
func (q *Queue) leasedTo(t Token) (*entry, error) {
	e, err := q.lastGivenTo(t)
	if err == nil && e.state != leased {
		return nil, ErrLeaseLost
	}
	return e, err
}

// Ack removes a delivered message.
func (q *Queue) Ack(t Token) error {
	q.b.lock()
	defer q.b.unlock()
	find := q.leasedTo
	if q.config.LateAcks {
		find = q.lastGivenTo
	}
	e, err := find(t)
	c := q.beliefs.issuer(t)
	switch {
	case c != nil && !c.gone && errors.Is(err, ErrMessageGone): // its replica has yet to hear
	case err != nil || q.b.bugs.strikes(forgetsAck):
		return err
	default:
		e.remove()
	}
	if c != nil {
		c.delete()
	}
	return nil
}

// Release ends a lease as if it had run out. The message keeps its place in
// the order, and the delivery counts.
func (q *Queue) Release(t Token) error { return q.release(t, counted) }

// ReleaseUnseen is [Queue.Release] for a delivery that never reached the
// application, and so does not count.
func (q *Queue) ReleaseUnseen(t Token) error { return q.release(t, uncounted) }

func (q *Queue) release(t Token, how tally) error {
	q.b.lock()
	defer q.b.unlock()
	e, err := q.leasedTo(t)
	if err == nil {
		e.endLease(how)
	}
	return err
}

// Extend makes a lease end d from now, be that sooner or later than before,
// and returns that time. On a queue with sessions it fails with
// [ErrSessionRequired]: see [Session.Renew]. See also [Config.LateExtensions].
func (q *Queue) Extend(t Token, d time.Duration) (time.Time, error) {
	q.b.lock()
	defer q.b.unlock()
	e, err := q.leasedTo(t)
	if q.config.LateExtensions && errors.Is(err, ErrLeaseLost) && !errors.Is(err, ErrMessageGone) {
		if e, err = q.entries[t.messageID()], nil; e.state != leased {
			return q.b.now, nil
		}
	}
	c, until := q.beliefs.issuer(t), q.b.now.Add(d)
	switch {
	case c != nil && !c.gone && errors.Is(err, ErrMessageGone): // its replica has yet to hear
	case err != nil:
		return time.Time{}, err
	case q.config.Ordering == Sessions:
		return time.Time{}, ErrSessionRequired
	default:
		q.b.schedule(&e.timer, until)
	}
	if c != nil {
		c.announce(until)
	}
	return until, nil
}

// DeadLetter moves a leased message to the dead-letter queue, or fails with
// [ErrNoDeadLetterQueue].
func (q *Queue) DeadLetter(t Token, reason, description string) error {
	q.b.lock()
	defer q.b.unlock()
	e, err := q.leasedTo(t)
	if err != nil {
		return err
	}
	if q.deadLetters() == nil {
		return ErrNoDeadLetterQueue
	}
	e.deadLetter(reason, description)
	return nil
}
