// Package myth measures each step of the argument that exactly-once delivery
// does not scale, and that exactly-once processing does. A step is one file: it
// runs bundled scenarios with varied settings, and says what they showed.
package myth

import (
	"context"
	"errors"
	"time"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// steps lists the argument in order, one step to a line.
var steps = []step{
	oneTransaction,
	callInside,
	growingPrice,
	racingReplicas,
	lateAcknowledger,
	narrowerScope,
	inboxHolds,
}

// step is a claim and the way to test it.
type step struct {
	number               int
	title, claim, method string
	// model says that it runs against a model, not a real server.
	model bool
	// measure makes the runs, and gives the lab its findings and charts.
	measure func(context.Context, *lab) error
}

// Argument is one measurement of all the steps, one after another.
type Argument struct {
	Seed uint64
	// Runtime applies to the steps that need a real server.
	Runtime servers.Runtime
	Folder  results.Folder
	// OnStep, if set, is called with each step as it begins, and OnOutcome as it ends.
	OnStep, OnOutcome func(results.MythStep)
}

// Measure makes every step's runs and writes the report. When ctx ends, the
// remaining steps are reported as not measured.
func (a Argument) Measure(ctx context.Context) (results.Myth, error) { return a.measure(ctx, steps) }

func (a Argument) measure(ctx context.Context, steps []step) (results.Myth, error) {
	began := time.Now()
	myth := results.Myth{Version: results.SummaryVersion, Seed: a.Seed, Started: began.UTC(), Folder: a.Folder}
	for _, s := range steps {
		l := &lab{Argument: a, step: results.MythStep{Number: s.number, Title: s.title, Claim: s.claim, Method: s.method, Model: s.model}}
		if a.OnStep != nil {
			a.OnStep(l.step)
		}
		l.conclude(errors.Join(s.measure(ctx, l), l.stopServers()))
		if a.OnOutcome != nil {
			a.OnOutcome(l.step)
		}
		myth.Steps = append(myth.Steps, l.step)
	}
	myth.Duration = time.Since(began)
	return myth, myth.Save()
}

func (l *lab) conclude(err error) {
	switch {
	case err == nil:
		l.step.Agreement = results.AgreementOf(l.step.Findings)
	case lacksServer(err):
		l.step.Agreement, l.step.Problem = results.LeftOut, err.Error()
	default:
		l.step.Agreement, l.step.Problem = results.NotMeasured, err.Error()
	}
}
