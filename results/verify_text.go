package results

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/words"
)

// Text tells the test of a consumer in plain words, with the verdict last, where
// a terminal leaves it in view.
func (v Verification) Text() string {
	var t text
	g := gridOf(v.Sweep.Cases)
	t.grid(g)
	for _, finding := range v.Findings {
		cases := v.Sweep.With(finding)
		first, _ := cases[0].Anomaly(finding)
		t.line(0, "%d %s%s in %s (%s). %s.", finding.Count, finding.Kind, finding.Place(), words.Count(len(cases), "case"), finding.Cause, finding.Ruling)
		t.line(2, "%s", finding.Explanation)
		t.line(2, "Story:   %s", first.Story.Summary)
		t.line(2, "Fix:     %s", finding.Advice)
		t.line(2, "Repeat:  %s", v.Repeat(cases[0]))
		t.line(0, "")
	}
	for _, advisory := range v.Advisories {
		t.line(0, "Advisory %s, in %s.", advisory.Kind, strings.Join(advisory.Cases, ", "))
		t.line(2, "%s", advisory.Explanation)
		t.line(2, "Fix:     %s", advisory.Advice)
		t.line(0, "")
	}
	t.list("Bounds of this test:", v.Sweep.Bounds)
	t.list("The last lines that it printed:", v.Output)
	for _, note := range v.Notes {
		t.line(0, "Note: %s", note)
	}
	terms := string(v.Guarantee)
	if len(v.Sweep.LeftOut) > 0 {
		terms += "; left out: " + strings.Join(v.Sweep.LeftOut, "; ")
	}
	t.line(0, "%s (%s)", strings.ToUpper(v.Verdict.String()), terms)
	for _, reason := range v.Reasons {
		reason, _, _ = strings.Cut(reason, sweep.LeftOutLead) // The line above has said it.
		t.line(2, "%s", reason)
	}
	return t.String()
}

func (t *text) list(title string, lines []string) {
	if len(lines) == 0 {
		return
	}
	t.line(0, "%s", title)
	for _, line := range lines {
		t.line(2, "%s", line)
	}
	t.line(0, "")
}

func (t *text) grid(g grid) {
	const widestStep = 48
	cell := func(c *sweep.Case) string {
		switch {
		case c == nil:
			return "-"
		case c.Outcome == sweep.Failed:
			return strings.ToUpper(words.Printable(OutcomeInWords(*c)))
		}
		return OutcomeInWords(*c)
	}
	table := tabwriter.NewWriter(t, 0, 0, 2, ' ', 0)
	if len(g.Rows) > 0 {
		fmt.Fprint(table, "Step")
		for _, fault := range g.Faults {
			fmt.Fprint(table, "\t", words.Printable(fault))
		}
		for _, row := range g.Rows {
			fmt.Fprint(table, "\n", words.Printable(words.Clip(widestStep, row.Step)))
			for _, c := range row.Cells {
				fmt.Fprint(table, "\t", cell(c))
			}
		}
		fmt.Fprint(table, "\n\n")
	}
	for _, c := range g.Others {
		fmt.Fprintf(table, "%s\t%s\n", words.Printable(c.Name), cell(&c))
	}
	_ = table.Flush() // It writes to memory.
	if len(g.Others) > 0 {
		t.line(0, "")
	}
}
