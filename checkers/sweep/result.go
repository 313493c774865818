package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// LeftOutLead comes before what the user left out, in the reason for a pass.
const LeftOutLead = " Left out: "

// mostExamples bounds the stories of a finding. The report has every case's.
const mostExamples = 3

// Count returns how many cases had an outcome.
func (r Report) Count(outcome Outcome) (n int) {
	for _, c := range r.Cases {
		if c.Outcome == outcome {
			n++
		}
	}
	return n
}

// With returns the cases that have a part in a finding, the simplest first.
func (r Report) With(f checkers.Finding) (cases []Case) {
	for _, c := range r.Cases {
		if _, has := c.Anomaly(f); has {
			cases = append(cases, c)
		}
	}
	return cases
}

// Anomaly returns the case's part in a finding, if it has one.
func (c Case) Anomaly(f checkers.Finding) (Anomaly, bool) {
	if i := slices.IndexFunc(c.Anomalies, func(a Anomaly) bool { return a.isPartOf(f) }); i >= 0 {
		return c.Anomalies[i], true
	}
	return Anomaly{}, false
}

func (a Anomaly) isPartOf(f checkers.Finding) bool {
	return a.Cause == f.Cause && a.Destination == f.Destination
}

func (r *run) result(report Report) checkers.Result {
	result := checkers.NewResult(r.head.Guarantee)
	result.Duration = r.last
	each := make([]checkers.DestinationCounts, len(r.destinations.List))
	for i, c := range r.cases {
		c.count(&result, each, report.Cases[i].Outcome)
		result.Faults = append(result.Faults, c.faults...)
		for _, a := range report.Cases[i].Anomalies {
			result.Findings = r.addTo(result.Findings, a)
		}
	}
	if len(each) > 1 {
		result.Destinations = each
	}
	checkers.SortFindings(result.Findings)

	var failures []string
	if report.Count(Failed) > 0 {
		failures = []string{failure(report)}
	}
	result.Advisories = append(result.Advisories, r.advised...)
	for _, advisory := range r.advised {
		if r.head.Sweep.Strict {
			failures = append(failures, fmt.Sprintf("The advisory %s fails the run, as --strict asks.", advisory.Kind))
		}
	}
	var leftOut string
	if len(report.LeftOut) > 0 {
		leftOut = LeftOutLead + strings.Join(report.LeftOut, "; ") + "."
	}
	result.Conclude(failures, r.doubts(report), []string{
		fmt.Sprintf("The consumer kept to %s in %s.%s", r.head.Guarantee, words.Count(report.Count(Passed), "case"), leftOut),
	})
	return result
}

func (r *run) addTo(findings []checkers.Finding, a Anomaly) []checkers.Finding {
	i := slices.IndexFunc(findings, a.isPartOf)
	if i < 0 {
		_, ruling := r.rule(a.Cause, a.Destination)
		if a.Fails && a.Blame != Nobody {
			ruling = fmt.Sprintf("The %s is to blame", a.Blame)
		}
		entry := catalogue[a.Cause]
		i, findings = len(findings), append(findings, checkers.Finding{
			Kind: a.Kind, Cause: a.Cause, Destination: a.Destination, Fails: a.Fails, Ruling: ruling, Explanation: entry.explanation, Advice: entry.advice,
		})
	}
	findings[i].Count += a.Count
	if len(findings[i].Examples) < mostExamples {
		findings[i].Examples = append(findings[i].Examples, a.Story)
	}
	return findings
}

func failure(report Report) string {
	var kinds []string
	blamed := map[Party]bool{}
	for _, c := range report.Cases {
		for _, a := range c.Anomalies {
			if kind := inWords(a.Kind) + (checkers.Finding{Destination: a.Destination}).Place(); a.Fails && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
			blamed[a.Blame] = blamed[a.Blame] || a.Fails
		}
	}
	blame := "The wire does not show who is"
	switch {
	case blamed[Consumer] && blamed[Broker]:
		blame = "The consumer and the broker are"
	case blamed[Consumer]:
		blame = "The consumer is"
	case blamed[Broker]:
		blame = "The broker is"
	}
	return fmt.Sprintf("%d of %s failed, with %s. %s to blame.",
		report.Count(Failed), words.Count(len(report.Cases)-report.Count(NotRun), "case"), strings.Join(kinds, " and "), blame)
}

func inWords(kind checkers.Kind) string {
	switch kind {
	case checkers.Ghost, checkers.Zombie:
		return string(kind) + "s"
	case checkers.Stuck, checkers.DeadLettered, checkers.Unexpected:
		return string(kind) + " messages"
	default:
		return string(kind) + " effects"
	}
}

// doubts lists all that keeps the run from passing, other than a failed case.
func (r *run) doubts(report Report) (doubts []string) {
	switch {
	case r.end == nil:
		doubts = append(doubts, "The history was cut off.")
	case r.end.Phase != history.OK:
		doubts = append(doubts, strings.TrimSuffix(cmp.Or(r.end.Error, "The run did not go as planned"), ".")+".")
	case len(report.Cases) == 0:
		doubts = append(doubts, "The sweep has no cases.")
	}
	if i := slices.IndexFunc(report.Cases, func(c Case) bool { return c.Outcome == Undecided }); i >= 0 {
		doubts = append(doubts, fmt.Sprintf("Of the cases, %d could not be judged. The first is %s: %s.",
			report.Count(Undecided), report.Cases[i].Name, strings.TrimSuffix(report.Cases[i].Problem, ".")))
	}
	if n := report.Count(NotRun); n > 0 {
		return append(doubts, fmt.Sprintf("The sweep stopped with %s still to go.", words.Count(n, "case")))
	}
	var idle []string
	for _, c := range report.Cases {
		struck := slices.ContainsFunc(report.Cases, func(other Case) bool { return other.Fault == c.Fault && other.Outcome != Unreached })
		if !struck && !c.Optional && !slices.Contains(idle, c.Fault) {
			idle = append(idle, c.Fault)
		}
	}
	if len(idle) > 0 {
		doubts = append(doubts, "These faults never touched anything: "+strings.Join(idle, ", ")+".")
	} else if len(doubts)+report.Count(Passed)+report.Count(Failed) == 0 {
		doubts = append(doubts, "No case's fault touched anything.")
	}
	return doubts
}
