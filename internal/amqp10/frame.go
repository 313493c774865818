package amqp10

import (
	"encoding/binary"
	"errors"
	"io"
)

// The protocol headers, with which each peer starts a layer.
const (
	ProtocolAMQP = "AMQP\x00\x01\x00\x00"
	ProtocolSASL = "AMQP\x03\x01\x00\x00"
)

// HeaderSize is the length of a protocol header, and of a frame's header.
const HeaderSize = 8

// Frame is one unit of a byte stream. With neither Protocol nor Body it is a
// heartbeat.
type Frame struct {
	// Protocol is set, alone, on a protocol header.
	Protocol string
	SASL     bool
	Channel  uint16
	Body     Composite
	Payload  []byte
}

// FrameSize returns the length of the frame or protocol header that begins
// with header, or an error if that is impossible or over limit.
func FrameSize(header [HeaderSize]byte, limit uint32) (int, error) {
	if isProtocol(header[:]) {
		return HeaderSize, nil
	}
	size := binary.BigEndian.Uint32(header[:])
	if offset := 4 * uint32(header[4]); offset < HeaderSize || offset > size {
		return 0, malformed("a frame of %d bytes has its body at %d", size, offset)
	}
	if size > limit {
		return 0, malformed("a frame of %d bytes is over the limit of %d", size, limit)
	}
	return int(size), nil
}

// No frame can be mistaken for a protocol header: its size would be over 1 GB.
func isProtocol(header []byte) bool { return string(header[:4]) == ProtocolAMQP[:4] }

// ReadFrame reads one frame of at most limit bytes, or one protocol header.
// The error is [io.EOF] only if the stream ended between frames.
func ReadFrame(r io.Reader, limit uint32) (Frame, error) {
	var header [HeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, err
	}
	if isProtocol(header[:]) {
		return Frame{Protocol: string(header[:])}, nil
	}
	size, err := FrameSize(header, limit)
	if err != nil {
		return Frame{}, err
	}
	body := make([]byte, size-HeaderSize)
	if _, err := io.ReadFull(r, body); errors.Is(err, io.EOF) {
		return Frame{}, io.ErrUnexpectedEOF
	} else if err != nil {
		return Frame{}, err
	}

	frame := Frame{SASL: header[5] == 1, Channel: binary.BigEndian.Uint16(header[6:])}
	if body = body[4*int(header[4])-HeaderSize:]; len(body) == 0 {
		return frame, nil
	}
	var v any
	if v, frame.Payload, err = Decode(body); err != nil {
		return Frame{}, err
	}
	if v, err = resolve(v); err != nil {
		return Frame{}, err
	}
	var known bool
	if frame.Body, known = v.(Composite); !known {
		return Frame{}, malformed("a frame has no known performative")
	}
	return frame, nil
}

// Append appends the frame's encoding.
func (f Frame) Append(b []byte) []byte {
	if f.Protocol != "" {
		return append(b, f.Protocol...)
	}
	at := len(b)
	b = append(b, 0, 0, 0, 0, HeaderSize/4, 0, byte(f.Channel>>8), byte(f.Channel))
	if f.SASL {
		b[at+5] = 1
	}
	if f.Body != nil {
		b = append(Append(b, f.Body), f.Payload...)
	}
	binary.BigEndian.PutUint32(b[at:], uint32(len(b)-at))
	return b
}
