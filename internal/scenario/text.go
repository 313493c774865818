package scenario

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// These leave room for a scenario with the most faults. The YAML parser takes some hundred
// bytes for each word or sign, so a limit on bytes alone would allow it gigabytes.
const (
	maxFileSize = 16 << 20
	maxWords    = 3_000_000
)

// ReadText reads a file that another one names, such as a database's schema,
// within the limits of a scenario file.
func ReadText(name string) (string, error) {
	text, err := readFile(name)
	if err != nil {
		return "", err
	}
	if err := checkSize(text, false); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(text), nil
}

// readFile returns the text without its byte-order mark, up to just past the limit.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
}

func checkSize(text []byte, anyWords bool) error {
	if len(text) > maxFileSize {
		return fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	if !anyWords && countWords(text) > maxWords {
		return fmt.Errorf("the file has more than the limit of %d words and punctuation marks", maxWords)
	}
	return nil
}

// countWords counts words, and the signs that can part YAML's values without a space.
func countWords(text []byte) (count int) {
	inWord := false
	for _, c := range text {
		switch c {
		case ' ', '\t', '\r', '\n', ']', '}':
			inWord = false
		case ',', ':', '?', '[', '{', '"', '\'', 0x85, 0xA8, 0xA9: // The last three end Unicode's line breaks.
			count++
			inWord = false
		default:
			if !inWord {
				count++
			}
			inWord = true
		}
	}
	return count
}
