// Package queue judges a timed run against a broker. It keeps a ledger of every
// message, and finds the cause of each anomaly from the times of its events.
package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// Check judges a history by a guarantee. Call it through package judge.
func Check(src history.Reader, guarantee history.Guarantee) (checkers.Result, error) {
	l, err := readLedger(src, "")
	if err != nil {
		return checkers.Result{}, err
	}
	all := judgeLedger(l, 0)
	findings, err := all.findings(src, guarantee)
	if err != nil {
		return checkers.Result{}, err
	}
	return all.result(findings, guarantee), nil
}

// Tell returns the story of one message, named by its label or else by its id,
// and the findings that it belongs to. Their counts are those of the whole
// history, and their only example is this message.
func Tell(src history.Reader, guarantee history.Guarantee, message string) (_ checkers.Story, findings []checkers.Finding, err error) {
	l, err := readLedger(src, message)
	if err != nil {
		return checkers.Story{}, nil, err
	}
	subject := l.soughtMessage()
	if subject == 0 {
		return checkers.Story{}, nil, fmt.Errorf("%w: %q", checkers.ErrNoSuchMessage, message)
	}
	if findings, err = judgeLedger(l, subject).findings(src, guarantee); err != nil {
		return checkers.Story{}, nil, err
	}
	findings = slices.DeleteFunc(findings, func(f checkers.Finding) bool { return len(f.Examples) == 0 })
	if len(findings) > 0 {
		return findings[0].Examples[0], findings, nil
	}
	plain := evidence{message: subject}
	n, err := newStoryteller(src, l, []evidence{plain})
	if err != nil {
		return checkers.Story{}, nil, err
	}
	owed := slices.IndexFunc(l.destinations, func(q *destination) bool { return q.isOwed(l.messages.at(subject)) })
	return n.story(l.destinations[owed], plain), findings, nil
}

const never = checkers.Never

// after adds a length of time to an instant without overflowing.
func after(t, length time.Duration) time.Duration {
	if length > never-t {
		return never
	}
	return t + length
}
