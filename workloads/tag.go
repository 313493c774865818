package workloads

import (
	"bytes"
	"hash/crc32"
	"strconv"
)

// A body is one line of fields:
//
//	RUN MESSAGE ATTEMPT GROUP SEQUENCE PADDING CHECKSUM RUN
//
// The run's id stands at both ends so that damage to one of them still shows as
// corruption of our message, not as somebody else's.

const (
	checksumLength = 8
	padding        = "abcdefghijklmnopqrstuvwxyz"
)

// tag identifies one attempt to send one message.
type tag struct {
	msg     int64
	attempt int
	group   string
	seq     int64
}

// body returns the tag as a body of the given size, or longer if it must be.
func (t tag) body(run string, size int) []byte {
	b := append(make([]byte, 0, max(size, 64)), run...)
	b = strconv.AppendInt(append(b, ' '), t.msg, 10)
	b = strconv.AppendInt(append(b, ' '), int64(t.attempt), 10)
	b = append(append(b, ' '), t.group...)
	b = strconv.AppendInt(append(b, ' '), t.seq, 10)
	b = append(b, ' ')
	for room := size - len(b) - trailerLength(run); room > 0; room -= len(padding) {
		b = append(b, padding[:min(room, len(padding))]...)
	}
	return appendTrailer(b, b, run)
}

func trailerLength(run string) int { return 1 + checksumLength + 1 + len(run) }

func appendTrailer(to, content []byte, run string) []byte {
	const digits = "0123456789abcdef"
	sum := crc32.ChecksumIEEE(content)
	to = append(to, ' ')
	for shift := 28; shift >= 0; shift -= 4 {
		to = append(to, digits[sum>>shift&0xf])
	}
	return append(append(to, ' '), run...)
}

// origin says where a body came from.
type origin int

const (
	foreign origin = iota
	damaged
	intact
)

// readTag returns the message and attempt that a body names. For a damaged body
// they are only what it claims, and zero if it is unreadable.
func readTag(body []byte, run string) (tag, origin) {
	starts, ends := bytes.HasPrefix(body, []byte(run)), bytes.HasSuffix(body, []byte(run))
	if !starts && !ends {
		return tag{}, foreign
	}
	var t tag
	if len(body) > len(run) {
		msg, rest, _ := bytes.Cut(body[len(run)+1:], []byte(" "))
		attempt, _, _ := bytes.Cut(rest, []byte(" "))
		t.msg, t.attempt = positive(msg), int(positive(attempt))
	}
	if cut := len(body) - trailerLength(run); starts && cut > 0 {
		var trailer [64]byte
		if bytes.Equal(body[cut:], appendTrailer(trailer[:0], body[:cut], run)) {
			return t, intact
		}
	}
	return t, damaged
}

func positive(digits []byte) int64 {
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		return 0
	}
	return max(n, 0)
}

// excerpt is the beginning of a body, fit to be shown.
func excerpt(body []byte) string {
	const most = 80
	if len(body) > most {
		return string(bytes.ToValidUTF8(body[:most], []byte("?"))) + "…"
	}
	return string(bytes.ToValidUTF8(body, []byte("?")))
}
