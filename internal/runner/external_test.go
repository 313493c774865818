package runner_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/results"
)

func runAt(t *testing.T, mock servicestest.Mock, text string) (results.Summary, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(file, []byte("duration: 1s\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return runner.Once(t.Context(), s, servers.Where{Endpoint: mock.Endpoint}, filepath.Join(t.TempDir(), "run"))
}

func TestCountsThatAreStaleOrAbsentConvictNobody(t *testing.T) {
	stale := simulator.Options{StaleCounts: true}
	const standard, sessions = "broker: servicebus", "broker: servicebus\nqueue: {type: sessions}"
	for name, c := range map[string]struct {
		mock servicestest.Mock
		text string
		want checkers.Verdict
	}{
		"stale":               {servicestest.MockServiceBus(t, stale), standard, checkers.Pass},
		"stale, sessions":     {servicestest.MockServiceBus(t, stale), sessions, checkers.Pass},
		"absent":              {servicestest.MockServiceBus(t, simulator.Options{}, servicebusapi.AsEmulator()), standard, checkers.Pass},
		"absent, sessions":    {servicestest.MockServiceBus(t, simulator.Options{}, servicebusapi.AsEmulator()), sessions, checkers.Pass},
		"stale, with no peek": {servicestest.MockSQS(t, stale), "broker: sqs\nqueue: {lease: 1s}", checkers.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			summary, err := runAt(t, c.mock, c.text)
			if err != nil {
				t.Fatal(err)
			}
			blamesCount := strings.Contains(strings.Join(summary.Reasons, " "), "count")
			if summary.Verdict != c.want || strings.Contains(summary.Text(), "stuck") || c.want == checkers.Inconclusive && !blamesCount {
				t.Error(summary.Text())
			}
		})
	}
}

func TestAnEmulatorAtAnEndpointHasItsLimits(t *testing.T) {
	mock := servicestest.MockServiceBus(t, simulator.Options{}, servicebusapi.AsEmulator())
	for _, text := range []string{"queue: {lease: 2s}", "queue: {max_deliveries: 11}", "consumers: {count: 10}"} {
		if _, err := runAt(t, mock, "broker: servicebus\n"+text); !errors.As(err, new(*servers.SpecError)) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
