package checkers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// Options adjusts a judgement.
type Options struct {
	// Guarantee replaces the header's. If both are empty it is at-least-once.
	Guarantee history.Guarantee
}

// ErrNoSuchMessage is returned by [Tell] for a message that no event mentions.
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

// Check judges a history. It returns an error only if the guarantee is not
// known, the source cannot be read, or it holds a [*ContradictionError]. If
// the checker itself crashes, the result is inconclusive and says so.
func Check(src history.Source, opts Options) (result Result, err error) {
	var guarantee history.Guarantee
	defer func() {
		if crash := recover(); crash != nil {
			result, err = emptyResult(guarantee), nil
			result.Reasons = []string{fmt.Sprintf("The checker crashed, so nothing was judged: %v.", crash)}
		}
	}()
	if guarantee, err = opts.guarantee(src.Header()); err != nil {
		return Result{}, err
	}
	l, err := readLedger(src, "")
	if err != nil {
		return Result{}, err
	}
	j := judgeLedger(l, guarantee, 0)
	findings, err := j.findings(src)
	if err != nil {
		return Result{}, err
	}
	return j.result(findings), nil
}

// Tell returns the story of one message, named by its label or else by its id,
// and the findings that it belongs to. Their counts are those of the whole
// history, and their only example is this message.
func Tell(src history.Source, opts Options, message string) (story Story, findings []Finding, err error) {
	defer func() {
		if crash := recover(); crash != nil {
			story, findings, err = Story{}, nil, fmt.Errorf("the checker crashed: %v", crash)
		}
	}()
	guarantee, err := opts.guarantee(src.Header())
	if err != nil {
		return Story{}, nil, err
	}
	l, err := readLedger(src, message)
	if err != nil {
		return Story{}, nil, err
	}
	subject := l.soughtMessage()
	if subject == 0 {
		return Story{}, nil, fmt.Errorf("%w: %q", ErrNoSuchMessage, message)
	}
	if findings, err = judgeLedger(l, guarantee, subject).findings(src); err != nil {
		return Story{}, nil, err
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool { return len(f.Examples) == 0 })
	if len(findings) > 0 {
		return findings[0].Examples[0], findings, nil
	}
	plain := evidence{message: subject}
	n, err := newNarrator(src, l, []evidence{plain})
	if err != nil {
		return Story{}, nil, err
	}
	return n.story(plain), findings, nil
}

func (o Options) guarantee(head history.Header) (history.Guarantee, error) {
	guarantee := cmp.Or(o.Guarantee, head.Guarantee, history.AtLeastOnce)
	if !slices.Contains(history.Guarantees(), guarantee) {
		return "", fmt.Errorf("%q is not a guarantee: use one of %v", guarantee, history.Guarantees())
	}
	return guarantee, nil
}

func emptyResult(guarantee history.Guarantee) Result {
	return Result{
		Guarantee: guarantee,
		Anomalies: map[Kind]int{},
		Findings:  []Finding{},
		Faults:    []Fault{},
		Outages:   []Outage{},
	}
}

// never is later than any event.
const never = time.Duration(1<<63 - 1)

// after adds a length of time to an instant without overflowing.
func after(t, length time.Duration) time.Duration {
	if length > never-t {
		return never
	}
	return t + length
}
