package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/handler"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

// journalFile lists the transactions that were found in doubt, if any were.
const journalFile = "recovery.log"

// chooseDatabases picks the servers for the effects, if they need any. They run
// as the user asked where PostgreSQL can, and else in any runtime.
func (p *Plan) chooseDatabases(ctx context.Context, asked servers.Runtime) (err error) {
	if p.Effects.Store != workloads.Postgres {
		return nil
	}
	spec := servers.Spec{Broker: servers.Postgres, Runtime: servers.Auto}
	switch {
	case p.Broker == servers.Postgres && p.Host.Runtime != servers.External:
		spec.Runtime, spec.Image = p.Host.Runtime, p.Server.Image
	case asked == servers.Docker || asked == servers.Native:
		spec.Runtime = asked
	}
	if p.DatabaseHost, err = servers.Choose(ctx, spec); err != nil {
		return fmt.Errorf("effects.store: %w", err)
	}
	return nil
}

// StartDatabases starts a server for each name, side by side, with its logs in
// a folder of that name. After an error, none is running.
func StartDatabases(ctx context.Context, host servers.Plan, logs results.Folder, names []string) ([]servers.Server, error) {
	started := make([]servers.Server, len(names))
	group, ctx := errgroup.WithContext(ctx)
	for i, name := range names {
		group.Go(func() (err error) {
			started[i], err = host.Start(ctx, logs.Path(name))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(err, StopAll(started))
	}
	return started, nil
}

// StopAll stops those of the servers that are not nil.
func StopAll(all []servers.Server) error {
	var errs []error
	for _, server := range all {
		if server != nil {
			errs = append(errs, server.Stop())
		}
	}
	return errors.Join(errs...)
}

// effects is what a run has set up for its handler.
type effects struct {
	*handler.Handler
	databases []servers.Server
	journal   bytes.Buffer
}

// setUpEffects gives the workload its handler, whose connections to databases
// pass through the network. The caller tears down even after an error.
func (r *Run) setUpEffects(ctx context.Context, queue servers.Server, network *nemesis.Network) (err error) {
	if len(r.Effects.Observers()) == 0 {
		return nil
	}
	e := &r.effects
	config := handler.Config{Effects: r.Effects, Name: "oncecheck-" + r.ID, Queue: queue.Nodes()[0].Endpoint(), Journal: &e.journal}
	if r.Effects.Store == workloads.Postgres {
		names := r.Effects.DatabaseNames()
		if e.databases = r.SharedDatabases; e.databases == nil {
			if e.databases, err = StartDatabases(ctx, r.DatabaseHost, r.Folder, names); err != nil {
				return err
			}
		}
		for i, name := range names {
			// Like a transaction manager, the consumers stand on the queue's side of a split.
			at := e.databases[i].Nodes()[0].Endpoint()
			proxy, err := network.RouteNodes(r.Cast.Nodes[0], name, at.Dial)
			if err != nil {
				return err
			}
			config.Servers = append(config.Servers, at.Through(proxy))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if r.Effects.Commit == workloads.TwoPhase && config.Queue.External {
		if err := checkRoomToPrepare(ctx, config.Queue, r.Consumers.Count); err != nil {
			return err
		}
	}
	if e.Handler, err = handler.New(ctx, config); err == nil {
		r.workload.Handler = e.Handler
	}
	return err
}

// checkRoomToPrepare refuses a server that would refuse the first phase, as
// PostgreSQL does by default. The run would blame the handler for that.
func checkRoomToPrepare(ctx context.Context, at adapters.Endpoint, consumers int) error {
	conn, err := postgres.Connect(ctx, at)
	if err != nil {
		return err
	}
	defer conn.Close()
	rows, err := conn.Run(ctx, "SHOW max_prepared_transactions")
	if room, _ := strconv.Atoi(rows.Value()); err == nil && room <= consumers {
		return fmt.Errorf("the server's max_prepared_transactions is %d, but a two-phase commit by %d consumers needs more than that many", room, consumers)
	}
	return err
}

// tearDownEffects leaves nothing on the servers that outlive the run.
func (r *Run) tearDownEffects(ctx context.Context) {
	e := &r.effects
	if e.Handler != nil {
		if e.Queue.External || r.Shared != nil || r.SharedDatabases != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), adminTimeout)
			defer cancel()
			r.noteFailure("remove the effects", e.Remove(ctx))
		}
		r.noteFailure("close the handler", e.Close())
	}
	if e.journal.Len() > 0 {
		r.noteFailure("write "+journalFile, os.WriteFile(r.Folder.Path(journalFile), e.journal.Bytes(), 0o644))
	}
	if r.SharedDatabases == nil {
		r.noteFailure("stop the databases", StopAll(e.databases))
	}
}

// Recovered counts the transactions that a finished run found in doubt.
func (r *Run) Recovered() handler.Recovered {
	if r.effects.Handler == nil {
		return handler.Recovered{}
	}
	return r.effects.Recovered()
}

// reportEffects adds to a summary what the history does not tell.
func (r *Run) reportEffects(summary *results.Summary) {
	e := &r.effects
	if e.Handler == nil {
		return
	}
	if len(e.databases) > 0 {
		summary.Notes = append(summary.Notes, fmt.Sprintf("The effects were written to %s of %s.",
			words.Count(r.Effects.Databases, "server"), e.databases[0].Info().String()))
	}
	if r.Effects.Commit != workloads.TwoPhase {
		return
	}
	recovered := r.Recovered()
	note := "No transaction was left in doubt."
	if cmp.Or(recovered.Committed, recovered.RolledBack) > 0 {
		note = fmt.Sprintf("Recovery found %s in doubt. By the coordinators' logs it committed %d and rolled back %d; %s lists them.",
			words.Count(recovered.Committed+recovered.RolledBack, "prepared transaction"), recovered.Committed, recovered.RolledBack, journalFile)
	}
	summary.Notes = append(summary.Notes, note)
	if r.Expect.Recovery && min(recovered.Committed, recovered.RolledBack) == 0 {
		summary.Expected.Surprises = append(summary.Expected.Surprises, "expected recovery to commit one transaction in doubt and to roll back another")
	}
}
