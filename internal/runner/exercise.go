package runner

import (
	"context"
	"slices"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

// record builds the rig, writes the history, and takes the rig down again.
func (r *Run) record(ctx context.Context) error {
	on, err := rig.Build(ctx, rig.Topology{
		Seed:   *r.Seed,
		Broker: &rig.Server{Plan: r.Host, Logs: string(r.Folder), Shared: r.Shared}, Queues: []adapters.Queue{r.Settings},
		Stores: r.databases(),
	})
	defer func() { r.Notes = append(r.Notes, on.Close()...) }()
	if err == nil {
		err = r.setUpEffects(ctx, on)
	}
	if err != nil {
		return err
	}
	header := history.Header{
		Run: r.ID, Scenario: r.Name, Seed: *r.Seed, Broker: r.Broker, Server: on.Broker.Info(),
		Guarantee: r.Guarantee, Destinations: rig.Destinations(r.Settings), PlannedFaults: r.Schedule.Planned(),
		ExpectDeadLetters: r.Expect.DeadLetters, RecordsProcessing: true, Effects: r.Effects.Observers(),
	}
	return rig.Record(ctx, r.Folder.Path(results.HistoryFile), header, func(ctx context.Context, recorder *history.Recorder) error {
		if r.OnReady != nil {
			r.OnReady(header.Server)
		}
		if err := r.load(ctx, on, recorder); err != nil {
			return err
		}
		r.drain(ctx, on, recorder)
		return context.Cause(ctx)
	})
}

// load runs the workload under the faults.
func (r *Run) load(ctx context.Context, on *rig.Rig, recorder *history.Recorder) error {
	endpoints, err := r.routeClients(on)
	if err != nil {
		return err
	}
	w := &r.workload
	w.Run, w.Seed, w.Producers, w.Consumers = r.ID, *r.Seed, r.Producers.Producers, r.Consumers.Consumers
	w.Queue, w.Recorder = r.Settings, recorder

	faults := nemesis.Nemesis{Cast: r.Cast, Recorder: recorder, Network: on.Network, Clients: w, Processes: map[string]nemesis.Process{}, Stores: r.DatabaseNodes()}
	for i, node := range on.Broker.Nodes() {
		faults.Processes[r.Cast.Nodes[i]], _ = node.(servers.Process)
	}
	for i, name := range faults.Stores {
		faults.Processes[name], _ = on.Stores[i].Nodes()[0].(servers.Process)
	}
	faults.Cluster, _ = on.Broker.(servers.Cluster)

	// A run is about the messages in a queue, not about its creation.
	if r.hitsProcesses() {
		_ = wait.Sleep(ctx, r.Service.Broker.QueueSettling)
	}
	r.enter(Loading)
	w.Start(ctx, endpoints)
	err = faults.Run(ctx, r.Schedule, r.Duration)
	w.Stop()
	on.Network.Close(r.Cast.Clients()...)
	return err
}

// routeClients gives each client a proxy of its own, to the nodes in turn.
func (r *Run) routeClients(on *rig.Rig) (map[string]adapters.Endpoint, error) {
	newSession := r.Service.Broker.Protocol.NewSession
	if !slices.ContainsFunc(r.Schedule, nemesis.Fault.Aimed) {
		newSession = nil
	}
	nodes, endpoints := on.Broker.Nodes(), map[string]adapters.Endpoint{}
	for i, client := range r.Cast.Clients() {
		node := nodes[i%len(nodes)].Endpoint()
		proxy, err := on.Route(client, node.Dial, newSession)
		if err != nil {
			return nil, err
		}
		endpoints[client] = node.Through(proxy)
	}
	return endpoints, nil
}

// drain reads each destination, and then the effects.
func (r *Run) drain(ctx context.Context, on *rig.Rig, recorder *history.Recorder) {
	r.enter(Draining)
	w := &r.workload
	for _, destination := range r.Settings.Destinations() {
		on.Drain(ctx, recorder, rig.Drain{
			Queue: destination, Reader: w.Reader(destination), Client: workloads.DrainClient, Patience: r.Drain.Patience,
			Prepare: func(ctx context.Context) error { return w.PrepareDrain(ctx, r.Drain.Patience) },
		})
	}
	if w.Handler != nil {
		_ = rig.Span(recorder, history.Event{Op: history.Observe, Client: workloads.DrainClient}, func(*history.Event) error { return w.Observe(ctx) })
	}
}
