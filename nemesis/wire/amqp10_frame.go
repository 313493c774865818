package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// The AMQP 1.0 format codes that locate a performative's fields.
const (
	codeSmallUint = 0x52
	codeUint      = 0x70
	codeList8     = 0xc0
	codeList32    = 0xd0
)

// busFrame is a whole AMQP 1.0 frame or protocol header.
type busFrame struct {
	raw     []byte
	channel uint16
	// body is nil unless the frame has a performative.
	body amqp10.Composite
}

// cutBusFrame returns the frame that data starts with, if it is whole.
func cutBusFrame(data []byte) (frame busFrame, whole bool, err error) {
	if len(data) < amqp10.HeaderSize {
		return frame, false, nil
	}
	size, err := amqp10.FrameSize([amqp10.HeaderSize]byte(data), maxHeld)
	if err != nil || size > len(data) {
		return frame, false, err
	}
	frame.raw = data[:size]
	if sasl := data[5] != 0; sasl || size == amqp10.HeaderSize {
		return frame, true, nil
	}
	// The codec copies what it reads, so it is not shown the payload.
	_, end := frame.fields()
	head := bytes.Clone(data[:end])
	binary.BigEndian.PutUint32(head, uint32(end))
	decoded, err := amqp10.ReadFrame(bytes.NewReader(head), maxHeld)
	frame.channel, frame.body = decoded.Channel, decoded.Body
	return frame, err == nil, err
}

// fields returns where the fields of the performative lie. If it has none,
// both ends are the frame's.
func (f busFrame) fields() (start, end int) {
	size := len(f.raw)
	descriptor := min(4*int(f.raw[4])+1, size)
	_, list, _ := amqp10.Decode(f.raw[descriptor:]) // A failure leaves no list.
	at := size - len(list)
	switch {
	case len(list) >= 3 && list[0] == codeList8:
		return at + 3, min(at+2+int(list[1]), size)
	case len(list) >= 9 && list[0] == codeList32:
		return at + 9, at + 5 + int(min(binary.BigEndian.Uint32(list[1:]), uint32(len(list)-5)))
	}
	return size, size
}

// setDeliveryID overwrites the second field of a transfer with an id no greater
// than it held. Encoding it anew could make a full frame too large.
func (f busFrame) setDeliveryID(id uint32) error {
	start, end := f.fields()
	_, field, _ := amqp10.Decode(f.raw[start:end])
	switch {
	case len(field) >= 5 && field[0] == codeUint:
		binary.BigEndian.PutUint32(field[1:], id)
	case len(field) >= 2 && field[0] == codeSmallUint && id <= 0xff:
		field[1] = byte(id)
	default:
		return errUnreadable
	}
	return nil
}

// encodeFrame returns a frame with no payload.
func encodeFrame(channel uint16, body amqp10.Composite) []byte {
	return amqp10.Frame{Channel: channel, Body: body}.Append(nil)
}

// shift adds to a serial number, if there is one.
func shift(number *uint32, by uint32) {
	if number != nil {
		*number += by
	}
}
