package wire

import (
	"cmp"
	"regexp"
	"time"
)

// requestGap is a pause after which a client's bytes are a new request, although
// the server has not answered the last.
const requestGap = 100 * time.Millisecond

// firstWord finds the command in most protocols, such as SET or insert. It takes no
// part of an id or a token, which have digits among their letters.
var firstWord = regexp.MustCompile(`(?:^|[^[:alnum:]\-+/=_])([A-Z]{3,16}|[a-z][A-Za-z]{3,15})(?:$|[^[:alnum:]\-+/=_])`)

// Opaque returns the protocol of a server that we cannot read. What a client sends
// before the server answers is a request, and what the server then sends is its
// reply. The first bytes of each are a step, named by the server and by the
// request's first word.
func Opaque(server string) Protocol {
	return Protocol{
		Name:       "TCP",
		NewSession: func() Session { return &opaqueSession{last: ToClient} },
		Points:     []Point{Request, Reply},
		Step: func(unit Unit) Step {
			return Step{Name: server + " " + cmp.Or(unit.Statement, "request"), After: unit.Point == Reply, Coarse: true}
		},
	}
}

type opaqueSession struct {
	// last is the way that the last bytes went, and at when.
	last Way
	at   time.Time
	word string
}

// Split implements [Session].
func (o *opaqueSession) Split(way Way, data []byte) []Unit {
	const head = 64
	unit := Unit{Bytes: data}
	switch {
	case way == ToBroker && (o.last == ToClient || time.Since(o.at) > requestGap):
		unit.Point, o.word = Request, ""
		if match := firstWord.FindSubmatchIndex(data[:min(len(data), head)]); match != nil && match[3] < head {
			o.word = string(data[match[2]:match[3]])
		}
	case way == ToClient && o.last == ToBroker:
		unit.Point = Reply
	}
	o.last, o.at, unit.Statement = way, time.Now(), o.word
	return []Unit{unit}
}

// Flush implements [Session].
func (*opaqueSession) Flush(Way) []byte { return nil }

// Tamper implements [Session].
func (*opaqueSession) Tamper(Unit, Tampering) (out [2][]byte, ok bool) { return out, false }
