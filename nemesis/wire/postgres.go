package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"strings"
)

// NewPostgresSession follows a plaintext connection to PostgreSQL. A round trip
// that runs SQL is two units, its request and its reply up to ReadyForQuery.
// points gives theirs, indexed by [Way]. [ServerError] fails a request.
func NewPostgresSession(points func(statement string) [2]Point) Session {
	return &postgresSession{points: points, prepared: map[string]string{}, bound: map[string]string{}}
}

// Codes of the messages that can open a connection.
const (
	postgresProtocol3 = 3
	postgresTLS       = 1234<<16 | 5679
	postgresGSS       = 1234<<16 | 5680
)

type postgresSession struct {
	streams
	points func(statement string) [2]Point
	// started says that the start-up message has passed, and offered that the
	// server has yet to answer an offer of encryption.
	started, offered bool
	// prepared and bound give the SQL of each statement and each portal.
	prepared, bound map[string]string
	// scanned counts each way's unread bytes that belong to its next unit.
	scanned [2]int
	// arriving is the round trip whose request is being read, and waiting holds
	// those that the server has to answer, oldest first.
	arriving roundTrip
	waiting  []*roundTrip
	// latest is the SQL of the last round trip that had any.
	latest string
}

// roundTrip is the Detail of a request's unit.
type roundTrip struct {
	statements []string
	// previous is the SQL of the round trip before it.
	previous string
	// extended says that it ends with Sync, and split that a part has gone ahead.
	extended, split bool
	// failed says that the server was sent an error to raise in its place.
	failed bool
}

func (t *roundTrip) statement() string { return strings.Join(t.statements, "; ") }

// Split implements [Session].
func (p *postgresSession) Split(way Way, data []byte) []Unit { return p.split(way, data, p.read) }

func (p *postgresSession) read(way Way, s *stream) (bool, error) {
	if !p.started {
		return p.readOpening(way, s)
	}
	data := s.unread()[p.scanned[way]:]
	if len(data) < 5 {
		return false, nil
	}
	size := binary.BigEndian.Uint32(data[1:])
	if size < 4 || size > maxHeld/2 {
		return false, errUnreadable
	}
	if int(size) >= len(data) {
		return false, nil
	}
	p.scanned[way] += 1 + int(size)
	if way == ToClient {
		p.readReply(s, data[0])
	} else if err := p.readRequest(s, data[0], data[5:1+size]); err != nil {
		return false, err
	}
	if p.scanned[way] > maxHeld/2 {
		p.arriving.split = p.arriving.split || way == ToBroker
		s.pass(p.take(way))
	}
	return true, nil
}

// take returns the size of a way's next unit, and begins another.
func (p *postgresSession) take(way Way) (size int) {
	size, p.scanned[way] = p.scanned[way], 0
	return size
}

func (p *postgresSession) readOpening(way Way, s *stream) (bool, error) {
	data := s.unread()
	if way == ToClient {
		if !p.offered || data[0] != 'N' {
			p.streams[ToBroker].opaque = true
			return false, errUnreadable
		}
		p.offered = false
		s.pass(1)
		return true, nil
	}
	if len(data) < 8 {
		return false, nil
	}
	size, code := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
	offer := code == postgresTLS || code == postgresGSS
	if size < 8 || size > maxHeld || !offer && code>>16 != postgresProtocol3 {
		return false, errUnreadable
	}
	if int(size) > len(data) {
		return false, nil
	}
	p.offered, p.started = offer, !offer
	s.pass(int(size))
	return true, nil
}

func (p *postgresSession) readRequest(s *stream, kind byte, body []byte) error {
	first, rest, _ := bytes.Cut(body, []byte{0})
	second, _, _ := bytes.Cut(rest, []byte{0})
	switch kind {
	case 'P': // Parse
		p.prepared[string(first)] = string(second)
	case 'B': // Bind
		p.bound[string(first)] = p.prepared[string(second)]
	case 'E': // Execute
		p.arriving.statements = append(p.arriving.statements, p.bound[string(first)])
	case 'C': // Close
		if name, ok := bytes.CutPrefix(first, []byte("S")); ok {
			delete(p.prepared, string(name))
		} else if name, ok := bytes.CutPrefix(first, []byte("P")); ok {
			delete(p.bound, string(name))
		}
	case 'D': // Describe
	case 'Q': // Query
		p.arriving.statements = append(p.arriving.statements, string(first))
		fallthrough
	case 'S', 'F': // Sync, FunctionCall
		trip := p.arriving
		trip.extended, trip.previous = kind == 'S', p.latest
		p.latest = cmp.Or(trip.statement(), p.latest)
		p.arriving, p.waiting = roundTrip{}, append(p.waiting, &trip)
		p.give(s, ToBroker, &trip)
	case 'H': // Flush: the client waits for what the server has so far.
		p.arriving.split = true
		fallthrough
	default:
		s.pass(p.take(ToBroker))
	}
	if len(p.waiting) > maxTracked || len(p.prepared)+len(p.bound)+len(p.arriving.statements) > maxTracked {
		return errUnreadable
	}
	return nil
}

func (p *postgresSession) readReply(s *stream, kind byte) {
	if len(p.waiting) == 0 {
		s.pass(p.take(ToClient))
		return
	}
	switch trip := p.waiting[0]; {
	case kind == 'Z': // ReadyForQuery
		p.waiting = p.waiting[1:]
		p.give(s, ToClient, trip)
	case kind == 'G' || kind == 'W': // A copy begins, in which a Sync is ignored.
		if trip.extended || kind == 'W' {
			p.waiting = p.waiting[1:]
		}
		s.pass(p.take(ToClient))
	case trip.failed && (kind == 'C' || kind == 'N'): // What our own ROLLBACK caused.
		s.replace(p.take(ToClient), Unit{})
	}
}

func (p *postgresSession) give(s *stream, way Way, trip *roundTrip) {
	size, statement := p.take(way), trip.statement()
	var point Point
	if statement != "" && !trip.failed {
		point = p.points(statement)[way]
	}
	if point == "" {
		s.pass(size)
		return
	}
	s.replace(size, Unit{Bytes: s.unread()[:size:size], Point: point, Statement: statement, Detail: trip})
}

var (
	postgresRollback = regexp.MustCompile(`(?i)^\s*(ROLLBACK|ABORT)\b`)
	postgresCommit   = regexp.MustCompile(`(?i)(^|;)\s*(COMMIT|END)\b[^;]*;?\s*$`)
)

// postgresFailure raises an error that any statement can meet. The server raises
// it, so the state of the transaction is what the client is told it is.
const postgresFailure = `DO $$BEGIN RAISE 'could not serialize access (injected by Oncecheck)' USING ERRCODE = '40001'; END$$`

// Tamper implements [Session].
func (p *postgresSession) Tamper(unit Unit, how Tampering) (out [2][]byte, ok bool) {
	trip, _ := unit.Detail.(*roundTrip)
	if how != ServerError || !p.readable() || len(p.waiting) == 0 || p.waiting[0] != trip || trip.split ||
		postgresRollback.MatchString(unit.Statement) {
		return out, false
	}
	query := postgresFailure
	if postgresCommit.MatchString(unit.Statement) {
		query = "ROLLBACK; " + query // A commit that fails ends its transaction.
	}
	trip.failed = true
	out[ToBroker] = append(binary.BigEndian.AppendUint32([]byte{'Q'}, uint32(4+len(query)+1)), query+"\x00"...)
	return out, true
}
