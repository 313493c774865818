package runner_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/results"
)

// Users keep their runs, so this one must open in every later release.
func TestStoredRunOfFormat1Opens(t *testing.T) {
	const folder results.Folder = "testdata/format-1"
	var stored results.Summary
	text, err := os.ReadFile(folder.Path(results.SummaryFile))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}

	judged, err := runner.Judge(string(folder), "")
	if err != nil {
		t.Fatal(err)
	}
	if judged.Verdict != stored.Verdict || judged.Counts.Lost == 0 {
		t.Errorf("it is judged %v with %+v, but was %v", judged.Verdict, judged.Counts, stored.Verdict)
	}
	if diff := cmp.Diff(stored.Counts, judged.Counts) + cmp.Diff(stored.Server, judged.Server); diff != "" {
		t.Errorf("(-stored +judged):\n%s", diff)
	}

	s, runtime, err := runner.Recall(folder)
	if err != nil {
		t.Fatal(err)
	}
	plan, err := runner.Prepare(t.Context(), s, runner.Where{Runtime: runtime})
	if err != nil {
		t.Fatal(err)
	}
	if len(plan.Schedule) != len(stored.Faults) || *plan.Seed != stored.Seed {
		t.Errorf("its replay has %d faults and seed %d, but it had %d and %d", len(plan.Schedule), *plan.Seed, len(stored.Faults), stored.Seed)
	}
}
