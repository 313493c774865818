package amqp10

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// MaxDepth is how deeply values may nest.
const MaxDepth = 32

// ErrMalformed is wrapped by every error about the bytes themselves.
var ErrMalformed = errors.New("malformed AMQP")

var errTruncated = malformed("a value is cut short")

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// Decode reads the first value of b and returns what follows it. Its time and
// memory are linear in len(b).
func Decode(b []byte) (value any, rest []byte, err error) {
	d := newDecoder(b)
	return d.value(b, 0)
}

// A decoder holds the number of elements that its input can still pay for. An
// array's elements may take no bytes at all, so its size alone is no bound.
type decoder struct{ budget uint64 }

func newDecoder(b []byte) decoder { return decoder{budget: uint64(len(b)) + math.MaxUint8} }

func (d *decoder) value(b []byte, depth int) (any, []byte, error) {
	descriptor, b, err := d.descriptor(b, depth)
	if err != nil {
		return nil, nil, err
	}
	if descriptor == nil {
		return d.element(b[0], b[1:], depth)
	}
	v, rest, err := d.value(b, depth+1)
	return Described{descriptor, v}, rest, err
}

// descriptor reads a descriptor if one comes next. The rest is never empty.
func (d *decoder) descriptor(b []byte, depth int) (descriptor any, rest []byte, err error) {
	if depth > MaxDepth {
		return nil, nil, malformed("values nest more than %d deep", MaxDepth)
	}
	if len(b) > 0 && b[0] == codeDescribed {
		if descriptor, b, err = d.value(b[1:], depth+1); err != nil {
			return nil, nil, err
		}
		switch descriptor.(type) {
		case uint64, Symbol:
		default:
			return nil, nil, malformed("a descriptor is a %T", descriptor)
		}
	}
	if len(b) == 0 {
		return nil, nil, errTruncated
	}
	return descriptor, b, nil
}

// element reads what follows a format code.
func (d *decoder) element(code byte, b []byte, depth int) (v any, rest []byte, err error) {
	data, rest, err := cut(code, b)
	if err != nil {
		return nil, nil, err
	}
	if code >= codeList8 {
		v, err = d.compound(code, data, depth+1)
	} else {
		v, err = scalar(code, data)
	}
	return v, rest, err
}

// prefixWidth is the width of the size and count fields of a variable format.
func prefixWidth(code byte) int {
	if code&0x10 != 0 {
		return 4
	}
	return 1
}

// cut splits b after the data of one value.
func cut(code byte, b []byte) (data, rest []byte, err error) {
	var size uint64
	switch {
	case code < codeNull:
		return nil, nil, unknownCode(code)
	case code < codeUbyte:
	case code < codeBinary8:
		size = 1 << (code>>4 - 5)
	default:
		if size, b, err = prefix(code, b); err != nil {
			return nil, nil, err
		}
	}
	if size > uint64(len(b)) {
		return nil, nil, errTruncated
	}
	return b[:size:size], b[size:], nil
}

func prefix(code byte, b []byte) (uint64, []byte, error) {
	width := prefixWidth(code)
	if len(b) < width {
		return 0, nil, errTruncated
	}
	return unsigned(b[:width]), b[width:], nil
}

func unsigned(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

func unknownCode(code byte) error { return malformed("unknown format code %#02x", code) }

func scalar(code byte, data []byte) (any, error) {
	switch code {
	case codeBinary8, codeBinary32:
		return data, nil
	case codeString8, codeString32:
		return string(data), nil
	case codeSymbol8, codeSymbol32:
		return Symbol(data), nil
	case codeUUID:
		return UUID(data), nil
	case codeChar, codeDecimal32, codeDecimal64, codeDecimal128:
		return Opaque{code, data}, nil
	}
	switch n := unsigned(data); code {
	case codeNull:
		return nil, nil
	case codeList0:
		return []any{}, nil
	case codeTrue, codeFalse, codeBool:
		return code == codeTrue || n != 0, nil
	case codeUbyte:
		return uint8(n), nil
	case codeUshort:
		return uint16(n), nil
	case codeUint0, codeSmallUint, codeUint:
		return uint32(n), nil
	case codeUlong0, codeSmallUlong, codeUlong:
		return n, nil
	case codeByte:
		return int8(n), nil
	case codeShort:
		return int16(n), nil
	case codeSmallInt:
		return int32(int8(n)), nil
	case codeInt:
		return int32(n), nil
	case codeSmallLong:
		return int64(int8(n)), nil
	case codeLong:
		return int64(n), nil
	case codeFloat:
		return math.Float32frombits(uint32(n)), nil
	case codeDouble:
		return math.Float64frombits(n), nil
	case codeTimestamp:
		return time.UnixMilli(int64(n)).UTC(), nil
	}
	return nil, unknownCode(code)
}

func (d *decoder) compound(code byte, data []byte, depth int) (any, error) {
	count, data, err := prefix(code, data)
	if err != nil {
		return nil, err
	}
	if count > d.budget {
		return nil, malformed("%d elements are more than the input can hold", count)
	}
	d.budget -= count

	switch code {
	case codeList8, codeList32:
		return elements(count, data, func(b []byte) (any, []byte, error) { return d.value(b, depth) })
	case codeMap8, codeMap32:
		if count%2 != 0 {
			return nil, malformed("a map has a key without a value")
		}
		items, err := elements(count, data, func(b []byte) (any, []byte, error) { return d.value(b, depth) })
		pairs := make(Map, len(items)/2)
		for i := range pairs {
			pairs[i] = Pair{items[2*i], items[2*i+1]}
		}
		return pairs, err
	case codeArray8, codeArray32:
		descriptor, data, err := d.descriptor(data, depth)
		if err != nil {
			return nil, err
		}
		items, err := elements(count, data[1:], func(b []byte) (any, []byte, error) {
			item, rest, err := d.element(data[0], b, depth)
			if descriptor != nil {
				item = Described{descriptor, item}
			}
			return item, rest, err
		})
		return Array(items), err
	}
	return nil, unknownCode(code)
}

func elements(count uint64, b []byte, next func([]byte) (any, []byte, error)) (items []any, err error) {
	items = make([]any, count)
	for i := range items {
		if items[i], b, err = next(b); err != nil {
			return nil, err
		}
	}
	return items, nil
}
