package wire_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func TestQueueTablePoints(t *testing.T) {
	t.Parallel()
	message := func(kind, body string) []byte {
		return append(binary.BigEndian.AppendUint32([]byte(kind), uint32(4+len(body))), body...)
	}
	session := wire.QueueTable().NewSession()
	session.Split(wire.ToBroker, message("", "\x00\x03\x00\x00\x00"))
	for _, trip := range []struct {
		statement, tag string
		want           []wire.Point
	}{
		{wire.PostgresSend + "INSERT", "INSERT 0 1", []wire.Point{wire.Send, wire.SendReply}},
		{wire.PostgresReceive + "DELETE", "DELETE 0", nil},
		{wire.PostgresReceive + "UPDATE", "UPDATE 10", []wire.Point{wire.Delivery}},
		{wire.PostgresAck + "COMMIT", "COMMIT", []wire.Point{wire.Ack, wire.AckReply}},
		{"ROLLBACK", "ROLLBACK", nil},
	} {
		var got []wire.Point
		for _, unit := range slices.Concat(
			session.Split(wire.ToBroker, message("Q", trip.statement+"\x00")),
			session.Split(wire.ToClient, append(message("C", trip.tag+"\x00"), message("Z", "I")...)),
		) {
			if unit.Point != "" {
				got = append(got, unit.Point)
			}
		}
		if !slices.Equal(got, trip.want) {
			t.Errorf("%q, answered by %q, has the points %v, want %v", trip.statement, trip.tag, got, trip.want)
		}
	}
}
