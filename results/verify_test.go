package results

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// markedUpVerification has markup wherever a consumer or its file can put text.
func markedUpVerification() Verification {
	planned := func(fault, place string) history.PlannedCase {
		return history.PlannedCase{Name: fault + "@" + place, Fault: fault, Step: "after " + markup}
	}
	story := checkers.Story{Message: "m", Summary: markup, Steps: []checkers.Step{{Client: "c1", Op: history.Step, Text: markup}}}
	lost := sweep.Anomaly{Kind: checkers.Lost, Cause: sweep.CauseEffectMissing, Count: 1, Fails: true, Story: story}
	v := Verification{Command: []string{"node", markup}, Output: []string{markup + "\x1b[2J"}}
	v.Sweep = &sweep.Report{Bounds: []string{markup}, Cases: []sweep.Case{
		{PlannedCase: history.PlannedCase{Name: "twin", Fault: sweep.Twin}, Outcome: sweep.Undecided, Problem: markup},
		{PlannedCase: planned(sweep.Kill, "a"), Outcome: sweep.Failed, Anomalies: []sweep.Anomaly{lost}},
		{PlannedCase: planned(sweep.Kill, "b"), Outcome: sweep.Passed},
		{PlannedCase: planned(sweep.Cut, "a"), Outcome: sweep.Unreached},
		{PlannedCase: planned(sweep.Stall, "b"), Outcome: sweep.Failed, Anomalies: []sweep.Anomaly{lost}},
	}}
	v.Scenario, v.Folder, v.Settings, v.Verdict, v.Reasons = "verify", "my runs/1", markup, checkers.Fail, []string{markup}
	v.Findings = []checkers.Finding{{Kind: lost.Kind, Cause: lost.Cause, Count: 2, Fails: true, Examples: []checkers.Story{story}}}
	return v
}

func TestTheGridHasARowForEachStep(t *testing.T) {
	text := markedUpVerification().Text()
	flat := strings.Join(strings.Fields(text), " ")
	for _, want := range []string{"Step kill cut stall after", " LOST not reached - after", " ok - LOST twin undecided", "checker replay 'my runs/1' --case kill@a"} {
		if !strings.Contains(flat, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if strings.Contains(text, "\x1b") {
		t.Error("the consumer's output can move the cursor")
	}
}
