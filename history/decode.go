package history

import (
	"bytes"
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

func decodeHeader(line []byte) (Header, error) {
	// A newer version may have keys that this one does not know, so the version
	// is judged first.
	var id struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(line, &id)
	const example = `{"format":%q,"version":%d}`
	switch {
	case err != nil:
		return Header{}, fmt.Errorf("expected a header such as "+example+": %w", Format, Version, err)
	case id.Format == "":
		return Header{}, fmt.Errorf("expected a header such as "+example, Format, Version)
	case !strings.EqualFold(id.Format, Format):
		return Header{}, fmt.Errorf("the format is %.40q, not %q", id.Format, Format)
	case id.Version < 1:
		return Header{}, errors.New(`the header needs a "version", from 1`)
	case id.Version > Version:
		return Header{}, fmt.Errorf("this is %s version %d, but this release reads only up to version %d: upgrade Oncecheck",
			Format, id.Version, Version)
	}

	var h Header
	if err := decodeStrictly(line, &h); err != nil {
		return Header{}, fmt.Errorf("in the header: %w", err)
	}
	h.Format, h.Guarantee = Format, Guarantee(strings.ToLower(string(h.Guarantee)))
	for i, kind := range h.PlannedFaults {
		h.PlannedFaults[i] = strings.ToLower(kind)
	}
	return h, h.validate()
}

// decodeStrictly serves the rare parts of a history, where speed is no concern.
func decodeStrictly(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

// eventDecoder decodes lines without allocating, once it has seen their names.
// It refuses unknown and repeated keys: either could change a verdict unnoticed.
type eventDecoder struct {
	json  jx.Decoder
	event *Event
	seen  uint32 // a bit for each key of the line so far
	err   error  // why a field was refused, without jx's wrapping
	names [1024]string
}

const timeKey = 1 << 0

var (
	errInteger = errors.New("must be a whole number below 2^63, without a point or an exponent")
	errString  = errors.New("must be a string")
	errBool    = errors.New("must be true or false")
)

// decode fills e, which must be zero.
func (d *eventDecoder) decode(line []byte, e *Event) error {
	d.event, d.seen, d.err = e, 0, nil
	d.json.ResetBytes(line)
	// Skip gives a bare EOF only if nothing but white space follows the object.
	if d.json.ObjBytes(d.field) != nil || d.json.Skip() != io.EOF { //nolint:errorlint // see above
		return d.explain(line)
	}
	if d.seen&timeKey == 0 {
		return errors.New(`the event has no "t"`)
	}
	return e.validate()
}

// explain says why line did not decode. The standard library has the clearer
// words for bad syntax.
func (d *eventDecoder) explain(line []byte) error {
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	if d.err != nil {
		return d.err
	}
	return errors.New("an event must be a JSON object")
}

func (d *eventDecoder) field(_ *jx.Decoder, key []byte) (err error) {
	e := d.event
	var bit uint32
	switch string(key) {
	case "t":
		bit = timeKey
		if d.json.Next() == jx.Null {
			err = errInteger
		} else {
			err = decodeInteger(d, &e.Time)
		}
	case "op":
		bit, err = 1<<1, decodeWord(d, &e.Op, ops)
	case "is":
		bit, err = 1<<2, decodeWord(d, &e.Phase, phases)
	case "client":
		bit, err = 1<<3, d.decodeString(&e.Client)
	case "msg":
		bit, err = 1<<4, decodeInteger(d, &e.Msg)
	case "attempt":
		bit, err = 1<<5, decodeInteger(d, &e.Attempt)
	case "group":
		bit, err = 1<<6, d.decodeString(&e.Group)
	case "seq":
		bit, err = 1<<7, decodeInteger(d, &e.Seq)
	case "due":
		bit, err = 1<<8, decodeInteger(d, &e.Due)
	case "label":
		bit, err = 1<<9, d.decodeString(&e.Label)
	case "delivery":
		bit, err = 1<<10, decodeInteger(d, &e.Delivery)
	case "since":
		bit, err = 1<<11, decodeInteger(d, &e.Since)
	case "copy":
		bit, err = 1<<12, decodeInteger(d, &e.Copy)
	case "count":
		bit, err = 1<<13, decodeInteger(d, &e.Count)
	case "corrupt":
		bit, err = 1<<14, d.decodeBool(&e.Corrupt)
	case "dead":
		bit, err = 1<<15, d.decodeBool(&e.Dead)
	case "reason":
		bit, err = 1<<16, d.decodeString(&e.Reason)
	case "remaining":
		bit, err = 1<<17, decodeInteger(d, &e.Remaining)
	case "fault":
		bit, err = 1<<18, d.decodeFault(&e.Fault)
	case "error":
		bit, err = 1<<19, d.decodeString(&e.Error)
	default:
		err = errors.New("is not a key of an event")
	}
	if d.seen&bit != 0 {
		err = errors.New("is given twice")
	}
	d.seen |= bit
	if err != nil {
		d.err = fmt.Errorf("%.40q %w", string(key), err)
	}
	return err
}

// nullOr accepts null in place of a value, as if the key were omitted.
func (d *eventDecoder) nullOr(wrongType error) error {
	if d.json.Null() != nil {
		return wrongType
	}
	return nil
}

func decodeInteger[N int | int64 | time.Duration](d *eventDecoder, into *N) error {
	if d.json.Next() != jx.Number {
		return d.nullOr(errInteger)
	}
	before := d.json
	n, err := d.json.Int64()
	// jx misses some overflows, all of which wrap round to at least 2^60.
	if err == nil && (n >= 1<<60 || n < 0) {
		digits, _ := before.Raw()
		n, err = strconv.ParseInt(string(digits), 10, 64)
	}
	if err != nil {
		return errInteger
	}
	*into = N(n)
	return nil
}

func (d *eventDecoder) decodeBool(into *bool) (err error) {
	if d.json.Next() != jx.Bool {
		return d.nullOr(errBool)
	}
	*into, err = d.json.Bool()
	return err
}

// stringBytes returns a string's content, valid until the next line.
func (d *eventDecoder) stringBytes() ([]byte, error) {
	if d.json.Next() != jx.String {
		return nil, d.nullOr(errString)
	}
	return d.json.StrBytes()
}

// decodeWord reads one of the known words, in any letter case. It keeps any
// other for validation to refuse.
func decodeWord[S ~string](d *eventDecoder, into *S, known []S) error {
	word, err := d.stringBytes()
	for _, k := range known {
		if string(word) == string(k) {
			*into = k
			return err
		}
	}
	*into = S(strings.ToLower(d.intern(word)))
	return err
}

func (d *eventDecoder) decodeString(into *string) error {
	content, err := d.stringBytes()
	*into = d.intern(content)
	return err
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

func (d *eventDecoder) decodeFault(into **Fault) error {
	raw, err := d.json.Raw()
	if err == nil {
		err = decodeStrictly(raw, into)
	}
	if err != nil {
		return fmt.Errorf("is invalid: %w", err)
	}
	if f := *into; f != nil {
		f.Kind, f.Direction = strings.ToLower(f.Kind), strings.ToLower(f.Direction)
	}
	return nil
}
