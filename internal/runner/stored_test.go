package runner_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// Users keep their runs, so this one must open in every later release.
func TestStoredRunOfFormat1Opens(t *testing.T) {
	const folder results.Folder = "testdata/format-1"
	stored := judgeAsStored(t, folder)
	s, runtime, err := runner.Recall(folder)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := runner.Prepare(t.Context(), s, servers.Where{Runtime: runtime})
	if err != nil {
		t.Fatal(err)
	}
	if len(plan.Schedule) != len(stored.Faults) || *plan.Seed != stored.Seed {
		t.Errorf("its replay has %d faults and seed %d, but it had %d and %d", len(plan.Schedule), *plan.Seed, len(stored.Faults), stored.Seed)
	}
}

// This one is of a fanout exchange on RabbitMQ.
func TestStoredRunOfFormat2Opens(t *testing.T) {
	const folder results.Folder = "testdata/format-2"
	stored := judgeAsStored(t, folder)
	if s, _, err := runner.Recall(folder); err != nil || *s.Seed != stored.Seed || len(stored.Destinations) != 3 {
		t.Errorf("its replay is %+v, %v", s, err)
	}

	// Had one queue never delivered one message, the run would fail and name it.
	source, err := results.Open(string(folder))
	if err != nil {
		t.Fatal(err)
	}
	thinned, dropped := history.Memory{Head: source.Header()}, map[int64]bool{}
	err = source.Scan(func(events []history.Event) error {
		for _, e := range events {
			if e.Op == history.Deliver && e.Msg == 1 && e.Destination == "audit" {
				dropped[e.Delivery] = true
			}
			if !dropped[e.Delivery] {
				thinned.Events = append(thinned.Events, e)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := judge.Check(thinned, ""); err != nil || got.Verdict != checkers.Fail || !strings.HasPrefix(got.Reasons[0], "1 message was lost in audit ") {
		t.Errorf("got %q, %v", got.Reasons, err)
	}
}

// judgeAsStored holds a run to its stored summary, and returns that.
func judgeAsStored(t *testing.T, folder results.Folder) (stored results.Summary) {
	t.Helper()
	text, err := os.ReadFile(folder.Path(results.SummaryFile))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}

	judged, err := results.Judge(string(folder), "")
	if err != nil {
		t.Fatal(err)
	}
	if judged.Verdict != stored.Verdict || judged.Counts.Acknowledged == 0 {
		t.Errorf("it is judged %v with %+v, but was %v", judged.Verdict, judged.Counts, stored.Verdict)
	}
	if diff := cmp.Diff(stored.Counts, judged.Counts) + cmp.Diff(stored.Destinations, judged.Destinations) + cmp.Diff(stored.Server, judged.Server); diff != "" {
		t.Errorf("(-stored +judged):\n%s", diff)
	}
	return stored
}
