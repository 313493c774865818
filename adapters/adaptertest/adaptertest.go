// Package adaptertest is the conformance suite for adapters and their servers.
//
// It knows no broker. What it asks of a queue follows from the queue and the
// contract that the adapter resolves, and from the optional interfaces that its
// consumers implement. No check depends on the machine being fast: each waits
// generously for what must happen, and holds the server to a lease only when
// the clock shows that the lease was still running.
package adaptertest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
)

// concurrency is how many checks run at once. They mostly wait, so it is not
// tied to the number of processors as t.Parallel is.
const concurrency = 24

// Suite is an adapter and the server to check it on.
type Suite struct {
	Adapter adapters.Adapter
	// Endpoint is a server without TLS on which queues can be created.
	Endpoint adapters.Endpoint
	// Secure returns the endpoint with TLS switched on. It may modify the URL.
	// The default adds an "s" to the scheme.
	Secure     func(adapters.Endpoint) adapters.Endpoint
	Deviations []Deviation
}

// Deviation is a known fault of a server. Its check still runs, and must fail
// in the stated way.
type Deviation struct {
	// Check is the check's name, as in the name of its subtest.
	Check string
	// Type limits it to one type of queue, if it is set.
	Type string
	// Symptom is part of the text of the failure.
	Symptom string
	Reason  string
}

// Run runs the suite on a server that has no known deviations.
func Run(t *testing.T, adapter adapters.Adapter, at adapters.Endpoint, queues ...adapters.Settings) {
	t.Helper()
	Suite{Adapter: adapter, Endpoint: at}.Run(t, queues...)
}

// Run runs every check that applies to each of the queues, and
// returns when all have ended. Each check gets a new queue with those settings.
// Checks set the lease, dead letters and limits for themselves, where the
// adapter accepts them.
func (s Suite) Run(t *testing.T, queues ...adapters.Settings) {
	t.Helper()
	var running sync.WaitGroup
	slots := make(chan struct{}, concurrency)
	unused := slices.Clone(s.Deviations)
	for _, base := range queues {
		resolved, err := s.Adapter.Resolve("q", base)
		if err != nil {
			t.Errorf("Resolve(%+v): %v", base, err)
			continue
		}
		label := resolved.Type
		if resolved.Contract.AutoAck {
			label += "-auto-ack"
		}
		for _, c := range checks() {
			f, err := s.newFixture(c, base)
			q := f.queue
			if errors.As(err, new(*adapters.SettingError)) || err == nil && c.when != nil && !c.when(q, q.Contract) {
				continue
			}
			excuses := func(d Deviation) bool { return d.Check == c.name && (d.Type == "" || d.Type == q.Type) }
			unused = slices.DeleteFunc(unused, excuses)
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				t.Run(label+"/"+c.name, func(t *testing.T) {
					if err != nil {
						t.Fatalf("Resolve: %v", err)
					}
					f.t = t
					failure := f.run(c.run)
					if i := slices.IndexFunc(s.Deviations, excuses); i >= 0 {
						t.Logf("known deviation: %s: %v", s.Deviations[i].Reason, failure)
						failure = s.Deviations[i].expect(failure)
					}
					if failure != nil {
						t.Error(failure)
					}
				})
			})
		}
	}
	running.Wait()
	for _, d := range unused {
		t.Errorf("the deviation %+v matches no check", d)
	}
}

// newFixture resolves the queue that a check runs on.
func (s Suite) newFixture(c check, settings adapters.Settings) (*fixture, error) {
	f, name := &fixture{suite: s}, strings.ToLower(rand.Text()[:12])
	plain, err := s.Adapter.Resolve(name, settings)
	if err != nil {
		return f, err
	}
	if f.settings = settings.With(c.settings); plain.Contract.Lease > 0 && !c.shortLease {
		f.settings[adapters.Lease] = longLease
	}
	f.queue, err = s.Adapter.Resolve(name, f.settings)
	f.contract = f.queue.Contract
	return f, err
}

// expect returns an error unless a check has failed just as d says.
func (d Deviation) expect(failure error) error {
	switch {
	case d.Symptom == "" || d.Reason == "":
		return fmt.Errorf("the deviation %+v needs a symptom and a reason", d)
	case failure == nil:
		return fmt.Errorf("passed, although the server is said to deviate: %s", d.Reason)
	case !strings.Contains(failure.Error(), d.Symptom):
		return fmt.Errorf("not the known symptom, %q: %w", d.Symptom, failure)
	}
	return nil
}
