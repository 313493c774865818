// Package judge is the one way in to the checkers. It picks the checker that
// suits a history, and keeps a crash of that checker from becoming a verdict.
package judge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// Judgement is the result of any kind of history.
type Judgement struct {
	checkers.Result
	// Sweep has the cases of a consumer's test, and is nil for any other history.
	Sweep *sweep.Report `json:"sweep,omitempty"`
}

// Check judges a history by a guarantee, or by its own if that is empty. It
// returns an error only if the guarantee is not known, or the history cannot be
// read or holds a [*checkers.ContradictionError]. If the checker itself crashes,
// the result is inconclusive and says so.
func Check(src history.Reader, guarantee history.Guarantee) (j Judgement, err error) {
	err = guarded(src, &guarantee, func(isSweep bool) (err error) {
		if isSweep {
			j.Sweep = &sweep.Report{Cases: []sweep.Case{}}
			j.Result, *j.Sweep, err = sweep.Check(src, guarantee)
		} else {
			j.Result, err = queue.Check(src, guarantee)
		}
		return err
	})
	if crash, crashed := errors.AsType[crashError](err); crashed {
		j.Result, err = checkers.NewResult(guarantee), nil
		j.Reasons = []string{fmt.Sprintf("The checker crashed, so nothing was judged: %v.", crash.value)}
	}
	return j, err
}

// Case judges the case of a sweep with a number, from 1, in a history that needs
// no events but that case's. Whatever prevents that leaves the case undecided.
func Case(src history.Reader, number int) sweep.Case {
	j, err := Check(src, "")
	if err == nil && len(j.Sweep.Cases) > 0 {
		return j.Sweep.Cases[number-1]
	}
	if err == nil {
		err = errors.New(j.Reasons[0])
	}
	return sweep.Case{PlannedCase: src.Header().Sweep.Cases[number-1], Outcome: sweep.Undecided, Problem: err.Error()}
}

// Tell returns the story of one message, named by its label or else by its id,
// and the findings that it belongs to. In a sweep they are those of its case.
func Tell(src history.Reader, guarantee history.Guarantee, message string) (story checkers.Story, findings []checkers.Finding, err error) {
	err = guarded(src, &guarantee, func(isSweep bool) (err error) {
		tell := queue.Tell
		if isSweep {
			tell = sweep.Tell
		}
		story, findings, err = tell(src, guarantee, message)
		return err
	})
	return story, findings, err
}

// Fates returns the fate of every message that was sent, in the order of their
// ids. A sweep has none: its messages have no like in another run.
func Fates(src history.Reader) (fates []checkers.Fate, err error) {
	err = guarded(src, new(history.Guarantee), func(isSweep bool) (err error) {
		if !isSweep {
			fates, err = queue.Fates(src)
		}
		return err
	})
	return fates, err
}

type crashError struct{ value any }

func (e crashError) Error() string { return fmt.Sprint("the checker crashed: ", e.value) }

// guarded settles the guarantee, and then runs a checker. A panic becomes a [crashError].
func guarded(src history.Reader, guarantee *history.Guarantee, check func(isSweep bool) error) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = crashError{crash}
		}
	}()
	head, usual := src.Header(), history.AtLeastOnce
	if head.Sweep != nil {
		usual = history.ExactlyOnce
	}
	if *guarantee = cmp.Or(*guarantee, head.Guarantee, usual); !slices.Contains(history.Guarantees(), *guarantee) {
		return fmt.Errorf("%q is not a guarantee: use one of %v", *guarantee, history.Guarantees())
	}
	return check(head.Sweep != nil)
}
