// Package amqp10 reads and writes the frames, values and messages of AMQP 1.0.
// It keeps no connection state, so it serves a server and an observer alike.
//
// Values map to Go as nil, bool, the sized integers and floats, [time.Time],
// []byte, string, []any for a list, and the types declared here. Decoded
// binary values share memory with their input.
package amqp10

// Symbol is a name from a constrained domain, such as an error condition.
type Symbol string

// UUID is a universally unique identifier, in network byte order.
type UUID [16]byte

// Array is a sequence of values of one type.
type Array []any

// Described is a value with a descriptor, which is a uint64 or a [Symbol].
type Described struct {
	Descriptor any
	Value      any
}

// Opaque is a decimal or a character, which are only carried along.
type Opaque struct {
	code byte
	data []byte
}

// Map is a list of pairs. AMQP maps are ordered and their keys have any type.
type Map []Pair

// Pair is an entry of a [Map].
type Pair struct{ Key, Value any }

// Get returns the value whose key is the string or symbol name, or nil.
func (m Map) Get(name string) any {
	for _, pair := range m {
		if Text(pair.Key) == name {
			return pair.Value
		}
	}
	return nil
}

// With returns the map in which the string or symbol keys of changes have
// their new values. It modifies neither.
func (m Map) With(changes Map) Map {
	changed := make(map[string]bool, len(changes))
	for _, pair := range changes {
		changed[Text(pair.Key)] = true
	}
	var merged Map
	for _, pair := range m {
		if name := Text(pair.Key); name == "" || !changed[name] {
			merged = append(merged, pair)
		}
	}
	return append(merged, changes...)
}

// Text returns the text of a string or symbol, and "" for any other value.
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Symbol:
		return string(v)
	}
	return ""
}

// Integer returns the value of an integer of any width, and 0 for any other
// value. Clients differ in the widths that they choose.
func Integer(v any) int64 {
	switch v := v.(type) {
	case int8:
		return int64(v)
	case int16:
		return int64(v)
	case int32:
		return int64(v)
	case int64:
		return v
	case uint8:
		return int64(v)
	case uint16:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return int64(min(v, 1<<63-1))
	}
	return 0
}

// Format codes. The high four bits of each give the width of what follows.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary32   = 0xb0
	codeString32   = 0xb1
	codeSymbol32   = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList32     = 0xd0
	codeMap32      = 0xd1
	codeArray8     = 0xe0
	codeArray32    = 0xf0
)
