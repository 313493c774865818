package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/handler"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

// journalFile lists the transactions that were found in doubt, if any were.
const journalFile = "recovery.log"

// chooseDatabases picks the servers for the effects, if they need any. They run
// as the user asked where the store can, and else in any runtime.
func (p *Plan) chooseDatabases(ctx context.Context, asked servers.Runtime) (err error) {
	if !p.StoreHasServers() {
		return nil
	}
	spec := servers.Spec{Service: string(p.Effects.Store), Runtime: servers.Auto}
	switch {
	case p.Broker == spec.Service && p.Host.Runtime != servers.External:
		spec.Runtime, spec.Image = p.Host.Runtime, p.Server.Image
	case asked == servers.Docker || asked == servers.Native:
		spec.Runtime = asked
	}
	if p.DatabaseHost, err = catalog.Choose(ctx, spec); err != nil {
		return fmt.Errorf("effects.store: %w", err)
	}
	return nil
}

// databases returns the servers of the effects, if they need any.
func (r *Run) databases() (stores []rig.Server) {
	if !r.StoreHasServers() {
		return nil
	}
	for i, name := range r.Effects.DatabaseNames() {
		stores = append(stores, rig.Server{Plan: r.DatabaseHost, Logs: r.Folder.Path(name)})
		if r.SharedDatabases != nil {
			stores[i].Shared = r.SharedDatabases[i]
		}
	}
	return stores
}

// effects is what a run has set up for its handler.
type effects struct {
	*handler.Handler
	databases []servers.Server
	journal   bytes.Buffer
}

// setUpEffects gives the workload its handler, whose connections to databases
// pass through the network.
func (r *Run) setUpEffects(ctx context.Context, on *rig.Rig) (err error) {
	if len(r.Effects.Observers()) == 0 {
		return nil
	}
	e := &r.effects
	e.databases = on.Stores
	config := handler.Config{Effects: r.Effects, Name: "oncecheck-" + r.ID, Queue: on.Home(), Journal: &e.journal}
	for i, database := range on.Stores {
		// Like a transaction manager, the consumers stand on the queue's side of a split.
		at := database.Nodes()[0].Endpoint()
		proxy, err := on.RouteNodes(r.Cast.Nodes[0], r.Effects.DatabaseNames()[i], at.Dial)
		if err != nil {
			return err
		}
		config.Servers = append(config.Servers, at.Through(proxy))
	}
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	if r.Effects.Commit == workloads.TwoPhase && config.Queue.External {
		if err := checkRoomToPrepare(ctx, config.Queue, r.Consumers.Count); err != nil {
			return err
		}
	}
	if e.Handler, err = handler.New(ctx, config); err != nil {
		return err
	}
	r.workload.Handler = e.Handler
	on.OnClose("write "+journalFile, func(context.Context) error {
		if e.journal.Len() == 0 {
			return nil
		}
		return r.Folder.Put(journalFile, e.journal.Bytes())
	})
	on.OnClose("close the handler", func(context.Context) error { return e.Close() })
	if config.Queue.External || r.Shared != nil || r.SharedDatabases != nil {
		on.OnClose("remove the effects", e.Remove)
	}
	return nil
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
