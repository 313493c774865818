//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/results"
)

func TestResumedSuiteRemakesWhatMetAFullDiskButNoFailure(t *testing.T) {
	t.Parallel()
	folder := results.Folder(filepath.Join(t.TempDir(), "suite"))
	correct := writeScenario(t, "name: correct\nbroker: sqs\nqueue: {lease: 1s}"+lightLoad)
	args := []string{"suite", correct, writeScenario(t, "name: failing\n"+failing), "--runtime", "builtin", "--no-shrink", "--out", string(folder)}

	cmd, output := checker(t, args...)
	limitFileSize(cmd, 64) // Room for a history, and none for a report.
	_ = cmd.Run()
	first, err := folder.ReadSuite()
	if err != nil || first.Tally != (results.Tally{Undecided: 1, Surprises: 1}) || !strings.Contains(output.String(), results.ReportFile+": file too large") {
		t.Fatalf("%+v, %v\n%s", first.Tally, err, output)
	}

	cmd, output = checker(t, args...)
	expectExit(t, cmd, failed, output)
	resumed, err := folder.ReadSuite()
	if err != nil || resumed.Tally != (results.Tally{Held: 1, Surprises: 1}) || resumed.Cases[1].Run != first.Cases[1].Run ||
		!strings.Contains(output.String(), "An earlier try at correct") {
		t.Errorf("%+v, %v\n%s", resumed.Tally, err, output)
	}
}
