// Package suite runs many scenarios and seeds, and holds each run to the outcome
// that its scenario expects.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// Select returns the scenarios that the patterns name: files, or bundled
// scenarios by name or wildcard. No pattern means all bundled ones. A wildcard
// passes over those that cannot use the runtime.
func Select(patterns []string, runtime servers.Runtime) ([]scenario.Scenario, error) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	var names []string
	var selected []scenario.Scenario
	for _, pattern := range patterns {
		matches := []string{pattern}
		_, notFile := os.Stat(pattern)
		wildcard := notFile != nil && strings.ContainsAny(pattern, "*?[")
		if wildcard {
			matches = slices.DeleteFunc(scenario.Names(), func(name string) bool {
				match, _ := path.Match(pattern, name)
				return !match
			})
		}
		usable := false
		for _, name := range matches {
			s, err := scenario.Load(name)
			if err != nil {
				return nil, err
			}
			if wildcard && !s.Allows(runtime) {
				continue
			}
			if usable = true; !slices.Contains(names, name) {
				names, selected = append(names, name), append(selected, s)
			}
		}
		if !usable {
			return nil, &scenario.Error{File: pattern, Problem: fmt.Sprintf("matches no bundled scenario that can use the %s runtime", runtime)}
		}
	}
	return selected, nil
}

// Status says how a case went.
type Status string

// Statuses.
const (
	// Held means that the run came out as expected.
	Held Status = "held"
	// Surprise means that it passed or failed, but not as expected.
	Surprise Status = "surprise"
	// Undecided means that it could not be made, or was inconclusive against
	// the expectation.
	Undecided Status = "undecided"
)

// Case is one scenario under one seed.
type Case struct {
	Scenario  string                `json:"scenario"`
	Seed      uint64                `json:"seed"`
	Status    Status                `json:"status"`
	Verdict   checkers.Verdict      `json:"verdict"`
	Server    history.Server        `json:"server"`
	Counts    checkers.Counts       `json:"counts"`
	Anomalies map[checkers.Kind]int `json:"anomalies,omitempty"`
	// Problems says why the status is not Held.
	Problems []string       `json:"problems,omitempty"`
	Folder   results.Folder `json:"folder,omitempty"`
}

// Suite is a set of scenarios, each to be run under several seeds.
type Suite struct {
	Scenarios []scenario.Scenario
	Where     runner.Where
	// Seeds is the number of seeds, counted from each scenario's own or from 1.
	Seeds int
	// Parallel is the number of runs at a time.
	Parallel int
	Folder   results.Folder
	// OnCase is called as each case ends, one at a time.
	OnCase func(Case)
}

// Run makes every run, whatever comes of the others, and returns the cases in
// the order of the scenarios and seeds.
func (s Suite) Run(ctx context.Context) []Case {
	cases := make([]Case, len(s.Scenarios)*s.Seeds)
	var reporting sync.Mutex
	var group errgroup.Group
	group.SetLimit(s.Parallel)
	for i := range cases {
		sc := s.Scenarios[i/s.Seeds]
		sc.Seed = new(*cmp.Or(sc.Seed, new(uint64(1))) + uint64(i%s.Seeds))
		cases[i] = Case{Scenario: sc.Name, Seed: *sc.Seed, Status: Undecided, Problems: []string{"the suite was interrupted"}}
		group.Go(func() error {
			if ctx.Err() == nil {
				s.runCase(ctx, sc, fmt.Sprintf("%03d-%s-seed-%d", i+1, results.FileName(sc.Name), *sc.Seed), &cases[i])
				reporting.Lock()
				defer reporting.Unlock()
				s.OnCase(cases[i])
			}
			return nil
		})
	}
	_ = group.Wait()
	return cases
}

func (s Suite) runCase(ctx context.Context, sc scenario.Scenario, dir string, c *Case) {
	summary, err := runner.Once(ctx, sc, s.Where, s.Folder.Path(dir))
	if err != nil {
		c.Problems = []string{err.Error()}
		return
	}
	c.Verdict, c.Server, c.Counts, c.Anomalies, c.Folder = summary.Verdict, summary.Server, summary.Counts, summary.Anomalies, summary.Folder
	switch surprises := summary.Expected.Surprises; {
	case ctx.Err() != nil:
	case len(surprises) == 0:
		c.Status, c.Problems = Held, nil
	case summary.Verdict == checkers.Inconclusive && summary.Expected.Verdict != checkers.Inconclusive:
		c.Problems = summary.Reasons
	default:
		c.Status, c.Problems = Surprise, slices.Concat(surprises, summary.Reasons[:1])
	}
}

// Validate finds mistakes in the scenarios before any of them is run. A server
// that this machine lacks is no mistake: its cases come out undecided.
func (s Suite) Validate(ctx context.Context) error {
	for _, sc := range s.Scenarios {
		if _, err := runner.Prepare(ctx, sc, s.Where); err != nil && !errors.As(err, new(*servers.AbsentError)) {
			return fmt.Errorf("in the suite's scenario %s: %w", sc.Name, err)
		}
	}
	return nil
}
