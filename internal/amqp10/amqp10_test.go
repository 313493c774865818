package amqp10

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestDecodeEveryFormat(t *testing.T) {
	for text, want := range map[string]any{
		"40": nil, "41": true, "42": false, "5601": true, "5600": false,
		"50ff": uint8(255), "600102": uint16(258),
		"43": uint32(0), "52ff": uint32(255), "7000000100": uint32(256),
		"44": uint64(0), "53ff": uint64(255), "800000000000000100": uint64(256),
		"51ff": int8(-1), "61fffe": int16(-2), "54fd": int32(-3), "71fffffffc": int32(-4),
		"55fb": int64(-5), "81fffffffffffffffa": int64(-6),
		"723fc00000": float32(1.5), "823ff8000000000000": 1.5,
		"8300000000000003e8":                  time.Unix(1, 0).UTC(),
		"7300000041":                          Opaque{codeChar, []byte{0, 0, 0, 'A'}},
		"98 01000000000000000000000000000002": UUID{0: 1, 15: 2},
		"a00161":                              []byte("a"), "b00000000161": []byte("a"),
		"a10161": "a", "b10000000161": "a", "a30161": Symbol("a"), "b30000000161": Symbol("a"),
		"45": []any{}, "c003024140": []any{true, nil}, "d0 00000005 00000001 41": []any{true},
		"c105 02 a10161 43":      Map{{"a", uint32(0)}},
		"e004 02 52 01 02":       Array{uint32(1), uint32(2)},
		"e006 01 005307 50 09":   Array{Described{uint64(7), uint8(9)}},
		"00 5301 00 a30161 5402": Described{uint64(1), Described{Symbol("a"), int32(2)}},
	} {
		for _, input := range [][]byte{unhex(t, text), Append(nil, want)} {
			got, rest, err := Decode(input)
			if err != nil || len(rest) > 0 || !reflect.DeepEqual(got, want) {
				t.Errorf("Decode(%x) = %#v, %x, %v; want %#v", input, got, rest, err, want)
			}
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	var nested any
	for range MaxDepth + 1 {
		nested = []any{nested}
	}
	nullsUponNulls := append(unhex(t, "f0 000002fd 000000fe e0"), bytes.Repeat([]byte{2, 255, codeNull}, 254)...)
	nullsUponNulls[4] = byte(len(nullsUponNulls) - 5)
	for want, input := range map[string][]byte{
		"cut short":                unhex(t, "b1 ffffffff 61"),
		"unknown format":           unhex(t, "57 00"),
		"key without a value":      unhex(t, "c1 02 01 40"),
		"a descriptor is a bool":   unhex(t, "00 41 40"),
		"4294967295 elements":      unhex(t, "f0 00000005 ffffffff 40"),
		"255 elements are more":    nullsUponNulls,
		"values nest more than 32": Append(nil, nested),
		"nest more":                make([]byte, 1000),
	} {
		if _, _, err := Decode(input); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func sampleFrames() []Frame {
	return []Frame{
		{Protocol: ProtocolSASL},
		{SASL: true, Body: &SASLInit{Mechanism: "ANONYMOUS"}, Payload: []byte{}},
		{},
		{Channel: 258, Payload: []byte{}, Body: &Attach{
			Name: "a", Receiver: true, SenderSettleMode: new(SendSettled),
			Source: &Source{Address: "q", Filter: Map{{Symbol("f"), Described{uint64(1 << 40), nil}}}},
			Target: &Target{Address: "t"},
		}},
		{Body: &Transfer{DeliveryID: new(uint32(0)), DeliveryTag: []byte{1}, More: true}, Payload: []byte("part")},
		{Body: &Disposition{First: 7, State: &Rejected{Error: &Error{Condition: "c", Info: Map{{"k", "v"}}}}}, Payload: []byte{}},
	}
}

func TestFramesRoundTrip(t *testing.T) {
	var stream []byte
	for _, frame := range sampleFrames() {
		stream = frame.Append(stream)
	}
	r := bytes.NewReader(stream)
	for _, want := range sampleFrames() {
		if got, err := ReadFrame(r, 512); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if _, err := ReadFrame(r, 512); !errors.Is(err, io.EOF) {
		t.Errorf("the end of the stream gives %v", err)
	}
}

func TestReadFrameRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"00000201 02000000":                    "over the limit of 512",
		"00000004 02000000":                    "body at 8",
		"00000008 01000000":                    "body at 4",
		"00000010 02000000":                    "unexpected EOF",
		"00000009 02000000 40":                 "no known performative",
		"0000000c 02000000 005316 40":          "amqp:detach:list is not a list",
		"0000000f 02000000 005316 c0 02 01 41": "Handle is a bool",
	} {
		if _, err := ReadFrame(bytes.NewReader(unhex(t, text)), 512); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestSymbolicDescriptor(t *testing.T) {
	got, err := resolve(Described{Symbol("amqp:detach:list"), []any{uint32(3), true}})
	if want := (&Detach{Handle: 3, Closed: true}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func sampleMessages() []*amqp.Message {
	bodies := []*amqp.Message{
		{Data: [][]byte{[]byte("one"), bytes.Repeat([]byte("two"), 100)}},
		{Sequence: [][]any{{"a", int64(1)}, {true}}},
		{Value: map[string]any{"times": []time.Time{time.Unix(1, 0).UTC()}, "ids": []amqp.UUID{{1}}}},
	}
	for _, m := range bodies {
		m.Header = &amqp.MessageHeader{Durable: true, Priority: 2, TTL: time.Minute, DeliveryCount: 3}
		m.Annotations = amqp.Annotations{"x-opt-a": int64(-1)}
		m.Properties = &amqp.MessageProperties{MessageID: "id", GroupID: new("g"), ReplyTo: new("r"), ContentType: new("text/plain")}
		m.ApplicationProperties = map[string]any{"float": 1.5, "small": int8(-1), "none": nil}
		m.Footer = amqp.Annotations{"x-opt-z": "z"}
	}
	return bodies
}

// go-amqp's message codec is an independent one.
func TestMessagesSurviveAnotherCodec(t *testing.T) {
	for _, want := range sampleMessages() {
		encoded, err := want.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		ours, err := ParseMessage(encoded)
		if err != nil {
			t.Fatal(err)
		}
		got := new(amqp.Message)
		if err := got.UnmarshalBinary(ours.Append(nil)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(amqp.Message{})); diff != "" {
			t.Error(diff)
		}
	}
}

// Whatever is read can be written, and writing is stable from then on.
func FuzzReadFrame(f *testing.F) {
	for _, frame := range sampleFrames() {
		f.Add(frame.Append(nil))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		frame, err := ReadFrame(bytes.NewReader(input), 4096)
		if err != nil {
			return
		}
		written := frame.Append(nil)
		again, err := ReadFrame(bytes.NewReader(written), 1<<20)
		if err != nil || !bytes.Equal(again.Append(nil), written) {
			t.Fatalf("%x was written as %x, which reads as %+v, %v", input, written, again, err)
		}
	})
}

func FuzzParseMessage(f *testing.F) {
	for _, m := range sampleMessages() {
		encoded, err := m.MarshalBinary()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		m, err := ParseMessage(input)
		if err != nil {
			return
		}
		written := m.Append(nil)
		again, err := ParseMessage(written)
		if err != nil || !bytes.Equal(again.Append(nil), written) {
			t.Fatalf("%x was written as %x, which reads as %+v, %v", input, written, again, err)
		}
	})
}
