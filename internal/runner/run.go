// Package runner holds the life of a run: start the server, load it, inject the
// faults, heal, drain, judge, and store the evidence.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

const (
	// adminTimeout bounds the creation and the removal of the run's queue.
	adminTimeout = 30 * time.Second
	// queueSettling is how old a real server's queue is before its process is hit.
	// RabbitMQ 4.2 does not recover a quorum queue that is under a second old,
	// and a run is about the messages in a queue, not about its creation.
	queueSettling = 2 * time.Second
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
	summary, err := Judge(r.Folder.Path(results.HistoryFile), "")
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

// record brings up the server and the queue, writes the history, and takes
// both down again.
func (r *Run) record(ctx context.Context) error {
	network := nemesis.NewNetwork(*r.Seed)
	defer network.Close()
	r.Host.Route = network.RouteNodes
	server := r.Shared
	if server == nil {
		var err error
		if server, err = r.Host.Start(ctx, string(r.Folder)); err != nil {
			return err
		}
		defer func() { r.noteFailure("stop the server", server.Stop()) }()
	}

	home := server.Nodes()[0].Endpoint()
	created := r.administer(ctx, home, adapters.Admin.Create)
	// A creation that failed may have got part of the way.
	if (home.External || r.Shared != nil) && !errors.Is(created, adapters.ErrQueueExists) {
		defer func() {
			r.noteFailure("remove the queue "+r.Settings.Name, r.administer(context.WithoutCancel(ctx), home, adapters.Admin.Delete))
		}()
	}
	if created != nil {
		return fmt.Errorf("create the queue %s: %w", r.Settings.Name, created)
	}

	if cluster, ok := server.(servers.Cluster); ok {
		if err := cluster.AwaitWhole(ctx); err != nil {
			return fmt.Errorf("wait for the cluster to share the queue: %w", err)
		}
	}

	defer r.tearDownEffects(ctx)
	if err := r.setUpEffects(ctx, server, network); err != nil {
		return err
	}

	recorder, err := history.Create(r.Folder.Path(results.HistoryFile), history.Header{
		Run: r.ID, Scenario: r.Name, Seed: *r.Seed, Started: time.Now().UTC(), Broker: r.Broker, Server: server.Info(),
		Guarantee: r.Guarantee, Destinations: []history.Destination{{Contract: r.Contract}}, PlannedFaults: r.Schedule.Planned(),
		ExpectDeadLetters: r.Expect.DeadLetters, RecordsProcessing: true, Effects: r.Effects.Observers(),
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-recorder.Failed():
			cancel()
		case <-ctx.Done():
		}
	}()

	if r.OnReady != nil {
		r.OnReady(server.Info())
	}
	end := history.Event{Op: history.End, Phase: history.OK}
	if err := r.exercise(ctx, server, network, recorder); err != nil {
		end.Phase, end.Error = history.Fail, err.Error()
	}
	recorder.Record(end)
	if err := recorder.Close(); err != nil {
		return fmt.Errorf("write the history: %w", err)
	}
	return nil
}

func (r *Run) administer(ctx context.Context, at adapters.Endpoint, do func(adapters.Admin, context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	admin, err := r.Adapter.Admin(ctx, at, r.Settings)
	if err != nil {
		return err
	}
	defer admin.Close()
	return do(admin, ctx)
}

// noteFailure reports a clean-up that failed; the verdict does not depend on it.
func (r *Run) noteFailure(what string, err error) {
	if err != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("Could not %s: %v.", what, err))
	}
}

// exercise runs the workload under the faults, and then the drain.
func (r *Run) exercise(ctx context.Context, server servers.Server, network *nemesis.Network, recorder *history.Recorder) error {
	var nodes []adapters.Endpoint
	processes := map[string]nemesis.Process{}
	for i, node := range server.Nodes() {
		nodes = append(nodes, node.Endpoint())
		processes[r.Cast.Nodes[i]], _ = node.(servers.Process)
	}
	for i, name := range r.DatabaseNodes() {
		processes[name], _ = r.effects.databases[i].Nodes()[0].(servers.Process)
	}
	newSession := r.Protocol.NewSession
	if !slices.ContainsFunc(r.Schedule, nemesis.Fault.Aimed) {
		newSession = nil
	}
	endpoints := map[string]adapters.Endpoint{}
	for i, client := range r.Cast.Clients() {
		node := nodes[i%len(nodes)]
		proxy, err := network.Route(client, node.Dial, newSession)
		if err != nil {
			return err
		}
		endpoints[client] = node.Through(proxy)
	}

	w := &r.workload
	w.Run, w.Seed, w.Producers, w.Consumers = r.ID, *r.Seed, r.Producers.Producers, r.Consumers.Consumers
	w.Adapter, w.Queue, w.Contract, w.Recorder = r.Adapter, r.Settings, r.Contract, recorder
	faults := nemesis.Nemesis{Cast: r.Cast, Recorder: recorder, Network: network, Clients: w, Processes: processes, Stores: r.DatabaseNodes()}
	var whole func(context.Context) error
	if cluster, ok := server.(servers.Cluster); ok {
		faults.Cluster, whole = cluster, cluster.AwaitWhole
	}

	if r.Host.Runtime != servers.Builtin && r.Broker != servers.Postgres && r.hitsProcesses() {
		select {
		case <-time.After(queueSettling):
		case <-ctx.Done():
		}
	}

	r.enter(Loading)
	w.Start(ctx, endpoints)
	err := faults.Run(ctx, r.Schedule, r.Duration)
	w.Stop()
	network.Close(r.Cast.Clients()...)
	if err != nil {
		return err
	}
	r.enter(Draining)
	w.Drain(ctx, nodes, whole, r.Drain.Patience)
	return context.Cause(ctx)
}

// Once prepares a scenario and executes it in a new folder, unwatched.
func Once(ctx context.Context, s scenario.Scenario, where Where, dir string) (results.Summary, error) {
	run, err := New(ctx, s, where, dir)
	if err != nil {
		return results.Summary{}, err
	}
	return run.Execute(ctx)
}
