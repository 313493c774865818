package myth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/handler"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

var errWrongRuntime = errors.New("choose another --runtime, or none")

// lab makes one step's runs and collects what it has to say.
type lab struct {
	Argument
	step results.MythStep
	// queue and databases, where they are set, serve all of the step's runs.
	queue     servers.Server
	databases []servers.Server
	// rigs hold the servers to stop when the step ends.
	rigs []*rig.Rig
	// recovered holds what each of the step's runs found in doubt.
	recovered []handler.Recovered
}

// trial is a bundled scenario with some of its settings changed. The run is
// held to what the scenario expects after the change.
type trial struct {
	label, scenario string
	adjust          func(*scenario.Scenario)
}

// find puts what was measured beside one part of the step's claim.
func (l *lab) find(claim string, agrees bool, format string, args ...any) {
	l.step.Findings = append(l.step.Findings, results.MythFinding{Claim: claim, Agrees: agrees, Measured: fmt.Sprintf(format, args...)})
}

func (l *lab) chart(c results.MythChart) { l.step.Charts = append(l.step.Charts, c) }

// run makes the trials and returns their summaries in order. So many are under
// load at a time: 1 where timing matters. The next begins while the last one
// drains, which is nearly all waiting. An inconclusive run is an error.
func (l *lab) run(ctx context.Context, abreast int, trials ...trial) ([]results.Summary, error) {
	runs := make([]*runner.Run, len(trials))
	for i, t := range trials {
		plan, err := l.prepare(ctx, t)
		if err != nil {
			return nil, err
		}
		runs[i] = &runner.Run{Plan: plan, Shared: l.queue, SharedDatabases: l.databases}
	}

	summaries, errs := make([]results.Summary, len(trials)), make([]error, len(trials))
	dirs := make([]string, len(trials))
	var running sync.WaitGroup
	loading := make(chan struct{}, abreast)
	for i, run := range runs {
		dirs[i] = fmt.Sprintf("step-%d/%02d-%s", l.step.Number, len(l.step.Runs)+i+1, results.FileName(trials[i].label))
		loading <- struct{}{}
		running.Go(func() {
			summaries[i], errs[i] = execute(ctx, run, l.Folder.Path(dirs[i]), func() { <-loading })
		})
	}
	running.Wait()

	for i, s := range summaries {
		l.recovered = append(l.recovered, runs[i].Recovered())
		if errs[i] == nil {
			l.step.Runs = append(l.step.Runs, results.MythRun{
				Label: trials[i].label, Scenario: s.Scenario, Server: s.Server.String(), Verdict: s.Verdict,
				Counts: s.Counts, Surprises: s.Expected.Surprises, Report: path.Join(dirs[i], results.ReportFile),
			})
			if s.Verdict == checkers.Inconclusive {
				errs[i] = errors.New(strings.Join(s.Reasons, " "))
			}
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", trials[i].label, errs[i])
		}
	}
	return summaries, cmp.Or(context.Cause(ctx), errors.Join(errs...))
}

func (l *lab) prepare(ctx context.Context, t trial) (runner.Plan, error) {
	s, err := scenario.Load(t.scenario)
	if err != nil {
		return runner.Plan{}, err
	}
	s.Seed = new(l.Seed)
	if t.adjust != nil {
		t.adjust(&s)
	}
	runtime := cmp.Or(l.Runtime, servers.Auto)
	if slices.Equal(s.Runtimes, []servers.Runtime{servers.Builtin}) {
		runtime = servers.Builtin
	}
	if !s.Allows(runtime) {
		return runner.Plan{}, fmt.Errorf("%s cannot use the %s runtime: %w", s.Name, runtime, errWrongRuntime)
	}
	plan, err := runner.Prepare(ctx, s, servers.Where{Runtime: runtime})
	return plan, cmp.Or(context.Cause(ctx), err)
}

// execute makes a run in a new folder, and calls unloaded once its load is over.
func execute(ctx context.Context, run *runner.Run, dir string, unloaded func()) (_ results.Summary, err error) {
	const watchInterval = 50 * time.Millisecond
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		defer unloaded()
		for stage := runner.Starting; stage == runner.Starting || stage == runner.Loading; stage = run.Status().Stage {
			select {
			case <-ended:
				return
			case <-time.After(watchInterval):
			}
		}
	}()
	if ctx.Err() != nil {
		return results.Summary{}, context.Cause(ctx)
	}
	if run.Folder, err = results.NewFolder(dir); err != nil {
		return results.Summary{}, err
	}
	return run.Execute(ctx)
}
