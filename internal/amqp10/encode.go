package amqp10

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"
)

// Append appends the encoding of v, which is a value as [Decode] returns them
// or a [Composite]. It panics on any other type.
func Append(b []byte, v any) []byte {
	switch v := v.(type) {
	case Composite:
		return Append(b, describe(v))
	case Described:
		return Append(appendDescriptor(b, v.Descriptor), v.Value)
	case uint64:
		// Descriptors are small, and some peers expect them in the short form.
		if v <= math.MaxUint8 {
			return append(b, codeSmallUlong, byte(v))
		}
	}
	at := len(b)
	b, code := appendData(append(b, 0), v)
	b[at] = code
	return b
}

func appendDescriptor(b []byte, descriptor any) []byte {
	return Append(append(b, codeDescribed), descriptor)
}

// appendData appends v in the widest format of its type, which suits every
// element of an array, and returns the format's code.
func appendData(b []byte, v any) ([]byte, byte) {
	order := binary.BigEndian
	switch v := v.(type) {
	case nil:
		return b, codeNull
	case bool:
		if v {
			return append(b, 1), codeBool
		}
		return append(b, 0), codeBool
	case uint8:
		return append(b, v), codeUbyte
	case uint16:
		return order.AppendUint16(b, v), codeUshort
	case uint32:
		return order.AppendUint32(b, v), codeUint
	case uint64:
		return order.AppendUint64(b, v), codeUlong
	case int8:
		return append(b, byte(v)), codeByte
	case int16:
		return order.AppendUint16(b, uint16(v)), codeShort
	case int32:
		return order.AppendUint32(b, uint32(v)), codeInt
	case int64:
		return order.AppendUint64(b, uint64(v)), codeLong
	case float32:
		return order.AppendUint32(b, math.Float32bits(v)), codeFloat
	case float64:
		return order.AppendUint64(b, math.Float64bits(v)), codeDouble
	case time.Time:
		return order.AppendUint64(b, uint64(v.UnixMilli())), codeTimestamp
	case UUID:
		return append(b, v[:]...), codeUUID
	case Opaque:
		return append(b, v.data...), v.code
	case []byte:
		return appendSized(b, v), codeBinary32
	case string:
		return appendSized(b, v), codeString32
	case Symbol:
		return appendSized(b, v), codeSymbol32
	case []any:
		return appendCompound(b, len(v), func(b []byte) []byte {
			for _, item := range v {
				b = Append(b, item)
			}
			return b
		}), codeList32
	case Map:
		return appendCompound(b, 2*len(v), func(b []byte) []byte {
			for _, pair := range v {
				b = Append(Append(b, pair.Key), pair.Value)
			}
			return b
		}), codeMap32
	case Array:
		return appendCompound(b, len(v), v.appendItems), codeArray32
	}
	panic(fmt.Sprintf("amqp10: cannot encode a %T", v))
}

func appendSized[T ~string | ~[]byte](b []byte, data T) []byte {
	return append(binary.BigEndian.AppendUint32(b, uint32(len(data))), data...)
}

func appendCompound(b []byte, count int, appendItems func([]byte) []byte) []byte {
	at := len(b)
	b = appendItems(binary.BigEndian.AppendUint64(b, uint64(count)))
	binary.BigEndian.PutUint32(b[at:], uint32(len(b)-at-4))
	return b
}

func (a Array) appendItems(b []byte) []byte {
	if len(a) > 0 {
		if first, ok := a[0].(Described); ok {
			b = appendDescriptor(b, first.Descriptor)
		}
	}
	at := len(b)
	b = append(b, codeNull)
	for _, item := range a {
		if described, ok := item.(Described); ok {
			item = described.Value
		}
		var code byte
		b, code = appendData(b, item)
		b[at] = code
	}
	return b
}
