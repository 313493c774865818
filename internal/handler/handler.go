// Package handler is the application behind a workload's consumers. It gives
// each message a row in some databases and an HTTP call, commits them as the
// scenario says, and reads back what was committed.
package handler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/workloads"
)

// Config says what a [Handler] does, and where.
type Config struct {
	workloads.Effects
	// Name is unique to the run. Its tables, connections and transactions bear it.
	Name string
	// Servers holds one for each database, if the store is PostgreSQL.
	Servers []adapters.Endpoint
	// Queue is the queue's own server, which a two-phase commit has to recover too.
	Queue adapters.Endpoint
	// Journal is given a line for each transaction that recovery finds in doubt.
	Journal io.Writer
}

// Handler implements [workloads.Handler]. It must be closed.
type Handler struct {
	Config
	// folder holds the coordinators' logs and SQLite's files.
	folder    string
	databases []database
	caller    *caller
	// clients holds the name of each that has opened a session.
	clients sync.Map

	mu        sync.Mutex
	recovered Recovered
}

// New makes the tables, and starts the server that takes the HTTP calls.
func New(ctx context.Context, config Config) (_ *Handler, err error) {
	h := &Handler{Config: config}
	if h.folder, err = process.NewFolder(); err != nil {
		return nil, err
	}
	if err := h.setUp(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *Handler) setUp(ctx context.Context) (err error) {
	for i, name := range h.DatabaseNames() {
		d := database{name: name, tables: tablesOf(h.Name + " " + name)}
		if h.Store == workloads.Postgres {
			d.store = postgresStore{h.Servers[i]}
		} else if d.store, err = openSQLite(filepath.Join(h.folder, name+".sqlite")); err != nil {
			return err
		}
		h.databases = append(h.databases, d)
		if err := d.run(ctx, d.tables.create(), nil); err != nil {
			return fmt.Errorf("make the tables for effects: %w", err)
		}
	}
	if h.HTTP {
		h.caller, err = newCaller()
	}
	return err
}

// Observe implements [workloads.Handler].
func (h *Handler) Observe(ctx context.Context, see func(observer string, msg, delivery int64)) error {
	for _, d := range h.databases {
		if err := d.run(ctx, d.tables.read(), func(msg, delivery int64) { see(d.name, msg, delivery) }); err != nil {
			return fmt.Errorf("read the effects: %w", err)
		}
	}
	if h.caller == nil {
		return nil
	}
	return h.caller.observe(ctx, func(msg, delivery int64) { see(workloads.HTTPEffect, msg, delivery) })
}

// Remove drops the tables. It first recovers every client, since a transaction
// in doubt would hold on to them, and to the queue's.
func (h *Handler) Remove(ctx context.Context) error {
	var errs []error
	for client := range h.clients.Range {
		errs = append(errs, h.Recover(ctx, client.(string)))
	}
	for _, d := range h.databases {
		errs = append(errs, d.run(ctx, d.tables.drop(), nil))
	}
	return cmp.Or(errs...)
}

// Close removes what the handler keeps on this machine.
func (h *Handler) Close() error {
	var errs []error
	for _, d := range h.databases {
		errs = append(errs, d.store.Close())
	}
	if h.caller != nil {
		h.caller.Close()
	}
	return errors.Join(append(errs, os.RemoveAll(h.folder))...)
}

// each acts on every index below n at once, and returns each one's error.
func each(n int, act func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = act(i) })
	}
	group.Wait()
	return errs
}
