package jepsen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	// maxOperation limits the bytes of one operation. A drain holds all that was
	// left in the queue.
	maxOperation = 32 << 20
	windowSize   = 256 << 10
)

var errLarge = fmt.Errorf("what begins here is not closed within the limit of %d MiB", maxOperation>>20)

// operation holds the forms of an operation's keys that matter, each nil if
// its key is missing. They are valid until the next operation is read.
type operation struct {
	kind, function, process, time, value []byte
}

// reader reads the operations of a file through a window on its text.
type reader struct {
	source io.Reader
	window int // how much to read at a time
	eof    bool
	scanner
	// begin is where the form being read begins, and linesBefore counts the
	// lines that have left the window.
	begin, linesBefore int

	started bool
	// closer is the bracket that is due at the end of a history wrapped in a
	// list or vector, which begins on wrapperLine.
	closer      byte
	wrapperLine int
	closed      bool
}

// line is where the latest operation or error begins.
func (r *reader) line() int { return 1 + r.linesBefore + bytes.Count(r.text[:r.begin], []byte{'\n'}) }

// next reads an operation, or returns [io.EOF]. One that the window cuts short
// is read again from its beginning.
func (r *reader) next(op *operation) error {
	for {
		err := r.nextInWindow(op)
		switch {
		case err == nil:
			return nil
		case r.eof && r.begin == len(r.text) && r.closer != 0 && !r.closed:
			r.begin, r.linesBefore = 0, r.wrapperLine-1
			return fmt.Errorf("the file ends before the %q that closes what begins here", r.closer)
		case r.eof && r.begin == len(r.text):
			return io.EOF
		case r.eof || !errors.Is(err, errShort):
			return err
		}
		if err := r.slide(); err != nil {
			return err
		}
	}
}

// slide moves the window to the form being read, and fills it. The window
// doubles for a large form, which keeps the cost of rereading linear.
func (r *reader) slide() error {
	r.linesBefore = r.line() - 1
	kept := copy(r.text, r.text[r.begin:])
	r.text, r.at, r.begin = r.text[:kept], 0, 0
	if kept >= maxOperation {
		return errLarge
	}
	size := min(max(2*kept, r.window), maxOperation)
	r.text = slices.Grow(r.text, size-kept)
	n, err := io.ReadFull(r.source, r.text[kept:size])
	r.text = r.text[:kept+n]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		// The line break ends a last comment or token.
		r.text, r.eof = append(r.text, '\n'), true
		return nil
	}
	return err
}

func (r *reader) nextInWindow(op *operation) error {
	for {
		c, err := r.peek()
		r.begin = r.at
		switch {
		case err != nil:
			return err
		case r.closed:
			return fmt.Errorf("nothing may follow the %q that closes the history", r.closer)
		case !r.started && (c == '[' || c == '('):
			r.closer, r.wrapperLine, r.started = closerOf(c), r.line(), true
		case r.closer != 0 && c == r.closer:
			r.closed = true
		default:
			err := r.operation(op)
			r.started = r.started || err == nil
			return err
		}
		r.at++
	}
}

// operation reads a map, which may bear a tag such as #jepsen.history.Op.
func (s *scanner) operation(op *operation) error {
	*op = operation{}
	if s.text[s.at] == '#' && isLetter(s.text[s.at+1]) {
		if err := s.token(); err != nil {
			return err
		}
	}
	c, err := s.peek()
	if err != nil {
		return err
	}
	if c != '{' {
		return fmt.Errorf("expected an operation, which is a map, but found %q", c)
	}
	s.at++
	for {
		key := s.plain()
		if key == nil {
			if key, err = s.otherKey(); key == nil || err != nil {
				return err
			}
		}
		value := s.plain()
		if value == nil {
			if value, err = s.form(); err != nil {
				return fmt.Errorf("in the value of %.40q: %w", key, err)
			}
		}
		if err := op.set(key, value); err != nil {
			return err
		}
	}
}

// otherKey reads any key of an operation. At the closing brace it returns nil.
func (s *scanner) otherKey() ([]byte, error) {
	if closed, err := s.closes('}'); closed || err != nil {
		return nil, err
	}
	if s.text[s.at] == '{' {
		return nil, errors.New("the operation has a map for a key: is its closing brace missing?")
	}
	return s.form()
}

func (op *operation) set(key, value []byte) error {
	var field *[]byte
	switch string(key) {
	case ":type":
		field = &op.kind
	case ":f":
		field = &op.function
	case ":process":
		field = &op.process
	case ":time":
		field = &op.time
	case ":value":
		field = &op.value
	default:
		return nil
	}
	if *field != nil {
		return fmt.Errorf("the operation has %s twice", key)
	}
	*field = value
	return nil
}
