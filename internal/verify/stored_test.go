package verify_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

// Users keep their runs, so these must open in every later release.
func TestStoredTestsOpen(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"format-1", "format-2"} {
		t.Run(format, func(t *testing.T) { testStored(t, results.Folder("testdata/"+format)) })
	}
}

func testStored(t *testing.T, folder results.Folder) {
	var stored results.Verification
	text, err := os.ReadFile(folder.Path(results.SummaryFile))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	summary, err := results.Judge(string(folder), "")
	if err != nil {
		t.Fatal(err)
	}
	judged := results.Verification{Summary: summary}
	expect(t, judged, "fail published-before-commit")
	if diff := cmp.Diff(stored.Counts, judged.Counts) + cmp.Diff(stored.Anomalies, judged.Anomalies); diff != "" {
		t.Errorf("(-stored +judged):\n%s", diff)
	}
	if spec, err := verify.Recall(folder); err != nil || len(spec.Effects) != 2 || *spec.Seed != stored.Seed {
		t.Errorf("its replay is %+v, %v", spec, err)
	}
}
