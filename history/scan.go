package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
)

// A scan is a pipeline. One goroutine cuts the text into chunks of whole lines,
// each chunk is decoded on a goroutine of its own, and the caller visits them
// in order and hands them back to be filled again.

const (
	chunkSize = 64 << 10
	// Beyond maxDecoders the visitor is the bottleneck.
	maxDecoders = 6
)

func (f *File) scan(only *selection, visit func([]Event) error) error {
	text, err := openText(f.path, f.size)
	if err != nil {
		return err
	}
	defer text.Close()
	if _, line, err := firstLine(text.Reader); err != nil {
		return f.errorAt(line, err)
	}

	chunks := 4 * min(runtime.GOMAXPROCS(0), maxDecoders)
	free, filled := make(chan *chunk, chunks), make(chan *chunk, chunks)
	for range chunks {
		free <- &chunk{schema: f.schema, decoded: make(chan struct{}, 1)}
	}
	stop := make(chan struct{})
	var running sync.WaitGroup
	defer running.Wait()
	defer close(stop)
	running.Go(func() {
		defer close(filled)
		lines := splitter{text: text}
		for more := true; more; {
			select {
			case <-stop:
				return
			case c := <-free:
				c.text, c.readErr = lines.next(c.text)
				more = c.readErr == nil
				running.Go(func() { c.decode(only) })
				filled <- c
			}
		}
	})

	line := f.headerLine + 1
	var order sequence
	for c := range filled {
		<-c.decoded
		if err := c.follow(&order); err != nil {
			return f.errorAt(line+bytes.Count(c.text[:c.errAt], newline), err)
		}
		if len(c.events) > 0 {
			if err := visit(c.events); err != nil {
				return err
			}
		}
		line += c.lines
		free <- c
	}
	return nil
}

var newline = []byte{'\n'}

// splitter cuts text at the ends of lines.
type splitter struct {
	text io.Reader
	rest []byte // the start of a line that the last chunk could not hold
}

// next reuses buf for some whole lines. With [io.EOF] the last of them may lack
// its line break.
func (s *splitter) next(buf []byte) ([]byte, error) {
	buf = append(buf[:0], s.rest...)
	for limit := len(buf) + chunkSize; ; limit += chunkSize {
		buf = slices.Grow(buf, limit-len(buf))
		n, err := io.ReadFull(s.text, buf[len(buf):limit])
		buf = buf[:len(buf)+n]
		whole := bytes.LastIndexByte(buf, '\n') + 1
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return buf, io.EOF
		case err != nil:
			return buf[:whole], err
		case whole > 0:
			s.rest = append(s.rest[:0], buf[whole:]...)
			return buf[:whole], nil
		case len(buf) >= MaxLine:
			return nil, errLongLine
		}
	}
}

// chunk is a run of lines on its way through a scan.
type chunk struct {
	text    []byte
	readErr error // what came after text
	decoded chan struct{}
	decoder eventDecoder
	schema  *schema

	events []Event
	order  sequence
	lines  int
	err    error
	// firstAt and errAt are the offsets in text of the first event and of the
	// line at fault.
	firstAt, errAt int
}

func (c *chunk) decode(only *selection) {
	c.events, c.order = c.events[:0], sequence{}
	c.lines = bytes.Count(c.text, newline)
	c.errAt, c.err = c.decodeLines(only)
	if c.err == nil && !errors.Is(c.readErr, io.EOF) {
		c.err = c.readErr
	}
	c.decoded <- struct{}{}
}

func (c *chunk) decodeLines(only *selection) (errAt int, err error) {
	skipping := only != nil && only.canSearch(c.text)
	for at, end := 0, 0; at < len(c.text); at = end + 1 {
		if skipping {
			at += only.skip(c.text[at:])
		}
		line, _, complete := bytes.Cut(c.text[at:], newline)
		end = at + len(line)
		if len(line) >= MaxLine {
			return at, errLongLine
		}
		if isBlank(line) {
			continue
		}
		n := len(c.events)
		c.events = append(c.events, Event{})
		e := &c.events[n]
		if err := c.decoder.decode(line, e); err != nil {
			c.events = c.events[:n]
			if !complete && isTorn(line) {
				break
			}
			return at, err
		}
		if err := c.schema.admit(e); err != nil {
			return at, err
		}
		if err := c.order.admit(e); err != nil {
			return at, err
		}
		if only != nil && !only.has(e.Msg) {
			c.events = c.events[:n]
		} else if n == 0 {
			c.firstAt = at
		}
	}
	return len(c.text), nil
}

// follow joins the chunk to those before it, and returns its first error.
func (c *chunk) follow(order *sequence) error {
	if len(c.events) > 0 {
		if err := order.admit(&c.events[0]); err != nil {
			c.errAt = c.firstAt
			return err
		}
		*order = c.order
	}
	return c.err
}

// isTorn reports whether line is JSON that stops short.
func isTorn(line []byte) bool {
	err := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF)
}
