// Package sweep judges the history of a consumer under test. The guarantee
// applies to the effects that it committed, and each case is judged alone.
package sweep

import (
	"fmt"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// The faults of a sweep, as [history.PlannedCase] names them.
const (
	NoFault       = history.NoFault
	Kill          = "kill"
	KillChild     = "kill-child"
	Terminate     = "sigterm"
	Cut           = "cut"
	Fail          = "fail"
	Stall         = "stall"
	Resend        = "resend"
	LateDuplicate = "late-duplicate"
	Twin          = "twin"
	PartialBatch  = "partial-batch"
	HalfOpen      = "half-open"
	Chaos         = "chaos"
)

// Drainer is the client that reads what the consumer has left, as is any with a
// drain under way. A delivery to it from the main queue is of a message that was
// stuck, if its reason is [Overdue].
const (
	Drainer = "drain"
	Overdue = "overdue"
)

// Outcome is how one case ended.
type Outcome string

// Outcomes.
const (
	Passed Outcome = "pass"
	Failed Outcome = "fail"
	// Undecided is a case that broke off, or could not prove what it saw.
	Undecided Outcome = "inconclusive"
	// Unreached is a case whose fault found nothing to strike.
	Unreached Outcome = "unreached"
	NotRun    Outcome = "not-run"
)

// Party is who is to blame.
type Party string

// Parties.
const (
	Consumer Party = "consumer"
	Broker   Party = "broker"
	// Nobody is blamed for what the wire does not explain.
	Nobody Party = "nobody"
)

// Report is what a sweep adds to a [checkers.Result].
type Report struct {
	Cases []Case `json:"cases"`
	// Bounds says what was not tried.
	Bounds []string `json:"bounds,omitempty"`
	// LeftOut names what the user chose not to test.
	LeftOut []string `json:"left_out,omitempty"`
}

// Case is the judgement of one case.
type Case struct {
	history.PlannedCase
	Outcome Outcome `json:"outcome"`
	// Problem says why it is undecided.
	Problem   string    `json:"problem,omitempty"`
	Anomalies []Anomaly `json:"anomalies,omitempty"`
}

// Anomaly is what went wrong with one or more messages of a case for one cause.
type Anomaly struct {
	Kind  checkers.Kind  `json:"kind"`
	Cause checkers.Cause `json:"cause"`
	// Destination is empty if the history has only one.
	Destination string `json:"destination,omitempty"`
	Blame       Party  `json:"blame"`
	Count       int    `json:"count"`
	Fails       bool   `json:"fails"`
	// Story is that of the first such message.
	Story checkers.Story `json:"story"`
}

// Check judges a history that has a [history.Sweep]. Call it through package judge.
func Check(src history.Reader, guarantee history.Guarantee) (checkers.Result, Report, error) {
	run, err := read(src, guarantee)
	if err != nil {
		return checkers.Result{}, Report{}, err
	}
	report := Report{Cases: make([]Case, len(run.cases)), Bounds: run.head.Sweep.Bounds, LeftOut: run.head.Sweep.LeftOut}
	for i, c := range run.cases {
		report.Cases[i] = c.judge()
	}
	run.refineCauses(report.Cases)
	return run.result(report), report, nil
}

// Tell returns the story of one message, with the findings of its case.
func Tell(src history.Reader, guarantee history.Guarantee, message string) (checkers.Story, []checkers.Finding, error) {
	run, err := read(src, guarantee)
	if err != nil {
		return checkers.Story{}, nil, err
	}
	for _, c := range run.cases {
		i := slices.IndexFunc(c.messages, func(m *sent) bool { return m.label == message || fmt.Sprint(m.id) == message })
		if i < 0 {
			continue
		}
		var findings []checkers.Finding
		for _, a := range c.judge().Anomalies {
			findings = run.addTo(findings, a)
		}
		return c.story(c.messages[i], effectsInWords(c.messages[i], c.head.Effects)), findings, nil
	}
	return checkers.Story{}, nil, fmt.Errorf("%w: %q", checkers.ErrNoSuchMessage, message)
}
