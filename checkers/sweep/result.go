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

// With returns the cases that have an anomaly of a cause, the simplest first.
func (r Report) With(cause checkers.Cause) (cases []Case) {
	for _, c := range r.Cases {
		if _, has := c.Anomaly(cause); has {
			cases = append(cases, c)
		}
	}
	return cases
}

// Anomaly returns the case's anomaly of a cause, if it has one.
func (c Case) Anomaly(cause checkers.Cause) (Anomaly, bool) {
	if i := slices.IndexFunc(c.Anomalies, func(a Anomaly) bool { return a.Cause == cause }); i >= 0 {
		return c.Anomalies[i], true
	}
	return Anomaly{}, false
}

func (r *run) result(report Report) checkers.Result {
	result := checkers.Result{
		Guarantee: r.head.Guarantee, Duration: r.last,
		Anomalies: map[checkers.Kind]int{}, Findings: []checkers.Finding{}, Faults: []checkers.Fault{}, Outages: []checkers.Outage{},
	}
	for i, c := range r.cases {
		c.count(&result.Counts, report.Cases[i].Outcome)
		result.Faults = append(result.Faults, c.faults...)
		for _, a := range report.Cases[i].Anomalies {
			result.Anomalies[a.Kind] += a.Count
			result.Findings = addTo(result.Findings, a, r.head.Guarantee)
		}
	}
	result.Counts.Duplicated, result.Counts.Lost = result.Anomalies[checkers.Duplicated], result.Anomalies[checkers.Lost]
	slices.SortStableFunc(result.Findings, func(a, b checkers.Finding) int {
		if a.Fails != b.Fails {
			return map[bool]int{true: -1, false: 1}[a.Fails]
		}
		return cmp.Compare(b.Count, a.Count)
	})

	doubts := r.doubts(report)
	switch {
	case report.Count(Failed) > 0:
		result.Verdict, result.Reasons = checkers.Fail, append([]string{failure(report)}, doubts...)
	case len(doubts) > 0:
		result.Reasons = doubts
	default:
		result.Verdict = checkers.Pass
		result.Reasons = []string{fmt.Sprintf("The consumer kept to %s in %s.", r.head.Guarantee, words.Count(report.Count(Passed), "case"))}
	}
	return result
}

func (c *record) count(counts *checkers.Counts, outcome Outcome) {
	for _, m := range c.messages {
		counts.Attempted++
		delivered := len(m.deliveries) > 0 || len(m.effects) > 0
		switch {
		case delivered:
			counts.Delivered++
			if !m.acknowledged {
				counts.Recovered++
			}
		case m.acknowledged && outcome == Undecided:
			counts.Undecided++
		}
		if m.acknowledged {
			counts.Acknowledged++
		}
	}
}

func addTo(findings []checkers.Finding, a Anomaly, guarantee history.Guarantee) []checkers.Finding {
	i := slices.IndexFunc(findings, func(f checkers.Finding) bool { return f.Cause == a.Cause })
	if i < 0 {
		ruling := "Allowed by " + string(guarantee)
		if a.Fails {
			ruling = fmt.Sprintf("The %s is to blame", a.Blame)
		} else if a.Kind == checkers.DeadLettered && guarantee != history.AtMostOnce {
			ruling = "Expected"
		}
		entry := catalogue[a.Cause]
		i, findings = len(findings), append(findings, checkers.Finding{
			Kind: a.Kind, Cause: a.Cause, Fails: a.Fails, Ruling: ruling, Explanation: entry.explanation, Advice: entry.advice,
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
			if a.Fails && !slices.Contains(kinds, inWords(a.Kind)) {
				kinds = append(kinds, inWords(a.Kind))
			}
			blamed[a.Blame] = blamed[a.Blame] || a.Fails
		}
	}
	who := "The consumer is"
	if blamed[Broker] {
		who = map[bool]string{true: "The consumer and the broker are", false: "The broker is"}[blamed[Consumer]]
	}
	return fmt.Sprintf("%d of %s failed, with %s. %s to blame.",
		report.Count(Failed), words.Count(len(report.Cases)-report.Count(NotRun), "case"), strings.Join(kinds, " and "), who)
}

func inWords(kind checkers.Kind) string {
	switch kind {
	case checkers.Ghost, checkers.Zombie:
		return string(kind) + "s"
	case checkers.Stuck, checkers.DeadLettered:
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
		doubts = append(doubts, fmt.Sprintf("Of the cases, %d could not be judged. In %s, %s.",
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
