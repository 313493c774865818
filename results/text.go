package results

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
)

// Text tells a summary in plain words, for a terminal or a CI log.
func (s Summary) Text() string {
	var t text
	t.line(0, "%s (%s)", strings.ToUpper(s.Verdict.String()), s.Guarantee)
	for _, reason := range s.Reasons {
		t.line(2, "%s", reason)
	}

	t.line(0, "")
	c := s.Counts
	t.line(0, "Messages  %d attempted, %d acknowledged, %d delivered (%d of them never acknowledged)",
		c.Attempted, c.Acknowledged, c.Delivered, c.Recovered)
	t.line(10, "%d lost, %d duplicated, %d unexpected, %d undecided", c.Lost, c.Duplicated, c.Unexpected, c.Undecided)
	for _, d := range s.Destinations {
		t.line(10, "%s: %d of %d delivered, %d lost, %d duplicated, %d unexpected, %d undecided",
			d.Name, d.Delivered, d.Attempted, d.Lost, d.Duplicated, d.Unexpected, d.Undecided)
	}
	t.line(0, "Faults    %s", faultTally(s.Faults))
	for _, fault := range s.Faults {
		if fault.NewLeader != "" {
			t.line(10, "during the %s at %.1f s (%s), %s took over", fault.Kind, fault.Start.Seconds(), fault.Detail, fault.NewLeader)
		}
	}
	if l := s.Latency.EndToEnd; l.Count > 0 {
		t.line(0, "Latency   end to end: median %v, 99th percentile %v, longest %v", Brief(l.P50), Brief(l.P99), Brief(l.Max))
	}

	for _, finding := range s.Findings {
		t.line(0, "")
		t.finding(finding)
		if len(finding.Examples) > 0 {
			t.line(2, "For example, message %s: %s", finding.Examples[0].Message, finding.Examples[0].Summary)
		}
	}
	if len(s.Notes) > 0 {
		t.line(0, "")
	}
	for _, note := range s.Notes {
		t.line(0, "Note: %s", note)
	}
	if e := s.Expected; e != nil && len(e.Surprises) == 0 && e.Why != "" {
		t.line(0, "")
		t.line(0, "As the scenario expects: %s", e.Why)
		if e.Fix != "" {
			t.line(0, "The fix: %s", e.Fix)
		}
	}
	return t.String()
}

// StoryText tells what happened to one message, and the findings that it is part of.
func StoryText(story checkers.Story, findings []checkers.Finding) string {
	var t text
	t.line(0, "Message %s: %s", story.Message, story.Summary)
	t.line(0, "")
	for i, step := range story.Steps {
		if story.Omitted > 0 && i == checkers.FirstSteps {
			t.line(12, "… %d more steps", story.Omitted)
		}
		t.line(0, "%8.3f s  %-6s %s", step.Start.Seconds(), step.Client, step.Text)
	}
	for _, finding := range findings {
		t.line(0, "")
		t.finding(finding)
	}
	return t.String()
}

// Brief rounds a length of time to about three digits.
func Brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

type text struct{ strings.Builder }

func (t *text) line(indent int, format string, args ...any) {
	t.WriteString(strings.Repeat(" ", indent) + strings.TrimRight(words.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (t *text) finding(f checkers.Finding) {
	t.line(0, "%d %s%s (%s). %s.", f.Count, f.Kind, f.Place(), f.Cause, strings.TrimSuffix(f.Ruling, "."))
	t.line(2, "%s %s", f.Explanation, f.Advice)
}

// faultTally counts the faults and their hits by kind, in order of appearance.
func faultTally(faults []checkers.Fault) string {
	var kinds []string
	counts, hits := map[string]int{}, map[string]int{}
	for _, fault := range faults {
		if counts[fault.Kind] == 0 {
			kinds = append(kinds, fault.Kind)
		}
		counts[fault.Kind]++
		hits[fault.Kind] += fault.Hits
	}
	if len(kinds) == 0 {
		return "none"
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d × %s (%s)", counts[kind], kind, words.Count(hits[kind], "hit"))
	}
	return strings.Join(kinds, ", ")
}
