package history

import "fmt"

// FormatError says that a file is not a valid history, as opposed to a failure
// to read it.
type FormatError struct {
	Path string
	// Line counts from 1. It is 0 where the file as a whole is at fault.
	Line int
	Err  error
}

func (e *FormatError) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s: line %d: %v", e.Path, e.Line, e.Err)
}

// Unwrap returns what is wrong, without the place.
func (e *FormatError) Unwrap() error { return e.Err }
