package checkers

import (
	"errors"
	"fmt"

	"github.com/oncecheck/oncecheck/history"
)

// ErrNoSuchMessage is returned for a message that no event mentions.
var ErrNoSuchMessage = errors.New("the history has no such message")

// ContradictionError says that an event cannot be true together with those
// before it.
type ContradictionError struct {
	// Number counts events from 1; the header is not an event.
	Number  int
	Event   history.Event
	Problem string
}

func (e *ContradictionError) Error() string {
	what := string(e.Event.Op)
	if e.Event.Msg != 0 {
		what += fmt.Sprintf(" of message %d", e.Event.Msg)
	}
	return fmt.Sprintf("event %d (%q at %v): %s", e.Number, what, e.Event.Time, e.Problem)
}

// ErrNeverStarted is the problem with the end of an operation that has no start.
var ErrNeverStarted = errors.New("it ends an operation that is not under way")
