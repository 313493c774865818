//go:build integration

package runner_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/results"
)

func runAsExpected(t *testing.T, text string, where servers.Where) results.Summary {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if name, bundled := strings.CutPrefix(text, "bundled "); bundled {
		s, err = scenario.Load(name)
	}
	if err != nil {
		t.Fatal(err)
	}
	summary, err := runner.Once(t.Context(), s, where, filepath.Join(t.ArtifactDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	if len(summary.Expected.Surprises) > 0 {
		t.Fatal(summary.Expected.Surprises, summary.Text())
	}
	return summary
}

func TestBundledScenariosOnNativePostgres(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"postgres-two-phase", "postgres-inbox", "postgres-separate-commits"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runAsExpected(t, "bundled "+name, servers.Where{Runtime: servers.Native})
		})
	}
}

func TestOnlyTheCallIsRepeatedAndAnExternalServerIsLeftClean(t *testing.T) {
	t.Parallel()
	at := servicestest.Start(t, servers.Spec{Service: "postgres", Runtime: servers.Native}).Nodes()[0].Endpoint()
	summary := runAsExpected(t, "bundled postgres-two-phase-http", servers.Where{Endpoint: at.URL.String()})
	sent := summary.Counts.Delivered
	if rows, calls := summary.Effects[0], summary.Effects[1]; rows != (checkers.EffectCounts{Name: "d1", Committed: sent}) || calls.Committed <= sent {
		t.Errorf("%d messages had the effects %+v", sent, summary.Effects)
	}

	conn, err := postgres.Connect(t.Context(), at)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	left, err := conn.Run(t.Context(), "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' UNION SELECT gid FROM pg_prepared_xacts")
	if err != nil || len(left) > 0 {
		t.Errorf("the run left %v behind (%v)", left, err)
	}
}

func TestEffectsThatCannotBeReadAreNotCalledLost(t *testing.T) {
	t.Parallel()
	runAsExpected(t, `
broker: postgres
duration: 500ms
effects: {commit: inbox}
nemesis: {faults: [{kind: kill, target: d1, at: 100ms, on: ack, permanent: true}]}
expect: {verdict: inconclusive, absent: [lost, duplicated]}`, servers.Where{Runtime: servers.Native})
}
