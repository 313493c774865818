package results

import (
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/page"
)

// verifyPage borrows the cards of the verdict and the findings from the report of a run.
var verifyPage = page.New(templates, "templates/report*.html templates/verify.html", verifyFuncs())

func verifyFuncs() template.FuncMap {
	funcs := template.FuncMap{"outcome": OutcomeInWords, "anchor": caseAnchor}
	maps.Copy(funcs, pageFuncs)
	return funcs
}

// WriteVerification writes the report of a consumer's test as one HTML page.
func WriteVerification(w io.Writer, v Verification) error {
	view := verifyView{report: report{Summary: v.Summary}, Test: v, Grid: gridOf(v.Sweep.Cases)}
	anchored := map[string]bool{}
	for i, finding := range v.Findings {
		cause := causeView{Finding: finding, Anchor: anchorOf(i), Tone: toneOf(finding)}
		for _, c := range v.Sweep.With(finding) {
			anomaly, _ := c.Anomaly(finding)
			anomaly.Story.Faults = nil // They are among its steps.
			told := caseView{Case: c, Story: drawStory(anomaly.Story, nil), Repeat: v.Repeat(c)}
			if !anchored[c.Name] {
				told.Anchor, anchored[c.Name] = caseAnchor(c), true
			}
			cause.Cases = append(cause.Cases, told)
		}
		view.Causes = append(view.Causes, cause)
	}
	return verifyPage.Write(w, view)
}

type verifyView struct {
	report
	Test Verification
	Grid grid
}

type caseView struct {
	sweep.Case
	Anchor string
	Story  storyView
	Repeat string
}

func caseAnchor(c sweep.Case) string { return fmt.Sprintf("case-%x", c.Name) }

// Name is the test's, or else the consumer's command.
func (v verifyView) Name() string {
	if v.Scenario == "verify" && len(v.Test.Command) > 0 {
		return words.Clip(longestName, v.CommandLine())
	}
	return v.report.Name()
}

// CommandLine is the consumer's command as a shell takes it.
func (v verifyView) CommandLine() string {
	quoted := make([]string, len(v.Test.Command))
	for i, word := range v.Test.Command {
		quoted[i] = words.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}

// SearchHint says what the findings can be searched by.
func (verifyView) SearchHint() string { return "Search by step, fault or cause" }

// NextStep is the one thing that the reader should do.
func (v verifyView) NextStep() string {
	switch {
	case len(v.Findings) == 0 && len(v.Advisories) > 0 && v.Verdict != checkers.Inconclusive:
		return v.Advisories[0].Advice
	case len(v.Findings) == 0 && v.Verdict == checkers.Pass:
		return "Nothing needs fixing within the bounds below. Put this test in your CI to keep it so."
	default:
		return v.report.NextStep()
	}
}

// Totals counts the cases, then the anomalies.
func (v verifyView) Totals() []count {
	cases := v.Test.Sweep
	tone := func(n int, verdict checkers.Verdict) string {
		if n == 0 {
			return ""
		}
		return verdict.String()
	}
	failed, undecided := cases.Count(sweep.Failed), cases.Count(sweep.Undecided)+cases.Count(sweep.NotRun)
	totals := []count{
		{"passed", "cases", "", cases.Count(sweep.Passed)},
		{"failed", "cases", tone(failed, checkers.Fail), failed},
		{"not reached", "the fault found no step", "", cases.Count(sweep.Unreached)},
		{"undecided", "or not run", tone(undecided, checkers.Inconclusive), undecided},
		v.countOf(checkers.Duplicated, v.Counts.Duplicated, "extra effects"),
		v.countOf(checkers.Lost, v.Counts.Lost, "missing effects"),
	}
	for _, kind := range checkers.Kinds() {
		if n := v.Anomalies[kind]; n > 0 && kind != checkers.Duplicated && kind != checkers.Lost {
			totals = append(totals, v.countOf(kind, n, ""))
		}
	}
	return totals
}

// Undecided lists the cases that could not be judged.
func (v verifyView) Undecided() []sweep.Case {
	return slices.DeleteFunc(slices.Clone(v.Test.Sweep.Cases), func(c sweep.Case) bool { return c.Outcome != sweep.Undecided })
}
