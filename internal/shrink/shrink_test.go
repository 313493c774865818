package shrink

import (
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Only the third fault can lose a message.
const needle = `
broker: sqs
duration: 5s
queue: {lease: 1s}
consumers: {ack: before, timeout: 1m}
nemesis:
  faults:
    - {kind: latency, at: 1s, for: 100ms, delay: 5ms, target: [p1]}
    - {kind: cut, at: 2s, target: [p2]}
    - {kind: cut, at: 3s, on: ack-reply, target: [c1, c2, c3]}
    - {kind: cut, at: 4s, target: [p1]}
`

func shrinkNeedle(t *testing.T, budget time.Duration) (Result, error) {
	t.Parallel()
	s, err := scenario.Parse("needle.yaml", []byte(needle))
	if err != nil {
		t.Fatal(err)
	}
	shrinker := Shrinker{Where: servers.Where{Runtime: servers.Builtin}, Budget: budget, Trials: 1, Parallel: 8}
	// A finding without stories points at no fault, so the search has to find it.
	return shrinker.Shrink(t.Context(), s, checkers.Finding{Cause: queue.CauseAckBeforeProcessing, Fails: true})
}

func TestDeltaDebuggingFindsTheOneFaultThatMatters(t *testing.T) {
	result, err := shrinkNeedle(t, 10*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	s := result.Scenario
	if len(s.Nemesis.Faults) != 1 || s.Nemesis.Faults[0].On != wire.AckReply || s.Consumers.Count != 1 || s.Producers.Rate >= 100 || s.Duration > time.Second {
		t.Errorf("shrunk to %+v", s)
	}
	if result.Reproduced != 1 || result.OutOfTime || s.Expect.Verdict != checkers.Fail {
		t.Errorf("got %+v", result)
	}
}

func TestSpentBudgetKeepsTheScenarioAndClaimsNoRate(t *testing.T) {
	result, err := shrinkNeedle(t, 500*time.Millisecond)
	if err != nil || !result.OutOfTime || result.Trials != 0 || len(result.Scenario.Nemesis.Faults) != 4 {
		t.Errorf("got %+v, %v", result, err)
	}
}
