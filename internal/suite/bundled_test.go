package suite_test

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/results"
)

// expectAllHeld runs the scenarios that the patterns select under one seed,
// after adjust, which may also leave one out.
func expectAllHeld(t *testing.T, runtime servers.Runtime, parallel int, adjust func(*scenario.Scenario) bool, patterns ...string) results.Suite {
	t.Helper()
	scenarios, err := suite.Select(patterns, runtime)
	must(t, err)
	var kept []scenario.Scenario
	for _, s := range scenarios {
		if adjust(&s) {
			kept = append(kept, s)
		}
	}
	record, err := suite.Suite{
		Scenarios: kept, Where: servers.Where{Runtime: runtime}, Seeds: 1, Parallel: parallel,
		Folder: results.Folder(t.ArtifactDir()), Report: func(text string) { t.Log(strings.TrimSpace(text)) },
	}.Run(t.Context())
	must(t, err)
	if record.Held == 0 || record.Held < len(kept) || len(record.Notes) > 0 {
		t.Error(results.IndexOfShard(record).Text())
	}
	return record
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func all(*scenario.Scenario) bool { return true }

func TestBundledScenariosOnTheSimulator(t *testing.T) {
	expectAllHeld(t, servers.Builtin, 12, all)
}
