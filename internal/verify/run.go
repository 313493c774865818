package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/nemesis/wire"
	"github.com/oncecheck/oncecheck/results"
)

// Run is one test of a consumer.
type Run struct {
	Spec
	Options
	Host servers.Plan
	// Notes tell the user of choices that were made for them.
	Notes []string
	// OnPlan, if set, is called when the canary has passed, and OnCase after each
	// case. Their calls do not overlap.
	OnPlan func(server history.Server, steps, cases, parallel int)
	OnCase func(sweep.Case)

	id                         string
	adapter                    adapters.Adapter
	protocol                   wire.Protocol
	contract                   history.Contract
	leaseIsOurs, outputOrdered bool
	databaseHost               *servers.Plan
	parallel                   int
	numberBase                 int64
	turns                      subject.Turns
	secrets                    secret.Set

	folder results.Folder
	fence  *subject.Fence
	// server is nil where each case starts a simulator of its own.
	server      servers.Server
	newDatabase func(ctx context.Context, dir string) (subject.Database, error)
	profile     profile
	settings    []byte
	header      history.Header
	recorder    *history.Recorder

	lastStage, lastMessage, lastFault atomic.Int64

	// mu guards Notes, info and the callbacks.
	mu   sync.Mutex
	info history.Server
}

var errStopped = errors.New(sweep.Stopped)

// Execute makes the test and judges it. When ctx ends, it stops everything and
// judges the cases so far. An error means that there is no verdict.
func (r *Run) Execute(ctx context.Context, folder results.Folder) (results.Verification, error) {
	r.folder = folder
	broken, err := r.record(ctx)
	if err != nil {
		return results.Verification{}, err
	}
	summary, err := runner.Judge(string(folder), "")
	v := results.Verification{Summary: summary}
	if err != nil {
		return results.Verification{}, fmt.Errorf("judge the run: %w", err)
	}
	if hosts := r.fence.Refused(); len(hosts) > 0 && broken == nil {
		r.note(fmt.Sprintf("The consumer tried to reach %s, which was refused.", r.secrets.Hide(strings.Join(hosts, ", "))))
	}
	if broken != nil {
		v.Output = broken.Output
	}
	v.Folder, v.Settings, v.Notes, v.Command = folder, string(r.settings), r.Notes, r.withoutSecrets().Command
	v.ExistingDatabase = r.Database.Existing
	return v, folder.SaveVerification(v)
}

// record starts the servers, runs the canary and the cases, and writes the history.
func (r *Run) record(ctx context.Context) (broken *BrokenLink, err error) {
	if r.fence, err = subject.NewFence(); err != nil {
		return nil, err
	}
	defer r.fence.Close()
	stop, err := r.startServers(ctx)
	defer stop()
	if err != nil {
		return nil, err
	}

	var cases []plannedCase
	err = r.learn(ctx)
	if broken, _ = errors.AsType[*BrokenLink](err); err == nil {
		cases, err = choose(r.plan(), r.Cases)
	}
	if err != nil && broken == nil {
		return nil, err
	}
	if r.settings, err = scenario.Dump(r.withoutSecrets()); err == nil {
		err = r.folder.Put(results.ScenarioFile, r.settings)
	}
	if err != nil {
		return nil, err
	}
	r.header = r.describe(cases)
	if r.recorder, err = history.Create(r.folder.Path(results.HistoryFile), r.header); err != nil {
		return nil, err
	}
	end := history.Event{Op: history.End, Phase: history.OK}
	if broken == nil {
		if r.OnPlan != nil {
			r.OnPlan(r.info, len(r.steps()), len(cases), min(r.parallel, len(cases)))
		}
		broken = r.sweep(ctx, cases)
	}
	switch {
	case len(cases) == 0:
		end.Phase, end.Error = history.Fail, broken.Problem
	case r.profile.unsettled:
		end.Phase, end.Error = history.Fail, "The consumer did not acknowledge the canary, so no fault was tried."
	}
	r.recorder.Record(end)
	return broken, r.recorder.Close()
}

// startServers starts those that the cases share. Call stop even after an error.
func (r *Run) startServers(ctx context.Context) (stop func(), _ error) {
	var database servers.Server
	group, ctx := errgroup.WithContext(ctx)
	if r.Host.Runtime != servers.Builtin {
		group.Go(func() (err error) {
			if r.server, err = r.Host.Start(ctx, string(r.folder)); err == nil {
				r.served(r.server.Info())
				r.secrets.AddURL(r.server.Nodes()[0].Endpoint().URL)
			}
			return err
		})
	}
	if r.databaseHost != nil {
		group.Go(func() (err error) {
			if database, err = r.databaseHost.Start(ctx, string(r.folder)); err != nil {
				return err
			}
			at := database.Nodes()[0].Endpoint()
			r.secrets.AddURL(at.URL)
			if r.Database.Existing {
				r.newDatabase = func(context.Context, string) (subject.Database, error) { return subject.ExistingPostgres(at), nil }
				return nil
			}
			template, err := subject.NewTemplate(ctx, at, r.Database.Schema)
			r.newDatabase = func(ctx context.Context, _ string) (subject.Database, error) { return template.Copy(ctx) }
			return r.blameSchema(err)
		})
	}
	err := group.Wait()
	return func() {
		for _, server := range []servers.Server{r.server, database} {
			if server == nil {
				continue
			}
			if err := server.Stop(); err != nil {
				r.note(fmt.Sprintf("Could not stop a server: %v.", err))
			}
		}
	}, err
}

func (r *Run) describe(cases []plannedCase) history.Header {
	plan := &history.Sweep{Cases: []history.PlannedCase{}, SeesDeliveries: r.profile.seesDeliveries}
	for _, c := range cases {
		plan.Cases = append(plan.Cases, c.PlannedCase)
	}
	if len(cases) > 0 {
		plan.Bounds = r.bounds(cases)
	}
	header := history.Header{
		Run: r.id, Scenario: r.Name, Seed: *r.Seed, Started: time.Now().UTC(), Broker: r.Broker, Server: r.info,
		Guarantee: r.Guarantee, ExpectDeadLetters: r.ExpectDeadLetters, Sweep: plan,
	}
	_, contract, _ := r.resolveQueue("queue", r.Queue, "q") // The canary has used it.
	header.Destinations = []history.Destination{{Contract: contract}}
	for _, e := range r.Effects {
		header.Effects = append(header.Effects, r.observes(e))
	}
	return header
}

// sweep runs the cases, and returns the first broken link that any met.
func (r *Run) sweep(ctx context.Context, cases []plannedCase) (broken *BrokenLink) {
	// A consumer that cannot start beside itself would fail in every case alike.
	const mostBroken = 3
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-r.recorder.Failed():
			stop()
		case <-ctx.Done():
		}
	}()
	var group errgroup.Group
	group.SetLimit(r.parallel)
	failures := 0
	for i, c := range cases {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			verdict, err := r.play(ctx, i+1, c)
			r.mu.Lock()
			defer r.mu.Unlock()
			if link, ok := errors.AsType[*BrokenLink](err); ok {
				broken = cmp.Or(broken, link)
				failures++
			}
			if failures >= mostBroken || r.FailFast && verdict.Outcome == sweep.Failed {
				stop()
			}
			if r.OnCase != nil && verdict.Outcome != sweep.NotRun {
				r.OnCase(verdict)
			}
			return nil
		})
	}
	_ = group.Wait() // The history holds what went wrong.
	return broken
}

// play runs one case and judges it alone. The error says why it broke off.
func (r *Run) play(ctx context.Context, number int, c plannedCase) (sweep.Case, error) {
	s, err := r.newStage(ctx, number, c.Name)
	defer s.close()
	err = s.during(history.Case, func(*history.Event) error {
		if err == nil {
			err = s.begin(ctx)
		}
		switch {
		case errors.Is(err, errUnsettled) && r.profile.unsettled:
			err = s.conclude(ctx, true)
		case err == nil:
			if err = sleep(ctx, s.quiet()); err == nil {
				err = c.play(s, ctx)
			}
			if err == nil {
				err = s.finish(ctx)
			}
		}
		if err != nil && ctx.Err() != nil {
			return errStopped
		}
		return err
	})
	s.stopConsumer()
	return judge.Case(history.Memory{Head: r.header, Events: look(s, func() []history.Event { return s.events })}, number), err
}

func (r *Run) served(info history.Server) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.info = info
}

// note adds a remark, once.
func (r *Run) note(text string) {
	const mostNotes = 20
	r.mu.Lock()
	defer r.mu.Unlock()
	if text = r.secrets.Hide(text); !slices.Contains(r.Notes, text) && len(r.Notes) < mostNotes {
		r.Notes = append(r.Notes, text)
	}
}
