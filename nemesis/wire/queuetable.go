package wire

import (
	"bytes"
	"strings"
)

// The statements of a queue table begin with these comments, which name what
// they are for. In a two-phase commit the ack is the first phase, so [AckReply]
// is the instant between the two.
const (
	PostgresSend    = "/* send */ "
	PostgresReceive = "/* receive */ "
	PostgresAck     = "/* ack */ "
)

// QueueTable is PostgreSQL's protocol, as the clients of a queue table speak it.
func QueueTable() Protocol {
	return Protocol{
		Name:       "PostgreSQL",
		NewSession: func() Session { return queueTableSession{NewPostgresSession(queueTablePoints)} },
		Points:     Points(),
		Tamperings: map[Tampering][]Point{ServerError: {Send}},
	}
}

func queueTablePoints(statement string) [2]Point {
	switch {
	case strings.HasPrefix(statement, PostgresSend):
		return [2]Point{Send, SendReply}
	case strings.HasPrefix(statement, PostgresReceive):
		return [2]Point{ToClient: Delivery}
	case strings.HasPrefix(statement, PostgresAck):
		return [2]Point{Ack, AckReply}
	default:
		return [2]Point{}
	}
}

// queueTableSession knows that a receive which finds nothing delivers nothing.
type queueTableSession struct{ Session }

// Split implements [Session].
func (s queueTableSession) Split(way Way, data []byte) []Unit {
	// This ends the tag of a command that touched no row, and begins ReadyForQuery.
	// No text value can hold its NUL.
	const noRows = " 0\x00Z"
	units := s.Session.Split(way, data)
	for i, unit := range units {
		if unit.Point == Delivery && bytes.Contains(unit.Bytes[max(len(unit.Bytes)-len(noRows)-5, 0):], []byte(noRows)) {
			units[i].Point = ""
		}
	}
	return units
}
