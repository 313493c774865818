package wire

import (
	"errors"
	"slices"
)

// maxHeld bounds the bytes that one way holds while it waits for the rest of a
// unit. It leaves room for ten SQS messages of the largest size.
const maxHeld = 16 << 20

var errUnreadable = errors.New("not the expected protocol")

// stream cuts one way of a connection into units. A reader looks at
// [stream.unread] and consumes the front of it with pass, emit or replace.
type stream struct {
	// held is what has not been given out. Its first passed bytes are of no
	// interest, and will go as one unit.
	held   []byte
	passed int
	units  []Unit
	// newest is the first byte of the last unit given out.
	newest *byte
	// opaque says that the reader has given up for good.
	opaque bool
}

func (s *stream) unread() []byte { return s.held[s.passed:] }

// pass consumes n bytes that are of no interest.
func (s *stream) pass(n int) { s.passed += n }

// emit consumes n bytes as one unit.
func (s *stream) emit(n int, point Point, detail any) {
	if point == "" {
		s.pass(n)
		return
	}
	s.replace(n, Unit{Bytes: s.unread()[:n:n], Point: point, Detail: detail})
}

// replace consumes n bytes and gives out the unit, unless it is empty.
func (s *stream) replace(n int, unit Unit) {
	s.give(Unit{Bytes: s.held[:s.passed:s.passed]})
	s.give(unit)
	s.held, s.passed = s.held[s.passed+n:], 0
}

func (s *stream) give(unit Unit) {
	if len(unit.Bytes) > 0 {
		s.units, s.newest = append(s.units, unit), &unit.Bytes[0]
	}
}

// endsWith reports whether nothing has been given out after the unit. If
// something has, it is too late for a tampering that must rewrite what follows.
func (s *stream) endsWith(unit Unit) bool { return s.newest == &unit.Bytes[0] }

// streams is the part of a [Session] that all protocols share.
type streams [2]stream

// split adds data to a way, and calls read until it wants more or fails.
func (ss *streams) split(way Way, data []byte, read func(Way, *stream) (progress bool, err error)) []Unit {
	s := &ss[way]
	if len(s.held) == 0 {
		s.held = data
	} else {
		if cap(s.held)-len(s.held) < len(data) { // append alone would grow a large message by a quarter at a time.
			s.held = slices.Grow(s.held, max(len(data), len(s.held)))
		}
		s.held = append(s.held, data...)
	}
	for progress := true; progress && !s.opaque && len(s.unread()) > 0; {
		var err error
		progress, err = read(way, s)
		s.opaque = err != nil || !progress && len(s.unread()) > maxHeld
	}
	if s.opaque {
		s.pass(len(s.unread()))
	}
	s.replace(0, Unit{})
	if len(s.held) == 0 {
		s.held = nil
	}
	units := s.units
	s.units = nil
	return units
}

// Flush implements [Session].
func (ss *streams) Flush(way Way) []byte {
	rest := ss[way].held
	ss[way] = stream{opaque: true}
	return rest
}

// readable reports whether both ways are still followed, so that forged bytes
// would land between two frames.
func (ss *streams) readable() bool { return !ss[ToBroker].opaque && !ss[ToClient].opaque }

// way returns the way that units with this point travel.
func (p Point) way() Way {
	if p == Send || p == Ack || p == Request {
		return ToBroker
	}
	return ToClient
}

// startsWith reports whether data holds the whole greeting, and fails as soon
// as it cannot.
func startsWith(data []byte, greeting string) (bool, error) {
	n := min(len(data), len(greeting))
	if string(data[:n]) != greeting[:n] {
		return false, errUnreadable
	}
	return n == len(greeting), nil
}
