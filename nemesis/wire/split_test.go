package wire

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// turn is some bytes from one peer, and the points that they complete.
type turn struct {
	way    Way
	bytes  string
	points []Point
}

func up(data string, points ...Point) turn   { return turn{ToBroker, data, points} }
func down(data string, points ...Point) turn { return turn{ToClient, data, points} }

// feed splits data in chunks of a size, and shows each unit to visit.
func feed(session Session, way Way, data string, size int, visit func(Unit)) {
	for chunk := range slices.Chunk([]byte(data), size) {
		for _, unit := range session.Split(way, chunk) {
			visit(unit)
		}
	}
}

// converse plays turns, of which none may be held back, and returns the last
// unit that had a point.
func converse(t *testing.T, session Session, size int, turns ...turn) (last Unit) {
	t.Helper()
	for i, turn := range turns {
		var joined []byte
		var points []Point
		feed(session, turn.way, turn.bytes, size, func(unit Unit) {
			if joined = append(joined, unit.Bytes...); unit.Point != "" {
				points, last = append(points, unit.Point), unit
			}
		})
		if string(joined) != turn.bytes || !slices.Equal(points, turn.points) {
			t.Fatalf("turn %d in chunks of %d: got %v in %.200q, want %v in %.200q", i, size, points, joined, turn.points, turn.bytes)
		}
	}
	return last
}

const atOnce = 1 << 30

// rewritten returns what becomes of bytes that follow a tampering.
func rewritten(session Session, way Way, data string) (out string) {
	feed(session, way, data, atOnce, func(unit Unit) { out += string(unit.Bytes) })
	return out
}

func wantDeclined(t *testing.T, session Session, unit Unit, how Tampering) {
	t.Helper()
	if out, ok := session.Tamper(unit, how); ok {
		t.Errorf("%s at %s gave %q, want it declined", how, unit.Point, out)
	}
}

func mustTamper(t *testing.T, session Session, unit Unit, how Tampering) [2][]byte {
	t.Helper()
	out, ok := session.Tamper(unit, how)
	if !ok {
		t.Fatalf("%s at %s was declined", how, unit.Point)
	}
	return out
}

type sample struct {
	protocol Protocol
	turns    []turn
	// endless starts a unit that never ends.
	endless string
}

func samples() []sample {
	return []sample{
		{SQS(), sqsConversation(), "POST / HTTP/1.1\r\nLong: "},
		{AMQP091(), rabbitConversation(), rabbitGreeting + "\x03\x00\x01\x7f\x00\x00\x00"},
		{AMQP10(), busConversation(), "AMQP\x00\x01\x00\x00\x7f\x00\x00\x00\x02\x00\x00\x00"},
	}
}

func TestPointsDoNotDependOnChunking(t *testing.T) {
	t.Parallel()
	for _, s := range samples() {
		for _, size := range []int{1, 2, 3, 7, 64, atOnce} {
			converse(t, s.protocol.NewSession(), size, s.turns...)
		}
	}
}

func TestOtherProtocolsPassAtOnceAndForGood(t *testing.T) {
	t.Parallel()
	for _, s := range samples() {
		session := s.protocol.NewSession()
		converse(t, session, atOnce, up("\x16\x03"), down("\x16"))
		for _, turn := range s.turns {
			turn.points = nil
			converse(t, session, 1, turn)
		}
	}
}

func TestHeldBytesAreBounded(t *testing.T) {
	t.Parallel()
	for _, s := range samples() {
		converse(t, s.protocol.NewSession(), 32<<10, up(s.endless+strings.Repeat("x", maxHeld)))
	}
}

func TestWholeUnitsAreNotCopied(t *testing.T) {
	t.Parallel()
	for _, s := range samples() {
		session := s.protocol.NewSession()
		for i, turn := range s.turns {
			rest := []byte(turn.bytes)
			for _, unit := range session.Split(turn.way, rest) {
				if &unit.Bytes[0] != &rest[0] {
					t.Fatalf("%s: turn %d was copied", s.protocol.Name, i)
				}
				rest = rest[len(unit.Bytes):]
			}
		}
	}
}

// turnMark separates the turns of a fuzzed conversation, which alternate.
const turnMark = "\xfe\xfe"

func fuzz(f *testing.F, s sample) {
	var script []byte
	way := ToBroker
	for _, turn := range s.turns {
		if turn.way != way {
			script, way = append(script, turnMark...), turn.way
		}
		script = append(script, turn.bytes...)
	}
	for i := range 32 {
		f.Add(script, uint8(i*i), uint8(i))
	}
	f.Fuzz(func(t *testing.T, script []byte, size, choice uint8) {
		turns := strings.Split(string(script), turnMark)
		points := func(size int) (points []string) {
			session := s.protocol.NewSession()
			var in, out [2][]byte
			for i, data := range turns {
				way := Way(i % 2)
				in[way] = append(in[way], data...)
				feed(session, way, data, size, func(unit Unit) {
					if unit.Point != "" {
						points = append(points, fmt.Sprint(unit.Point, len(out[way]), len(unit.Bytes), s.protocol.Step(unit).Name))
					}
					out[way] = append(out[way], unit.Bytes...)
				})
			}
			for way := range in {
				if joined := slices.Concat(out[way], session.Flush(Way(way))); !bytes.Equal(joined, in[way]) {
					t.Fatalf("%q became %q", in[way], joined)
				}
			}
			return points
		}
		if chunked, whole := points(int(size)+1), points(atOnce); !slices.Equal(chunked, whole) {
			t.Fatalf("found %v in chunks, but %v at once", chunked, whole)
		}

		session, skip := s.protocol.NewSession(), choice/4%8
		how := []Tampering{Throttle, ServerError, PartialBatch, Detach}[choice%4]
		for i, data := range turns {
			feed(session, Way(i%2), data, int(size)+1, func(unit Unit) {
				if unit.Point != "" && skip > 0 {
					skip--
				} else if _, ok := session.Tamper(unit, how); ok && !slices.Contains(s.protocol.Tamperings[how], unit.Point) {
					t.Fatalf("%s worked at %q, where it is not declared", how, unit.Point)
				}
			})
		}
	})
}

func FuzzSQS(f *testing.F)     { fuzz(f, samples()[0]) }
func FuzzAMQP091(f *testing.F) { fuzz(f, samples()[1]) }
func FuzzAMQP10(f *testing.F)  { fuzz(f, samples()[2]) }

// BenchmarkSplit reads a short conversation, from its greeting on.
func BenchmarkSplit(b *testing.B) {
	for _, s := range samples() {
		b.Run(s.protocol.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				session := s.protocol.NewSession()
				for _, turn := range s.turns {
					session.Split(turn.way, []byte(turn.bytes))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(s.turns)), "ns/turn")
		})
	}
}
