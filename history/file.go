package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// File is a history on disk, plain or compressed with zstd. It holds no open
// file between scans, and is safe for concurrent use.
type File struct {
	path string
	// size is the file's length when it was opened. Scans stop there, so that
	// they agree even while a run is still appending.
	size       int64
	header     Header
	headerLine int
	schema     *schema
}

// Open reads the header of the history at path. Bad input, here or in a scan,
// is a [*FormatError]. A history that was cut off is not bad input: it yields
// its whole events and lacks its [End].
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, size: info.Size()}
	if !info.Mode().IsRegular() {
		return nil, f.errorAt(0, errors.New("a history is read more than once, so it must be a regular file"))
	}
	text, err := openText(path, f.size)
	if err != nil {
		return nil, err
	}
	defer text.Close()

	line, number, err := firstLine(text.Reader)
	if errors.Is(err, io.EOF) {
		return nil, f.errorAt(0, errors.New("the file is empty, but a history begins with a header"))
	}
	if err == nil {
		f.header, err = decodeHeader(line)
	}
	if err == nil {
		f.schema, err = newSchema(&f.header)
	}
	if err != nil {
		return nil, f.errorAt(number, err)
	}
	f.headerLine = number
	return f, nil
}

// Header implements [Reader].
func (f *File) Header() Header { return f.header }

// Scan implements [Reader]. It returns an error from visit as it is.
func (f *File) Scan(visit func([]Event) error) error { return f.scan(nil, visit) }

// ScanMessages implements [Selector].
func (f *File) ScanMessages(ids []int64, visit func([]Event) error) error {
	if len(ids) == 0 {
		return nil
	}
	return f.scan(newSelection(ids), visit)
}

// errorAt blames a line for err, unless the file could not be read.
func (f *File) errorAt(line int, err error) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return fmt.Errorf("read the history: %w", err)
	}
	return &FormatError{Path: f.path, Line: line, Err: err}
}

// firstLine consumes the first line that is not blank, and gives its number.
// The reader's buffer must be able to hold the longest line allowed.
func firstLine(r *bufio.Reader) (line []byte, number int, err error) {
	for number = 1; ; number++ {
		line, err = r.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return nil, number, errLongLine
		case err != nil && !errors.Is(err, io.EOF):
			return nil, number, err
		case !isBlank(line):
			return line, number, nil
		case err != nil:
			return nil, number, err
		}
	}
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
