package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/results"
)

// Run is one test of a consumer.
type Run struct {
	Spec
	Options
	Host servers.Choice
	// Notes tell the user of choices that were made for them.
	Notes []string
	// OnPlan, if set, is called when the canary has passed, OnCase after each
	// case, and OnWait when one begins a long wait. Their calls do not overlap.
	OnPlan func(server history.Server, steps, cases, parallel int)
	OnCase func(sweep.Case)
	OnWait func(caseName, why string)

	id string
	// service is the broker, and queues are as [Run.resolveQueues] gives them.
	service     services.Service
	queues      []adapters.Queue
	stores      []*store
	leaseIsOurs bool
	parallel    int
	numberBase  int64
	turns       subject.Turns
	secrets     secret.Set

	folder results.Folder
	// broker is shared, unless each case starts a simulator of its own.
	broker rig.Server
	brokerState
	profile  profile
	settings []byte
	header   history.Header
	recorder *history.Recorder

	lastTrial, lastMessage, lastFault atomic.Int64

	// mu guards Notes, info, shown and the callbacks.
	mu   sync.Mutex
	info history.Server
	// shown lists the kinds of anomaly that have failed a case so far.
	shown []checkers.Kind
}

// Execute makes the test and judges it. When ctx ends, it stops everything and
// judges the cases so far. An error means that there is no verdict.
func (r *Run) Execute(ctx context.Context, folder results.Folder) (results.Verification, error) {
	r.folder = folder
	broken, err := r.record(ctx)
	if err != nil {
		return results.Verification{}, err
	}
	summary, err := results.Judge(string(folder), "")
	v := results.Verification{Summary: summary}
	if err != nil {
		return results.Verification{}, fmt.Errorf("judge the run: %w", err)
	}
	if broken != nil {
		v.Output = broken.Output
	}
	v.Folder, v.Settings, v.Notes, v.Command = folder, string(r.settings), r.Notes, r.withoutSecrets().Command
	v.ExistingDatabase, v.Flags = r.Database.Existing, r.flags()
	return v, folder.SaveVerification(v)
}

// record starts the servers, runs the canary and the cases, and writes the history.
func (r *Run) record(ctx context.Context) (broken *BrokenLink, err error) {
	shared, err := r.startServers(ctx)
	defer func() { r.note(shared.Close()...) }()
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
	err = rig.Record(ctx, r.folder.Path(results.HistoryFile), r.header, func(ctx context.Context, recorder *history.Recorder) error {
		if broken != nil {
			return broken
		}
		if r.recorder = recorder; r.OnPlan != nil {
			r.OnPlan(r.info, len(r.steps()), len(cases), min(r.parallel, len(cases)))
		}
		broken = r.sweep(ctx, cases)
		if gaps := r.gaps(); len(gaps) > 0 {
			return errors.New(strings.Join(gaps, " "))
		}
		return nil
	})
	return broken, err
}

// startServers starts those that the cases share. Close the rig even after an error.
func (r *Run) startServers(ctx context.Context) (*rig.Rig, error) {
	shared, err := rig.Build(ctx, rig.Topology{Broker: r.sharedBroker(), Stores: r.storeServers()})
	shared.OnClose("close the broker", func(context.Context) error { r.closeBroker(); return nil })
	if err != nil {
		return shared, err
	}
	if r.broker.Shared = shared.Broker; shared.Broker != nil {
		r.served(shared.Broker.Info())
		r.secrets.AddURL(shared.Home().URL)
	}
	return shared, r.prepareStores(ctx, shared.Stores)
}

func (r *Run) describe(cases []plannedCase) history.Header {
	plan := &history.Sweep{Cases: []history.PlannedCase{}, SeesDeliveries: r.profile.seesDeliveries, LeftOut: r.leftOut(), Strict: r.Strict}
	for _, c := range cases {
		c.Traits = history.TraitsInSweep(c.Fault)
		plan.Cases = append(plan.Cases, c.PlannedCase)
	}
	if len(cases) > 0 {
		plan.Bounds = r.bounds(cases)
	}
	header := history.Header{
		Run: r.id, Scenario: r.Name, Seed: *r.Seed, Broker: r.Broker, Server: r.info,
		Guarantee: r.Guarantee, ExpectDeadLetters: r.ExpectDeadLetters, Sweep: plan,
	}
	queue, _ := r.resolveQueue("queue", r.Queue, "q") // The canary has used it.
	header.Destinations = rig.Destinations(queue)
	for _, e := range r.Effects {
		header.Effects = append(header.Effects, r.observes(e))
	}
	return header
}

func (r *Run) served(info history.Server) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.info = info
}

// note adds remarks, each once.
func (r *Run) note(texts ...string) {
	const mostNotes = 20
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range texts {
		if text = r.secrets.Hide(text); !slices.Contains(r.Notes, text) && len(r.Notes) < mostNotes {
			r.Notes = append(r.Notes, text)
		}
	}
}
