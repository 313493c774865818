package workloads_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/workloads"
)

const (
	messages = 20
	lease    = 2 * time.Second
)

// fixture is a workload on the simulator that sends a few messages.
type fixture struct {
	*workloads.Workload
	t        *testing.T
	on       *rig.Rig
	at       adapters.Endpoint
	recorder *history.Recorder
	file     string
}

func newFixture(t *testing.T, consumers workloads.Consumers) *fixture {
	t.Helper()
	return newFixtureWithLease(t, consumers, lease)
}

func newFixtureWithLease(t *testing.T, consumers workloads.Consumers, lease time.Duration) *fixture {
	t.Helper()
	queue, err := sqs.Adapter{}.Resolve("workload-test", adapters.Settings{adapters.Lease: lease})
	must(t, err)
	r := &fixture{t: t, file: filepath.Join(t.TempDir(), "history.jsonl")}
	server := servicestest.Start(t, servers.Spec{Service: "sqs", Runtime: servers.Builtin})
	r.on, err = rig.Build(t.Context(), rig.Topology{Broker: &rig.Server{Shared: server}, Queues: []adapters.Queue{queue}})
	t.Cleanup(func() { r.on.Close() })
	must(t, err)
	r.at = r.on.Home()
	r.recorder, err = history.Create(r.file, history.Header{Destinations: rig.Destinations(queue), RecordsProcessing: true})
	must(t, err)
	consumers.Timeout = time.Minute
	r.Workload = &workloads.Workload{
		Run: "run2345678", Queue: queue, Recorder: r.recorder, Consumers: consumers,
		Producers: workloads.Producers{Count: 2, Messages: messages, Batch: 10, Size: 64, Timeout: time.Minute},
	}
	return r
}

func (r *fixture) start() {
	endpoints := map[string]adapters.Endpoint{}
	for _, name := range slices.Concat(r.Producers.Names(), r.Consumers.Names()) {
		endpoints[name] = r.at
	}
	r.Start(r.t.Context(), endpoints)
	r.await(func(p workloads.Progress) bool { return p.Sent == messages })
}

func (r *fixture) await(reached func(workloads.Progress) bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(r.Progress()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("stopped at %+v", r.Progress())
		}
	}
}

// judge drains and checks the history.
func (r *fixture) judge(prepare func(context.Context) error) checkers.Result {
	r.t.Helper()
	r.on.Drain(r.t.Context(), r.recorder, rig.Drain{Queue: r.Queue, Reader: r.Reader(r.Queue), Client: workloads.DrainClient, Prepare: prepare, Patience: time.Second})
	r.recorder.Record(history.Event{Op: history.End, Phase: history.OK})
	must(r.t, r.recorder.Close())
	source, err := history.Open(r.file)
	must(r.t, err)
	result, err := judge.Check(source, "")
	must(r.t, err)
	return result.Result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// meddler is a queue whose receives and reports of what is left are replaced.
type meddler struct {
	adapters.Connector
	deaf    bool
	backlog adapters.Backlog
}

type deafConsumer struct{ adapters.Consumer }

func (deafConsumer) Receive(_ context.Context, _ int, wait time.Duration) ([]adapters.Delivery, error) {
	time.Sleep(wait)
	return nil, nil
}

type fixedAdmin struct {
	adapters.Admin
	backlog adapters.Backlog
}

func (a fixedAdmin) Backlog(context.Context) (adapters.Backlog, error) { return a.backlog, nil }

func (m meddler) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	consumer, err := m.Connector.Consumer(ctx, at, from)
	if m.deaf {
		consumer = deafConsumer{consumer}
	}
	return consumer, err
}

func (m meddler) Admin(ctx context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	admin, err := m.Connector.Admin(ctx, at)
	return fixedAdmin{admin, m.backlog}, err
}

func TestDrainWaitsOutALeaseThatNobodyKnowsOf(t *testing.T) {
	t.Parallel()
	r := newFixture(t, workloads.Consumers{})
	r.start()
	r.Stop()
	stranger, err := r.Queue.Consumer(t.Context(), r.at, adapters.MainQueue)
	must(t, err)
	defer stranger.Close()
	if hidden, err := stranger.Receive(t.Context(), 10, time.Second); len(hidden) == 0 {
		t.Fatalf("nothing was leased: %v", err)
	}
	// The broker's own count, which could trail, must not be what saves the drain.
	r.Queue.Connector = meddler{Connector: r.Queue.Connector}
	if result := r.judge(nil); result.Verdict != checkers.Pass || result.Counts.Delivered != messages {
		t.Errorf("%v with %+v: %q", result.Verdict, result.Counts, result.Reasons)
	}
}

func TestDrainWithoutProofIsInconclusive(t *testing.T) {
	t.Parallel()
	for want, test := range map[string]struct {
		meddler meddler
		prepare func(context.Context) error
	}{
		"the sentinel did not come back": {meddler: meddler{deaf: true}},
		"still counts 1 consumers":       {meddler: meddler{backlog: adapters.Backlog{Consumers: 1}}},
		"still split":                    {prepare: func(context.Context) error { return errors.New("still split") }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, workloads.Consumers{})
			r.start()
			r.Stop()
			test.meddler.Connector = r.Queue.Connector
			r.Queue.Connector = test.meddler
			result := r.judge(test.prepare)
			if result.Verdict != checkers.Inconclusive || result.Counts.Lost > 0 || !strings.Contains(strings.Join(result.Reasons, " "), want) {
				t.Errorf("%v with %+v: %q", result.Verdict, result.Counts, result.Reasons)
			}
		})
	}
}

func TestCrashAbandonsTheWorkInHand(t *testing.T) {
	t.Parallel()
	r := newFixture(t, workloads.Consumers{Count: 1, Batch: 1, Processing: time.Hour, Ack: workloads.AckBefore})
	r.start()
	r.await(func(p workloads.Progress) bool { return p.Delivered == 1 })
	admin, err := r.Queue.Admin(t.Context(), r.at)
	must(t, err)
	defer admin.Close()
	r.await(func(workloads.Progress) bool {
		backlog, _ := admin.Backlog(t.Context())
		return backlog.Messages == messages-1
	})

	restart := r.Crash("c1")
	stopped := make(chan struct{})
	go func() {
		r.Stop()
		close(stopped)
	}()
	time.Sleep(time.Second)
	if !restart() {
		t.Error("the crash reports that it hit nothing")
	}
	<-stopped
	if result := r.judge(nil); result.Counts.Lost != 1 || result.Findings[0].Cause != queue.CauseAckBeforeProcessing {
		t.Errorf("%v with %+v: %q", result.Verdict, result.Counts, result.Reasons)
	}
}

func TestDrainDoesNotTrustAZeroThatMayBeOld(t *testing.T) {
	t.Parallel()
	const lag = 5 * time.Second
	r := newFixture(t, workloads.Consumers{})
	r.start()
	r.Stop()
	r.Queue.Connector = meddler{Connector: r.Queue.Connector, backlog: adapters.Backlog{Lag: lag}}
	if result := r.judge(nil); result.Verdict != checkers.Pass || result.Drain.End-result.Drain.Start < lag {
		t.Errorf("%v after a drain from %v to %v", result.Verdict, result.Drain.Start, result.Drain.End)
	}
}

func TestCrashOfAClientThatIsDoneHitsNothing(t *testing.T) {
	t.Parallel()
	r := newFixture(t, workloads.Consumers{})
	r.start()
	r.Stop()
	if r.Crash("p1")() {
		t.Error("the crash reports a hit")
	}
	r.judge(nil)
}

func TestExtendingKeepsASlowMessageFromComingAgain(t *testing.T) {
	t.Parallel()
	// A renewal is due halfway through the lease, so a long one lets it be seconds late.
	for extend, lease := range map[bool]time.Duration{false: lease, true: 3 * lease} {
		t.Run(strconv.FormatBool(extend), func(t *testing.T) {
			t.Parallel()
			slow := workloads.Consumers{Count: messages + 1, Batch: 1, Processing: lease + time.Second, Ack: workloads.AckAfter, Extend: extend}
			r := newFixtureWithLease(t, slow, lease)
			r.start()
			r.await(func(p workloads.Progress) bool { return p.Delivered > messages || (extend && p.Delivered == messages) })
			r.Stop()
			if result := r.judge(nil); result.Verdict != checkers.Pass || (result.Counts.Duplicated == 0) != extend {
				t.Errorf("%v with %+v", result.Verdict, result.Counts)
			}
		})
	}
}

// outage is a queue whose producers cannot connect until it is over.
type outage struct {
	adapters.Connector
	over *atomic.Bool
}

func (o outage) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	if !o.over.Load() {
		return nil, adapters.Definite(errors.New("refused"))
	}
	return o.Connector.Producer(ctx, at)
}

func TestLatencyCountsFromWhenASendWasDue(t *testing.T) {
	t.Parallel()
	const stall, allDueWithin = time.Second, 100 * time.Millisecond
	r := newFixture(t, workloads.Consumers{})
	r.Producers.Batch, r.Producers.Rate = 1, messages/allDueWithin.Seconds()
	over := new(atomic.Bool)
	r.Queue.Connector = outage{r.Queue.Connector, over}
	r.Start(t.Context(), map[string]adapters.Endpoint{"p1": r.at, "p2": r.at})
	time.Sleep(stall)
	over.Store(true)
	r.await(func(p workloads.Progress) bool { return p.Sent == messages })
	r.Stop()
	if latency := r.judge(nil).Latency; min(latency.Send.P50, latency.EndToEnd.P50) < stall-allDueWithin {
		t.Errorf("a stall of %v is hidden: %+v", stall, latency)
	}
}

// slowHandshake is a queue whose producers need over two seconds to connect.
type slowHandshake struct {
	adapters.Connector
	connected *atomic.Bool
}

func (s slowHandshake) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	if deadline, _ := ctx.Deadline(); time.Until(deadline) <= 2*time.Second {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	s.connected.Store(true)
	return s.Connector.Producer(ctx, at)
}

func TestHandshakeThatRanOutOfTimeGetsMore(t *testing.T) {
	t.Parallel()
	r := newFixture(t, workloads.Consumers{})
	defer r.recorder.Close()
	connected := new(atomic.Bool)
	r.Queue.Connector, r.Producers.Timeout = slowHandshake{r.Queue.Connector, connected}, time.Second
	r.Start(t.Context(), map[string]adapters.Endpoint{"p1": r.at, "p2": r.at})
	r.await(func(workloads.Progress) bool { return connected.Load() })
	r.Stop()
}
