package subject

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// defaultKept is how much of each end of an output is kept.
	defaultKept = 64 << 10
	// floodPause is the rest after each read of an output that is over its limit,
	// so that a flood cannot take a whole processor.
	floodPause = 2 * time.Millisecond
)

// Output keeps the beginning and the end of what a program prints.
type Output struct {
	// Limit replaces the default size of each end.
	Limit int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (o *Output) limit() int {
	if o.Limit > 0 {
		return o.Limit
	}
	return defaultKept
}

// Write implements [io.Writer].
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	fits := min(len(p), o.limit()-len(o.head))
	o.head, o.tail = append(o.head, p[:fits]...), append(o.tail, p[fits:]...)
	if len(o.tail) > 2*o.limit() {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.limit():]...)
	}
	return len(p), nil
}

func (o *Output) copyFrom(r io.Reader) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := r.Read(buffer)
		_, _ = o.Write(buffer[:n])
		if err != nil {
			return
		}
		if o.Dropped() > 0 {
			time.Sleep(floodPause)
		}
	}
}

// Dropped counts the bytes that were not kept.
func (o *Output) Dropped() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total - int64(len(o.head)+len(o.tail))
}

// String returns what was kept. The lines at a gap go whole, since half of a
// secret would not be recognised as one.
func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total == int64(len(o.head)+len(o.tail)) {
		return string(o.head) + string(o.tail)
	}
	head := o.head[:bytes.LastIndexByte(o.head, '\n')+1]
	_, tail, _ := bytes.Cut(o.tail, []byte("\n"))
	return fmt.Sprintf("%s[oncecheck: %d bytes of output left out]\n%s", head, o.total-int64(len(head)+len(tail)), tail)
}

// LastLines returns the end of a text, cut down to what suits an error message.
func LastLines(text string) []string {
	const most, longest = 15, 300
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(len(lines)-most, 0):]
	for i, line := range lines {
		if len(line) > longest {
			lines[i] = strings.ToValidUTF8(line[:longest], "") + "…"
		}
	}
	return lines
}
