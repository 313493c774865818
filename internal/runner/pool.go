package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// New prepares a scenario, and makes the folder for its run.
func New(ctx context.Context, s scenario.Scenario, where servers.Where, dir string) (*Run, error) {
	plan, err := Prepare(ctx, s, where)
	if err != nil {
		return nil, err
	}
	folder, err := results.NewFolder(dir)
	return &Run{Plan: plan, Folder: folder}, err
}

// Pool keeps servers running for all the runs that can share them. It is safe
// for concurrent use, and must be closed.
type Pool struct {
	// Logs is the folder in which each server gets one for its logs.
	Logs string

	mu sync.Mutex
	// current holds the server that new runs get, by [servers.Choice.Identity].
	current map[string]*pooled
	all     []*pooled
	notes   []string
}

// pooled is a server that the first run to need it starts.
type pooled struct {
	starting sync.Mutex
	server   servers.Server
	logs     string
}

// Once is like the function [Once], on a shared server if the run can share one.
//
// If that server dies and leaves the run without a verdict, later runs get a new
// one, and this run is made again on a server of its own: whichever run kills
// servers then harms only itself. A run that failed stands, since its history
// is the proof.
func (p *Pool) Once(ctx context.Context, s scenario.Scenario, where servers.Where, dir string) (results.Summary, error) {
	run, err := New(ctx, s, where, dir)
	if err != nil {
		return results.Summary{}, err
	}
	if !run.CanShare() {
		return run.Execute(ctx)
	}
	shared, err := p.serverFor(ctx, run.Host)
	if err != nil {
		return results.Summary{}, err
	}
	run.Shared = shared.server
	run.Notes = append(run.Notes, fmt.Sprintf("The server was shared with other runs. Its logs are in %s.", shared.logs))
	summary, err := run.Execute(ctx)
	if err == nil && summary.Verdict != checkers.Inconclusive || run.Host.Probe(ctx, shared.server) == nil || ctx.Err() != nil {
		return summary, err
	}

	p.retire(run.Host, shared)
	if err := os.Rename(dir, filepath.Clean(dir)+"-on-"+filepath.Base(shared.logs)); err != nil {
		return results.Summary{}, err
	}
	return Once(ctx, run.Scenario, where, dir)
}

func (p *Pool) serverFor(ctx context.Context, host servers.Choice) (_ *pooled, err error) {
	p.mu.Lock()
	shared := p.current[host.Identity()]
	if shared == nil {
		if p.current == nil {
			p.current = map[string]*pooled{}
		}
		shared = &pooled{}
		p.current[host.Identity()], p.all = shared, append(p.all, shared)
	}
	p.mu.Unlock()

	shared.starting.Lock()
	defer shared.starting.Unlock()
	if shared.server != nil {
		return shared, nil
	}
	// Each try has a folder of its own, also where a suite is resumed.
	shared.logs = filepath.Join(p.Logs, results.FileName(host.Name)+"-"+results.RandomMark())
	shared.server, err = host.Start(ctx, shared.logs)
	return shared, err
}

// retire gives a server no more runs. It is not stopped yet, since one that
// was only slow may still be serving others.
func (p *Pool) retire(host servers.Choice, shared *pooled) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current[host.Identity()] == shared {
		delete(p.current, host.Identity())
		p.notes = append(p.notes, fmt.Sprintf("A shared server, %s, stopped answering, and the runs that it cut short were made again. Its logs are in %s.",
			shared.server.Info().String(), shared.logs))
	}
}

// Close stops the servers, once no run is under way. It returns sentences on
// any that died or could not be stopped.
func (p *Pool) Close() (notes []string) {
	for _, shared := range p.all {
		if shared.server == nil {
			continue
		}
		if err := shared.server.Stop(); err != nil {
			p.notes = append(p.notes, fmt.Sprintf("Could not stop a shared server: %v.", err))
		}
	}
	return p.notes
}
