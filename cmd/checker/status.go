package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// status is an exit status. As an error it says that all has been printed.
type status int

const (
	passed status = iota
	failed
	badUsage
	inconclusive
)

func (s status) Error() string { return fmt.Sprint("exit status ", int(s)) }

func statusOfVerdict(verdict checkers.Verdict) status {
	switch verdict {
	case checkers.Pass:
		return passed
	case checkers.Fail:
		return failed
	default:
		return inconclusive
	}
}

// usageError is a mistake in what the user typed or supplied.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func statusOfError(err error) status {
	// Of two runs that find the same folder empty, one finds its first file taken.
	taken := errors.Is(err, results.ErrFolderInUse) || errors.Is(err, fs.ErrExist)
	if errors.As(err, new(usageError)) || errors.As(err, new(*scenario.Error)) ||
		errors.As(err, new(*servers.SpecError)) || taken {
		return badUsage
	}
	return inconclusive
}
