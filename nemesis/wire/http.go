package wire

import (
	"bufio"
	"bytes"
	"io"
	"net/http/httputil"
	"strconv"
)

// httpMessage finds the ends of one HTTP/1 message's head and body as its bytes
// arrive, looking at each byte once. The parsers of net/http cannot be
// suspended, so they are given only parts that are whole.
type httpMessage struct {
	// body is where the body starts, once the head is whole.
	body int
	// length is the body's, or -1 if it is chunked.
	length int64
	// line is where the next line starts, and searched how far it has no end.
	line, searched int
	inTrailer      bool
}

// nextLine returns the next line without its ending, if it is whole.
func (m *httpMessage) nextLine(data []byte) ([]byte, bool) {
	from := max(m.line, m.searched)
	if from >= len(data) {
		return nil, false
	}
	i := bytes.IndexByte(data[from:], '\n')
	if i < 0 {
		m.searched = len(data)
		return nil, false
	}
	line := data[m.line : from+i]
	m.line = from + i + 1
	return bytes.TrimSuffix(line, []byte("\r")), true
}

// scanHead reports whether data holds the whole head.
func (m *httpMessage) scanHead(data []byte) (bool, error) {
	if data[0] < 'A' || data[0] > 'Z' {
		return false, errUnreadable
	}
	for {
		first := m.line == 0
		line, whole := m.nextLine(data)
		switch {
		case !whole:
			return false, nil
		case first && !bytes.Contains(line, []byte("HTTP/1.")):
			return false, errUnreadable
		case len(line) == 0:
			m.body = m.line
			return true, nil
		}
	}
}

// scanBody returns where the message ends, if data holds all of it.
func (m *httpMessage) scanBody(data []byte) (end int, whole bool, err error) {
	if m.length > maxHeld {
		return 0, false, errUnreadable
	}
	if m.length >= 0 {
		end = m.body + int(m.length)
		return end, end <= len(data), nil
	}
	for {
		line, whole := m.nextLine(data)
		if !whole || m.inTrailer && len(line) == 0 {
			return m.line, whole, nil
		}
		if m.inTrailer {
			continue
		}
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 32)
		if err != nil || size > maxHeld {
			return 0, false, errUnreadable
		}
		if m.inTrailer = size == 0; !m.inTrailer {
			m.line += int(size) + len("\r\n")
		}
	}
}

// content returns the body of a whole message, or nil if its chunks are broken.
func (m *httpMessage) content(message []byte) []byte {
	if m.length >= 0 {
		return message[m.body:]
	}
	content, err := io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(message[m.body:])))
	if err != nil {
		return nil
	}
	return content
}

// headReader feeds heads to net/http without a new buffer for each.
type headReader struct {
	source   bytes.Reader
	buffered bufio.Reader
}

func (r *headReader) of(head []byte) *bufio.Reader {
	r.source.Reset(head)
	r.buffered.Reset(&r.source)
	return &r.buffered
}
