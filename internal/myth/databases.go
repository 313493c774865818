package myth

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

// startPostgres starts a server for each name. They last until the step ends.
func (l *lab) startPostgres(ctx context.Context, names ...string) ([]servers.Server, error) {
	if l.Runtime == servers.Builtin {
		return nil, fmt.Errorf("PostgreSQL has no %s runtime: %w", l.Runtime, errWrongRuntime)
	}
	host, err := catalog.Choose(ctx, servers.Spec{Service: string(workloads.Postgres), Runtime: cmp.Or(l.Runtime, servers.Auto)})
	if err != nil {
		return nil, err
	}
	var topology rig.Topology
	for _, name := range names {
		topology.Stores = append(topology.Stores, rig.Server{Plan: host, Logs: l.Folder.Path(fmt.Sprintf("step-%d/servers/%s", l.step.Number, name))})
	}
	started, err := rig.Build(ctx, topology)
	l.rigs = append(l.rigs, started)
	return started.Stores, cmp.Or(context.Cause(ctx), err)
}

func (l *lab) stopServers() (err error) {
	for _, started := range l.rigs {
		for _, note := range started.Close() {
			err = errors.Join(err, errors.New(note))
		}
	}
	return err
}

// runOnAnyStore makes trials that write their rows to PostgreSQL if there is one,
// and else to SQLite. The step's method says which.
func (l *lab) runOnAnyStore(ctx context.Context, trials ...trial) (_ []results.Summary, err error) {
	switch l.databases, err = l.startPostgres(ctx, "d1"); {
	case lacksServer(err):
		l.step.Method += " The rows are in SQLite, since PostgreSQL is not to be had."
		return l.run(ctx, len(trials), trials...)
	case err != nil:
		return nil, err
	}
	l.step.Method += " The rows are in " + l.databases[0].Info().String() + "."
	for i, t := range trials {
		trials[i].adjust = func(s *scenario.Scenario) {
			if s.Effects.Store = workloads.Postgres; t.adjust != nil {
				t.adjust(s)
			}
		}
	}
	return l.run(ctx, len(trials), trials...)
}

func lacksServer(err error) bool {
	return errors.As(err, new(*servers.AbsentError)) || errors.Is(err, errWrongRuntime)
}

// effectsIn adds up a run's calls, or else its rows in every database.
func effectsIn(run results.Summary, calls bool) (sum checkers.EffectCounts) {
	for _, e := range run.Effects {
		if (e.Name == workloads.HTTPEffect) == calls {
			sum.Committed, sum.Duplicated, sum.Lost = sum.Committed+e.Committed, sum.Duplicated+e.Duplicated, sum.Lost+e.Lost
		}
	}
	return sum
}

func rowsOf(run results.Summary) checkers.EffectCounts  { return effectsIn(run, false) }
func callsOf(run results.Summary) checkers.EffectCounts { return effectsIn(run, true) }

// once says that no effect was repeated or lost.
func once(effects checkers.EffectCounts) bool { return effects.Duplicated+effects.Lost == 0 }

// counted measures each run.
func counted(name string, runs []results.Summary, count func(results.Summary) int) results.MythSeries {
	series := results.MythSeries{Name: name}
	for _, run := range runs {
		series.Values = append(series.Values, float64(count(run)))
	}
	return series
}

func redeliveries(run results.Summary) int  { return run.Counts.Redelivered }
func repeatedRows(run results.Summary) int  { return rowsOf(run).Duplicated }
func repeatedCalls(run results.Summary) int { return callsOf(run).Duplicated }

// repeatsChart shows how many of each run's repeated deliveries repeated a row.
func repeatsChart(variable string, settings []string, runs []results.Summary) results.MythChart {
	return results.MythChart{
		Title: "Repeated deliveries and repeated rows", Unit: "count", Variable: variable, Settings: settings, Bars: true,
		Series: []results.MythSeries{counted("Repeated rows", runs, repeatedRows), counted("Repeated deliveries", runs, redeliveries)},
	}
}
