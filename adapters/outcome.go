package adapters

import (
	"errors"
	"slices"

	"github.com/oncecheck/oncecheck/history"
)

// ErrQueueExists is returned by [Admin.Create] for a queue that it did not make.
var ErrQueueExists = errors.New("the queue already exists")

// ErrDeletedRecently is returned by [Admin.Create] while the broker still refuses
// the name of a deleted queue. Calling it again goes on where it left off.
var ErrDeletedRecently = errors.New("a queue of this name was deleted a moment ago")

type definiteError struct{ error }

func (e definiteError) Unwrap() error { return e.error }

// Definite marks an error as proof that the operation did not happen and never
// will. Use it only where the broker's or the SDK's documents say so.
func Definite(err error) error {
	if err == nil {
		return nil
	}
	return definiteError{err}
}

// OutcomeOf classes the result of a call. An error is unknown unless it was
// marked by [Definite].
func OutcomeOf(err error) history.Phase {
	if err == nil {
		return history.OK
	}
	if errors.As(err, new(definiteError)) {
		return history.Fail
	}
	return history.Unknown
}

// ForAll returns err as the result of each of n entries of a batch.
func ForAll(n int, err error) []error { return slices.Repeat([]error{err}, n) }
