package suite_test

import (
	"slices"
	"testing"

	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/results"
)

// expectAllHeld runs the scenarios that the patterns select under one seed,
// after adjust, which may also leave one out.
func expectAllHeld(t *testing.T, runtime servers.Runtime, parallel int, adjust func(*scenario.Scenario) bool, patterns ...string) {
	t.Helper()
	scenarios, err := suite.Select(patterns, runtime)
	if err != nil {
		t.Fatal(err)
	}
	var kept []scenario.Scenario
	for _, s := range scenarios {
		if adjust(&s) {
			kept = append(kept, s)
		}
	}
	// The longest go first, so that the last few do not run alone.
	slices.SortStableFunc(kept, func(a, b scenario.Scenario) int { return int((b.Duration - a.Duration).Milliseconds()) })
	cases := suite.Suite{
		Scenarios: kept, Where: runner.Where{Runtime: runtime}, Seeds: 1, Parallel: parallel,
		Folder: results.Folder(t.ArtifactDir()),
		OnCase: func(c suite.Case) {
			t.Logf("%s on %s: %s, %v %v", c.Scenario, results.ServerText(c.Server), c.Status, c.Verdict, c.Anomalies)
		},
	}.Run(t.Context())
	if len(cases) == 0 {
		t.Fatal("nothing was run")
	}
	for _, c := range cases {
		if c.Status != suite.Held {
			t.Errorf("%s: %s: %q", c.Scenario, c.Status, c.Problems)
		}
	}
}

func all(*scenario.Scenario) bool { return true }

func TestBundledScenariosOnTheSimulator(t *testing.T) {
	expectAllHeld(t, servers.Builtin, 12, all)
}
