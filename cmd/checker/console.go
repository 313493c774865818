package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/oncecheck/oncecheck/results"
)

// console is where the commands print. Words go to standard output, unless
// that is reserved for JSON.
type console struct {
	stdout, stderr *os.File
	json           bool

	mu sync.Mutex
	// live says that a progress line is showing, with the cursor still on it.
	live bool
	// err is the first failure to write.
	err error
}

func newConsole(stdout, stderr *os.File) *console { return &console{stdout: stdout, stderr: stderr} }

func (c *console) words() *os.File {
	if c.json {
		return c.stderr
	}
	return c.stdout
}

const eraseLine = "\r\x1b[K"

// Write prints words, in place of the progress line if one is showing.
func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(string(p), false)
	return len(p), nil
}

func (c *console) put(text string, live bool) {
	if c.live {
		text = eraseLine + text
	}
	c.live = live
	if _, err := io.WriteString(c.words(), text); c.err == nil {
		c.err = err
	}
}

func (c *console) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

// width returns the terminal's width, or 0 where lines are not to be redrawn.
// Nothing is ever coloured, so NO_COLOR turns off the one escape code there is.
func (c *console) width() int {
	width, _, err := term.GetSize(int(c.words().Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" || os.Getenv("CI") != "" || os.Getenv("NO_COLOR") != "" {
		return 0
	}
	return width
}

// redraw shows a line that the next output replaces.
func (c *console) redraw(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(line[:min(len(line), max(c.width()-1, 0))], line != "")
}

// table prints the rows that fill writes, with their tab-separated cells aligned.
func (c *console) table(fill func(io.Writer)) {
	rows := tabwriter.NewWriter(c, 0, 0, 2, ' ', 0)
	fill(rows)
	_ = rows.Flush()
}

// result prints a value as JSON if that was asked for, and else calls inWords.
func (c *console) result(value any, inWords func()) error {
	if c.json {
		return results.WriteJSON(c.stdout, value)
	}
	inWords()
	return nil
}
