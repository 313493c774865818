package history

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// writer encodes a history, on one goroutine.
type writer struct {
	out interface {
		io.Writer
		Flush() error
	}
	finish func() error // ends out's stream
	file   io.Closer
	line   []byte
	schema *schema
	order  sequence
}

func createWriter(path string, h Header) (*writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	w, err := newWriter(file, strings.HasSuffix(path, ".zst"), h)
	if err != nil {
		file.Close()
		os.Remove(path) // it is ours, and without a header it is no history
	}
	return w, err
}

func newWriter(file io.WriteCloser, compress bool, h Header) (*writer, error) {
	h.Format, h.Version = Format, Version
	rules, err := newSchema(&h)
	if err != nil {
		return nil, err
	}
	w := &writer{file: file, schema: rules}
	if compress {
		z, err := zstd.NewWriter(file,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		if err != nil {
			return nil, err
		}
		w.out, w.finish = z, z.Close
	} else {
		b := bufio.NewWriterSize(file, 128<<10)
		w.out, w.finish = b, b.Flush
	}
	if w.line, err = appendJSON(nil, &h); err != nil {
		return nil, err
	}
	if err := w.writeLine(); err != nil {
		return nil, err
	}
	return w, w.flush()
}

// writeEvents stops before an event that the reader would refuse, so that the
// file stays a history, if a cut-off one.
func (w *writer) writeEvents(events []Event) error {
	for i := range events {
		e := &events[i]
		if err := cmp.Or(e.validate(), w.schema.admit(e), w.order.admit(e)); err != nil {
			return fmt.Errorf("invalid %s event at %v: %w", e.Op, e.Time, err)
		}
		var err error
		if w.line, err = e.appendTo(w.line[:0]); err != nil {
			return err
		}
		if err := w.writeLine(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeLine() error {
	if w.line = append(w.line, '\n'); len(w.line) > MaxLine {
		return errLongLine
	}
	_, err := w.out.Write(w.line)
	return err
}

func (w *writer) flush() error { return w.out.Flush() }

func (w *writer) close() error { return cmp.Or(w.finish(), w.file.Close()) }
