package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on compressed histories. Real ones expand some tens of times.
const (
	maxWindow = 32 << 20
	// The text may be freeExpansion long plus maxRatio times the bytes that it
	// came from.
	freeExpansion = 64 << 20
	maxRatio      = 1000
)

var (
	errWindow = fmt.Errorf("the zstd window is larger than the limit of %d MiB", maxWindow>>20)
	errBomb   = fmt.Errorf("the zstd data expands beyond the limit of %d times its size", maxRatio)
)

// text is the content of a history file, as UTF-8.
type text struct {
	*bufio.Reader
	file *os.File
}

// openText opens the first size bytes of a file.
func openText(path string, size int64) (*text, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	stored := &io.LimitedReader{R: file, N: size}
	buffered := bufio.NewReaderSize(stored, 64<<10)
	var content io.Reader = buffered
	// A failure to peek comes up again at the first read.
	if start, _ := buffered.Peek(zstd.HeaderMaxSize); new(zstd.Header).Decode(start) == nil {
		// With a concurrency of 1 the decoder has no goroutine to stop.
		decoder, err := zstd.NewReader(buffered,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			file.Close()
			return nil, err
		}
		content = &decompressor{decoder: decoder, consumed: func() int64 { return size - stored.N }}
	}
	content = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	return &text{Reader: bufio.NewReaderSize(content, MaxLine), file: file}, nil
}

func (t *text) Close() error { return t.file.Close() }

// decompressor enforces the limits, and takes a torn frame for the end of the
// file.
type decompressor struct {
	decoder  io.Reader
	consumed func() int64
	produced int64
}

func (d *decompressor) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	d.produced += int64(n)
	switch {
	case d.produced > freeExpansion+maxRatio*d.consumed():
		return n, errBomb
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return n, io.EOF
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return n, errWindow
	default:
		return n, fmt.Errorf("the zstd data is damaged: %w", err)
	}
}
