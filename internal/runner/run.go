// Package runner drives a rig by a timed schedule: load it, inject the faults,
// heal, drain, judge, and store the evidence.
package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

// Run is one execution of a plan.
type Run struct {
	Plan
	Folder results.Folder
	// Shared, if set, is a running server to use in place of one of the run's own.
	// The run leaves it as it found it. See [Plan.CanShare].
	Shared servers.Server
	// SharedDatabases, if set, are running PostgreSQL servers for the effects, on
	// the same terms. It needs at least one for each database.
	SharedDatabases []servers.Server
	// OnReady, if set, is called when the server is up and the load begins.
	OnReady func(history.Server)

	status   atomic.Pointer[Status]
	workload workloads.Workload
	effects  effects
}

// Stage is a part of a run's life.
type Stage string

// Stages, in order.
const (
	Starting Stage = "starting"
	Loading  Stage = "running"
	Draining Stage = "draining"
	Judging  Stage = "judging"
)

// Status is how far a run has come.
type Status struct {
	Stage Stage
	// Began is when the stage began.
	Began time.Time
	workloads.Progress
}

// Status may be called at any time, from any goroutine.
func (r *Run) Status() Status {
	status := Status{Stage: Starting, Began: time.Now()}
	if current := r.status.Load(); current != nil {
		status = *current
	}
	status.Progress = r.workload.Progress()
	return status
}

func (r *Run) enter(stage Stage) { r.status.Store(&Status{Stage: stage, Began: time.Now()}) }

// Execute makes the run and judges it. When ctx ends, it heals the faults, stops
// the server and judges the history so far. An error means that there is no verdict.
func (r *Run) Execute(ctx context.Context) (results.Summary, error) {
	r.enter(Starting)
	settings, err := r.store()
	if err != nil {
		return results.Summary{}, err
	}
	if err := r.record(ctx); err != nil {
		return results.Summary{}, err
	}

	r.enter(Judging)
	summary, err := results.Judge(r.Folder.Path(results.HistoryFile), "")
	if err != nil {
		// However the history came to be unreadable, it is no fault of the user's.
		return results.Summary{}, errors.New("judge the run: " + err.Error())
	}
	expected := r.Expect.On(r.Host.Name)
	summary.Folder, summary.Description, summary.Settings = r.Folder, r.Description, settings
	summary.Notes = append(summary.Notes, r.Notes...)
	summary.Expected = &results.Expectation{
		Verdict: expected.Verdict, Why: expected.Why, Fix: expected.Fix, Surprises: expected.Surprises(summary.Result),
	}
	r.reportEffects(&summary)
	return summary, r.Folder.Save(summary)
}

// store writes what is needed to repeat the run, and returns the scenario's text.
func (r *Run) store() (string, error) {
	settings, err := r.YAML()
	if err != nil {
		return "", err
	}
	schedule, err := scenario.ScheduleYAML(r.Schedule)
	if err != nil {
		return "", err
	}
	if err := r.Folder.Put(results.ScenarioFile, settings); err != nil {
		return "", err
	}
	return string(settings), r.Folder.Put(results.ScheduleFile, schedule)
}

// Once prepares a scenario and executes it in a new folder, unwatched.
func Once(ctx context.Context, s scenario.Scenario, where servers.Where, dir string) (results.Summary, error) {
	run, err := New(ctx, s, where, dir)
	if err != nil {
		return results.Summary{}, err
	}
	return run.Execute(ctx)
}
