package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// eventDecoder decodes lines without allocating, once it has seen their names.
// It refuses unknown and repeated keys: either could change a verdict unnoticed.
type eventDecoder struct {
	json  jx.Decoder
	names [1024]string
}

// keySet has a bit for each key of an event.
type keySet uint32

const timeKey keySet = 1 << 0

// field returns a pointer to the field that key names, or nil.
func (e *Event) field(key []byte) (any, keySet) {
	switch string(key) {
	case "t":
		return &e.Time, timeKey
	case "op":
		return &e.Op, 1 << 1
	case "is":
		return &e.Phase, 1 << 2
	case "client":
		return &e.Client, 1 << 3
	case "msg":
		return &e.Msg, 1 << 4
	case "attempt":
		return &e.Attempt, 1 << 5
	case "group":
		return &e.Group, 1 << 6
	case "seq":
		return &e.Seq, 1 << 7
	case "due":
		return &e.Due, 1 << 8
	case "label":
		return &e.Label, 1 << 9
	case "delivery":
		return &e.Delivery, 1 << 10
	case "since":
		return &e.Since, 1 << 11
	case "copy":
		return &e.Copy, 1 << 12
	case "count":
		return &e.Count, 1 << 13
	case "corrupt":
		return &e.Corrupt, 1 << 14
	case "dead":
		return &e.Dead, 1 << 15
	case "reason":
		return &e.Reason, 1 << 16
	case "remaining":
		return &e.Remaining, 1 << 17
	case "fault":
		return &e.Fault, 1 << 18
	case "error":
		return &e.Error, 1 << 19
	case "case":
		return &e.Case, 1 << 20
	case "key":
		return &e.Key, 1 << 21
	case "destination":
		return &e.Destination, 1 << 22
	case "to":
		return &e.To, 1 << 23
	}
	return nil, 0
}

// decode fills e, which must be zero.
func (d *eventDecoder) decode(line []byte, e *Event) error {
	if !d.decodeCompact(line, e) {
		*e = Event{}
		if err := d.decodeAny(line, e); err != nil {
			return err
		}
	}
	return e.validate()
}

func (d *eventDecoder) decodeAny(line []byte, e *Event) error {
	var seen keySet
	var refusal error // kept apart from jx's wrapping
	d.json.ResetBytes(line)
	err := d.json.ObjBytes(func(_ *jx.Decoder, key []byte) (err error) {
		switch field, bit := e.field(key); {
		case field == nil:
			err = errors.New("is not a key of an event")
		case seen&bit != 0:
			err = errors.New("is given twice")
		default:
			seen |= bit
			err = d.decodeValue(field, bit != timeKey)
		}
		if err != nil {
			refusal = fmt.Errorf("%.40q %w", string(key), err)
		}
		return err
	})
	// Skip gives a bare EOF only if nothing but white space follows the object.
	if err != nil || d.json.Skip() != io.EOF { //nolint:errorlint // see above
		// The standard library has the clearer words for bad syntax.
		if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
			return fmt.Errorf("invalid JSON: %w", err)
		}
		return cmp.Or(refusal, errors.New("an event must be a JSON object"))
	}
	if seen&timeKey == 0 {
		return errors.New(`the event has no "t"`)
	}
	return nil
}

func (d *eventDecoder) decodeValue(field any, optional bool) error {
	if optional && d.json.Next() == jx.Null {
		return d.json.Null()
	}
	switch field := field.(type) {
	case **Fault:
		return d.decodeFault(field)
	case *[]string:
		return d.decodeNames(field)
	case *bool:
		value, err := d.json.Bool()
		if err != nil {
			return errors.New("must be true or false")
		}
		*field = value
	case *string, *Op, *Phase:
		content, err := d.json.StrBytes()
		if err != nil || !d.setString(field, content) {
			return errors.New("must be a string")
		}
	default:
		// jx's own Int64 misses some overflows.
		digits, _ := d.json.Raw()
		n, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil || !setInteger(field, n) {
			return errors.New("must be a whole number below 2^63, without a point or an exponent")
		}
	}
	return nil
}

func (d *eventDecoder) decodeNames(into *[]string) error {
	err := d.json.Arr(func(*jx.Decoder) error {
		name, err := d.json.StrBytes()
		*into = append(*into, d.intern(name))
		return err
	})
	if err != nil || len(*into) == 0 {
		return errors.New("must be a list of one or more strings")
	}
	return nil
}

func (d *eventDecoder) decodeFault(into **Fault) error {
	var f Fault
	raw, err := d.json.Raw()
	if err == nil {
		err = decodeStrictly(raw, &f)
	}
	if err != nil {
		return fmt.Errorf("is invalid: %w", err)
	}
	f.Kind, f.Direction = strings.ToLower(f.Kind), strings.ToLower(f.Direction)
	*into = &f
	return nil
}

// setInteger reports whether field takes an integer.
func setInteger(field any, n int64) bool {
	switch field := field.(type) {
	case *time.Duration:
		*field = time.Duration(n)
	case *int64:
		*field = n
	case *int:
		*field = int(n)
	default:
		return false
	}
	return true
}

// setString reports whether field takes a string.
func (d *eventDecoder) setString(field any, content []byte) bool {
	switch field := field.(type) {
	case *string:
		*field = d.intern(content)
	case *Op:
		*field = word(content, ops)
	case *Phase:
		*field = word(content, phases)
	default:
		return false
	}
	return true
}

// word finds one of the known words, in any letter case. It keeps any other
// for validation to refuse.
func word[S ~string](content []byte, known []S) S {
	for _, k := range known {
		if len(content) == len(k) && content[0] == k[0] && string(content) == string(k) {
			return k
		}
	}
	return S(strings.ToLower(validString(content)))
}

// intern copies content out of the chunk. A short string seen lately is shared.
func (d *eventDecoder) intern(content []byte) string {
	const longestName = 64
	if len(content) > longestName {
		return validString(content)
	}
	var hash uint
	for _, c := range content {
		hash = hash*31 + uint(c)
	}
	name := &d.names[hash%uint(len(d.names))]
	if *name != string(content) {
		*name = validString(content)
	}
	return *name
}

func validString(content []byte) string {
	if utf8.Valid(content) {
		return string(content)
	}
	return string(bytes.Runes(content))
}
