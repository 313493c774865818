package jepsen

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxDepth limits how deeply forms may nest.
const maxDepth = 100

var (
	// errShort says that the text ends within a form. More text may complete it.
	errShort = errors.New("the file ends in the middle of what begins here")
	errDeep  = fmt.Errorf("forms nest more deeply than the limit of %d", maxDepth)
	errOdd   = errors.New("a map has a key without a value")
)

type class uint8

const (
	constituent class = iota // part of a number, keyword or symbol
	space
	punctuation
	control
)

var classes = func() (table [256]class) {
	for c := range byte(' ') {
		table[c] = control
	}
	for _, c := range []byte(" \t\r\n\f,") {
		table[c] = space
	}
	for _, c := range []byte(`()[]{}";\`) {
		table[c] = punctuation
	}
	return table
}()

// numberSyntax matches numbers as Clojure prints them, which goes beyond EDN.
var numberSyntax = regexp.MustCompile(`^[+-]?(\d+(N|/\d+|(\.\d*)?([eE][+-]?\d+)?M?)|0[xX][[:xdigit:]]+N?)$`)

// scanner checks the syntax of EDN and finds where its forms end. It builds no
// values: a form is a slice of the text.
type scanner struct {
	text  []byte
	at    int
	depth int
}

// peek skips to the next form or closing bracket and returns its first byte.
func (s *scanner) peek() (byte, error) {
	for s.at < len(s.text) {
		switch c := s.text[s.at]; {
		case classes[c] == space:
			s.at++
		case c == ';':
			n := bytes.IndexByte(s.text[s.at:], '\n')
			if n < 0 {
				return 0, errShort
			}
			s.at += n
		case c == '#' && s.at+1 == len(s.text):
			return 0, errShort
		case c == '#' && s.text[s.at+1] == '_':
			start := s.at
			s.at += 2
			if err := s.nestedForm(); err != nil {
				s.at = start
				return 0, err
			}
		default:
			return c, nil
		}
	}
	return 0, errShort
}

// plain reads the next form if it is a keyword or a natural number, and
// otherwise returns nil. Nearly all of a history is these, so they get a path
// without calls.
func (s *scanner) plain() []byte {
	text, start := s.text, s.at
	for start < len(text) && classes[text[start]] == space {
		start++
	}
	end := start
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	if end == start && end+1 < len(text) && text[end] == ':' && classes[text[end+1]] == constituent {
		for end += 2; end < len(text) && classes[text[end]] == constituent; {
			end++
		}
	}
	if end == start || end == len(text) || classes[text[end]] == constituent {
		return nil
	}
	s.at = end
	return text[start:end]
}

// form reads the next form.
func (s *scanner) form() ([]byte, error) {
	c, err := s.peek()
	if err != nil {
		return nil, err
	}
	start := s.at
	switch c {
	case '(', '[', '{':
		err = s.collection(c == '{')
	case '"':
		err = s.quoted()
	case '#':
		err = s.dispatch()
	case '\\':
		s.at = min(s.at+2, len(s.text))
		err = s.token()
	default:
		if err = s.token(); err == nil {
			err = checkAtom(c, s.text[start:s.at])
		}
	}
	return s.text[start:s.at], err
}

func (s *scanner) nestedForm() error {
	if s.depth == maxDepth {
		return errDeep
	}
	s.depth++
	_, err := s.form()
	s.depth--
	return err
}

// token skips the rest of a number, keyword or symbol. One that reaches the end
// of the text may go on beyond it.
func (s *scanner) token() error {
	for i, c := range s.text[s.at:] {
		if classes[c] != constituent {
			s.at += i
			return nil
		}
	}
	return errShort
}

func checkAtom(first byte, token []byte) error {
	if len(token) == 0 || len(token) == 1 && first == ':' {
		return fmt.Errorf("unexpected %q", first)
	}
	if !isDigit(first) && (first != '-' && first != '+' || len(token) == 1 || !isDigit(token[1])) {
		return nil
	}
	if _, ok := integer(token); !ok && !numberSyntax.Match(token) {
		return fmt.Errorf("%.40q is not a number", token)
	}
	return nil
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// integer gives the value of a form that is a decimal integer of 64 bits.
func integer(form []byte) (n int64, ok bool) {
	const safeDigits = 18
	for i, c := range form {
		if !isDigit(c) || i == safeDigits {
			if i == 0 && c != '-' && c != '+' {
				return 0, false
			}
			n, err := strconv.ParseInt(string(bytes.TrimSuffix(form, []byte("N"))), 10, 64)
			return n, err == nil
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(form) > 0
}

func closerOf(opener byte) byte {
	if opener == '(' {
		return ')'
	}
	return opener + 2 // as it happens, for both [ and {
}

// closes consumes closer if it comes next.
func (s *scanner) closes(closer byte) (bool, error) {
	c, err := s.peek()
	if err != nil || c != closer {
		return false, err
	}
	s.at++
	return true, nil
}

func (s *scanner) collection(isMap bool) error {
	closer := closerOf(s.text[s.at])
	s.at++
	for count := 0; ; count++ {
		closed, err := s.closes(closer)
		if closed && isMap && count%2 == 1 {
			return errOdd
		}
		if closed || err != nil {
			return err
		}
		if err := s.nestedForm(); err != nil {
			return err
		}
	}
}

func (s *scanner) quoted() error {
	for i := s.at + 1; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case '"':
			s.at = i + 1
			return nil
		}
	}
	return errShort
}

// dispatch reads a form that begins with #.
func (s *scanner) dispatch() error {
	s.at++
	switch c := s.text[s.at]; {
	case c == '{':
		return s.collection(false)
	case c == '"': // a regular expression
		return s.quoted()
	case c == '#' || c == '\'': // ##Inf, or a var
		return s.token()
	case c == ':' || isLetter(c): // a map's namespace, or a tag
		if err := s.token(); err != nil {
			return err
		}
		return s.nestedForm()
	default:
		return fmt.Errorf("unexpected %q after #", c)
	}
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// elements yields the forms inside a well-formed list, vector, set or map.
func elements(collection []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		s := scanner{text: collection, at: bytes.IndexAny(collection, "([{") + 1}
		for {
			if closed, _ := s.closes(collection[len(collection)-1]); closed {
				return
			}
			if form, err := s.form(); err != nil || !yield(form) {
				return
			}
		}
	}
}

func isSequence(form []byte) bool { return form[0] == '[' || form[0] == '(' }

func isSet(form []byte) bool { return bytes.HasPrefix(form, []byte("#{")) }

// canonical prints a well-formed form so that equal values print alike,
// whatever their spacing and the order of their maps and sets.
func canonical(form []byte) string {
	if n, ok := integer(form); ok {
		return strconv.FormatInt(n, 10)
	}
	if form[0] != '{' && !isSequence(form) && !isSet(form) {
		return string(form)
	}
	var parts []string
	for element := range elements(form) {
		parts = append(parts, canonical(element))
	}
	if isSequence(form) {
		return "[" + strings.Join(parts, " ") + "]"
	}
	if isSet(form) {
		slices.Sort(parts)
		return "#{" + strings.Join(parts, " ") + "}"
	}
	var entries []string
	for entry := range slices.Chunk(parts, 2) {
		entries = append(entries, strings.Join(entry, " "))
	}
	slices.Sort(entries)
	return "{" + strings.Join(entries, ", ") + "}"
}
