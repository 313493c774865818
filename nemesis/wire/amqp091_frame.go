package wire

import (
	"encoding/binary"
	"slices"
)

// Kinds of AMQP 0-9-1 frame.
const (
	methodFrame    = 1
	headerFrame    = 2
	bodyFrame      = 3
	heartbeatFrame = 8
)

// rabbitMethod is a class id and a method id.
type rabbitMethod uint32

const (
	basicClass = 60

	connectionStartOK rabbitMethod = 10<<16 | 11
	connectionTune    rabbitMethod = 10<<16 | 30
	connectionTuneOK  rabbitMethod = 10<<16 | 31
	connectionClose   rabbitMethod = 10<<16 | 50
	channelOpen       rabbitMethod = 20<<16 | 10
	channelClose      rabbitMethod = 20<<16 | 40
	channelCloseOK    rabbitMethod = 20<<16 | 41
	basicConsume      rabbitMethod = basicClass<<16 | 20
	basicConsumeOK    rabbitMethod = basicClass<<16 | 21
	basicCancel       rabbitMethod = basicClass<<16 | 30
	basicCancelOK     rabbitMethod = basicClass<<16 | 31
	basicPublish      rabbitMethod = basicClass<<16 | 40
	basicDeliver      rabbitMethod = basicClass<<16 | 60
	basicGet          rabbitMethod = basicClass<<16 | 70
	basicGetOK        rabbitMethod = basicClass<<16 | 71
	basicAck          rabbitMethod = basicClass<<16 | 80
	basicReject       rabbitMethod = basicClass<<16 | 90
	basicRecover      rabbitMethod = basicClass<<16 | 110
	basicNack         rabbitMethod = basicClass<<16 | 120
	confirmSelect     rabbitMethod = 85<<16 | 10
)

const (
	rabbitHeaderSize = 7
	rabbitFrameEnd   = 0xCE
)

// rabbitFrame is a whole frame: kind, channel, size, payload and end marker.
type rabbitFrame []byte

// cutRabbitFrame returns the frame that data starts with, if it is whole.
func cutRabbitFrame(data []byte) (rabbitFrame, error) {
	if len(data) > 0 && (data[0] < methodFrame || data[0] > bodyFrame) && data[0] != heartbeatFrame {
		return nil, errUnreadable
	}
	if len(data) < rabbitHeaderSize {
		return nil, nil
	}
	size := binary.BigEndian.Uint32(data[3:])
	if size > maxHeld || data[0] == methodFrame && size < 4 {
		return nil, errUnreadable
	}
	end := rabbitHeaderSize + int(size)
	if end >= len(data) {
		return nil, nil
	}
	if data[end] != rabbitFrameEnd {
		return nil, errUnreadable
	}
	return data[:end+1], nil
}

func (f rabbitFrame) kind() byte           { return f[0] }
func (f rabbitFrame) channel() uint16      { return binary.BigEndian.Uint16(f[1:]) }
func (f rabbitFrame) payload() []byte      { return f[rabbitHeaderSize : len(f)-1] }
func (f rabbitFrame) method() rabbitMethod { return rabbitMethod(binary.BigEndian.Uint32(f.payload())) }
func (f rabbitFrame) arguments() []byte    { return f.payload()[4:] }

// confirm reads the arguments of a basic.ack or a basic.nack.
func (f rabbitFrame) confirm() (tag uint64, multiple, ok bool) {
	arguments := f.arguments()
	if len(arguments) < 9 {
		return 0, false, false
	}
	return binary.BigEndian.Uint64(arguments), arguments[8]&1 != 0, true
}

// heartbeat returns that field of a connection.tune or tune-ok, in which it is
// a number of seconds.
func (f rabbitFrame) heartbeat() []byte {
	if arguments := f.arguments(); len(arguments) >= 8 {
		return arguments[6:8]
	}
	return make([]byte, 2)
}

// consumerTag reads the first argument of a basic.deliver or a basic.cancel-ok.
func (f rabbitFrame) consumerTag() (string, bool) {
	tag, _, ok := cutShortString(f.arguments())
	return string(tag), ok
}

func cutShortString(data []byte) (text, rest []byte, ok bool) {
	if len(data) == 0 || len(data) <= int(data[0]) {
		return nil, nil, false
	}
	return data[1:][:data[0]], data[1:][data[0]:], true
}

func newRabbitFrame(kind byte, channel uint16, payload []byte) []byte {
	frame := binary.BigEndian.AppendUint16([]byte{kind}, channel)
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(payload)))
	return append(append(frame, payload...), rabbitFrameEnd)
}

func newMethodFrame(channel uint16, method rabbitMethod, arguments ...[]byte) []byte {
	return newRabbitFrame(methodFrame, channel, append(binary.BigEndian.AppendUint32(nil, uint32(method)), slices.Concat(arguments...)...))
}

func newConfirm(channel uint16, method rabbitMethod, tag uint64, multiple bool) []byte {
	return newMethodFrame(channel, method, binary.BigEndian.AppendUint64(nil, tag), bit(multiple))
}

func newCancel(channel uint16, consumer string, noWait bool) []byte {
	return newMethodFrame(channel, basicCancel, shortString(consumer), bit(noWait))
}

func newConnectionClose(code uint16, text string) []byte {
	noMethodToBlame := make([]byte, 4)
	return newMethodFrame(0, connectionClose, binary.BigEndian.AppendUint16(nil, code), shortString(text), noMethodToBlame)
}

// newVoidPublish returns an empty message for the default exchange with no
// routing key, which the broker confirms and discards.
func newVoidPublish(channel uint16) []byte {
	header := make([]byte, 14)
	binary.BigEndian.PutUint16(header, basicClass)
	return append(newMethodFrame(channel, basicPublish, make([]byte, 5)), newRabbitFrame(headerFrame, channel, header)...)
}

func shortString(s string) []byte { return append([]byte{byte(len(s))}, s...) }

func bit(set bool) []byte {
	if set {
		return []byte{1}
	}
	return []byte{0}
}
