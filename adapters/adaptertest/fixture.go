package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

const (
	// patience is how long to wait for something that must happen.
	patience = 40 * time.Second
	// quiet is how long to watch for something that must not.
	quiet = time.Second
	// longLease outlasts patience, so that no expiry can do another's work.
	longLease = 4 * time.Minute
)

// fixture is one check's queue, and the means to use it. Its methods end the
// check when something goes wrong.
type fixture struct {
	t        *testing.T
	suite    Suite
	settings adapters.Settings
	queue    adapters.Queue
	contract history.Contract
	admin    adapters.Admin

	messagesMade int
	cleanups     []func()
}

// failure is what a fixture panics with. Checks do not fail their test
// directly, because a known deviation is expected to fail.
type failure struct{ error }

func (f *fixture) failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

// must fails the check if any of a call's results is an error.
func (f *fixture) must(what string, results ...error) {
	if err := errors.Join(results...); err != nil {
		f.failf("%s: %w", what, err)
	}
}

// run creates the queue, runs the check, and removes all that it made.
func (f *fixture) run(check func(*fixture)) (err error) {
	defer func() {
		for _, cleanup := range slices.Backward(f.cleanups) {
			cleanup()
		}
	}()
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	f.create()
	check(f)
	return nil
}

func (f *fixture) create() {
	admin, name := f.adminAt(f.suite.Endpoint), f.queue.Name
	f.admin = admin
	f.must("Create", admin.Create(f.ctx()))
	f.atEnd(func() {
		if f.queue.Name != name {
			return // its queue was deleted and replaced
		}
		ctx, cancel := context.WithTimeout(f.t.Context(), patience)
		defer cancel()
		if err := admin.Delete(ctx); err != nil {
			f.t.Errorf("Delete: %v", err)
		}
	})
}

// createAnother replaces a deleted queue by one of another name.
func (f *fixture) createAnother() {
	var err error
	f.queue, err = f.suite.Adapter.Resolve(f.queue.Name+"x", f.settings)
	f.must("Resolve", err)
	f.create()
}

func (f *fixture) atEnd(cleanup func()) { f.cleanups = append(f.cleanups, cleanup) }

// ctx returns the context for one call.
func (f *fixture) ctx() context.Context {
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	f.atEnd(cancel)
	return ctx
}

// closer returns a function that closes c once, at the end at the latest. The
// error is of no interest: the checks look at what Close did.
func (f *fixture) closer(c io.Closer) func() {
	closeOnce := sync.OnceFunc(func() { _ = c.Close() })
	f.atEnd(closeOnce)
	return closeOnce
}

func (f *fixture) adminAt(at adapters.Endpoint) adapters.Admin {
	admin, err := f.queue.Admin(f.ctx(), at)
	f.must("Admin", err)
	f.closer(admin)
	return admin
}

// eventually polls until differs has no more to complain of.
func (f *fixture) eventually(differs func() error) {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, quiet/4) {
		err := differs()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			f.failf("after %v: %w", patience, err)
		}
		time.Sleep(pause)
	}
}

func (f *fixture) backlog() adapters.Backlog {
	backlog, err := f.admin.Backlog(f.ctx())
	f.must("Backlog", err)
	return backlog
}

// awaitBacklog waits for these counts, with no consumer left to hide more.
func (f *fixture) awaitBacklog(messages, dead int) {
	f.eventually(func() error {
		if got := f.backlog(); got.Messages != messages || got.Dead != dead || got.Consumers != 0 {
			return fmt.Errorf("the backlog is %+v, want %d messages, %d dead and no consumers", got, messages, dead)
		}
		return nil
	})
}

// messages makes n messages, of one group, that differ from all earlier ones.
func (f *fixture) messages(n int) []adapters.Message {
	batch := make([]adapters.Message, n)
	for i := range batch {
		f.messagesMade++
		id := fmt.Sprintf("m%05d", f.messagesMade)
		batch[i] = adapters.Message{ID: id, Body: []byte(id)}
		if f.queue.Grouped {
			batch[i].Group = "g"
		}
	}
	return batch
}

// fill puts n new messages on the queue, which is empty and has no consumer.
func (f *fixture) fill(n int) []adapters.Message {
	sent := f.messages(n)
	p := f.producer()
	p.send(sent...)
	f.awaitBacklog(n, 0)
	p.close()
	return sent
}

// expectOnly empties the queue, which must hold just these messages.
func (f *fixture) expectOnly(want ...adapters.Message) {
	c := f.consumer()
	f.expectBodies(c.consume(len(want), f.queue.MaxBatch), bodiesSent(want))
	c.expectNothing()
	c.close()
}

// expectBodies compares deliveries with the bodies wanted, in any order.
func (f *fixture) expectBodies(deliveries []adapters.Delivery, want []string) {
	got := slices.Sorted(slices.Values(bodies(deliveries)))
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		f.failf("received %.40q, want %.40q", got, want)
	}
}

// expectOutcome checks that a call on n entries had n results of one class.
func (f *fixture) expectOutcome(what string, results []error, n int, want history.Phase) {
	if len(results) != n {
		f.failf("%s: %d results for %d entries", what, len(results), n)
	}
	for _, err := range results {
		if got := adapters.OutcomeOf(err); got != want {
			f.failf("%s: the outcome is %s (%v), want %s", what, got, err, want)
		}
	}
}

func bodies(deliveries []adapters.Delivery) []string {
	texts := make([]string, len(deliveries))
	for i, d := range deliveries {
		texts[i] = string(d.Body)
	}
	return texts
}

func bodiesSent(messages []adapters.Message) []string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = string(m.Body)
	}
	return texts
}
