package wire

// Opaque returns the protocol of a server that we cannot read. All that a client
// sends before the server answers is one request, and all that the server then
// sends is its reply. The first bytes of each are the step.
func Opaque() Protocol {
	return Protocol{
		Name:       "TCP",
		NewSession: func() Session { return &opaqueSession{last: ToClient} },
		Points:     []Point{Request, Reply},
		Step:       func(unit Unit) Step { return Step{Name: "a request", After: unit.Point == Reply} },
	}
}

// opaqueSession knows which way the last bytes went.
type opaqueSession struct{ last Way }

// Split implements [Session].
func (o *opaqueSession) Split(way Way, data []byte) []Unit {
	unit := Unit{Bytes: data}
	if way != o.last {
		unit.Point = [2]Point{ToBroker: Request, ToClient: Reply}[way]
	}
	o.last = way
	return []Unit{unit}
}

// Flush implements [Session].
func (*opaqueSession) Flush(Way) []byte { return nil }

// Tamper implements [Session].
func (*opaqueSession) Tamper(Unit, Tampering) (out [2][]byte, ok bool) { return out, false }
