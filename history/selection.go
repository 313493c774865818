package history

import (
	"bytes"
	"slices"
)

// selection is a sorted set of message ids. It finds the lines that may be
// about them without decoding the others.
type selection struct{ ids []int64 }

func newSelection(ids []int64) *selection {
	return &selection{ids: slices.Sorted(slices.Values(ids))}
}

func (s *selection) has(id int64) bool {
	if id < s.ids[0] || id > s.ids[len(s.ids)-1] {
		return false
	}
	_, found := slices.BinarySearch(s.ids, id)
	return found
}

// canSearch reports whether skip would find every line that matters in text.
// It would not if a key were spelt with escapes, nor for id 0, which is omitted.
func (s *selection) canSearch(text []byte) bool {
	return !s.has(0) && !bytes.Contains(text, []byte(`\u006`)) && !bytes.Contains(text, []byte(`\u007`))
}

// skip returns the length of the lines at the start of text that are surely
// about other messages.
func (s *selection) skip(text []byte) int {
	// Without its opening quote the key starts with a rare byte, which is
	// several times faster to search for.
	key := []byte(`msg"`)
	for at := 0; ; {
		i := bytes.Index(text[at:], key)
		if i < 0 {
			return len(text)
		}
		at += i + len(key)
		if s.has(numberAfterKey(text[at:])) {
			return bytes.LastIndexByte(text[:at], '\n') + 1
		}
	}
}

func numberAfterKey(text []byte) (n int64) {
	for _, c := range text {
		switch {
		case '0' <= c && c <= '9':
			n = n*10 + int64(c-'0')
		case c != ':' && c != ' ' && c != '\t' && c != '\r':
			return n
		}
	}
	return n
}
