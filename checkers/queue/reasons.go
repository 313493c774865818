package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// findings turns the tallies into findings, failing ones first. It reads the
// source again for the events of the examples.
func (j *judge) findings(src history.Reader) ([]checkers.Finding, error) {
	var examples []evidence
	for _, t := range j.tallies {
		examples = append(examples, t.examples...)
	}
	n, err := newNarrator(src, j.ledger, examples)
	if err != nil {
		return nil, err
	}
	findings := []checkers.Finding{}
	for _, entry := range catalogue {
		t := j.tallies[entry.cause]
		if t == nil {
			continue
		}
		f := checkers.Finding{
			Kind: kindUnder(entry.cause, j.head), Cause: entry.cause, Count: t.count, PerBucket: t.perBucket,
			Explanation: entry.explanation, Advice: entry.advice, Examples: []checkers.Story{},
		}
		f.Fails, f.Ruling = entry.rule(j.guarantee, j.head)
		for _, ev := range t.examples {
			f.Examples = append(f.Examples, n.story(ev))
		}
		findings = append(findings, f)
	}
	j.listMessages(findings)
	slices.SortStableFunc(findings, func(a, b checkers.Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)),
			cmp.Compare(slices.Index(checkers.Kinds(), a.Kind), slices.Index(checkers.Kinds(), b.Kind)),
			cmp.Compare(b.Count, a.Count))
	})
	return findings, nil
}

// rank orders findings as their verdicts outrank each other.
func rank(f checkers.Finding) int {
	switch {
	case f.Fails:
		return 0
	case f.Kind == checkers.Undecided:
		return 1
	default:
		return 2
	}
}

func (j *judge) result(findings []checkers.Finding) checkers.Result {
	r := checkers.NewResult(j.guarantee)
	r.Counts, r.Findings, r.Duration = j.counts, findings, j.now
	r.Effects = j.effectCounts
	r.Faults, r.Outages = j.faults.report(j.now), j.outages.report(j.now)
	r.Timeline, r.Latency = j.timeline.report()
	if r.Drain = j.drain.Span; len(j.drain.open) > 0 {
		r.Drain.End = j.now
	}
	var failures, undecided, allowed []string
	for _, f := range findings {
		switch sentence := sentence(f); {
		case f.Kind == checkers.Undecided:
			r.Counts.Undecided += f.Count
			undecided = append(undecided, sentence)
			continue
		case f.Fails:
			failures = append(failures, sentence)
		default:
			allowed = append(allowed, sentence)
		}
		r.Anomalies[f.Kind] += f.Count
	}
	r.Counts.Lost = r.Anomalies[checkers.Lost]
	r.Notes = j.notes()

	doubts := append(j.doubts(), undecided...)
	switch {
	case len(failures) > 0:
		r.Verdict, r.Reasons = checkers.Fail, slices.Concat(failures, doubts)
	case len(doubts) > 0:
		r.Verdict, r.Reasons = checkers.Inconclusive, doubts
	default:
		held := fmt.Sprintf("The %s guarantee held for %s.", j.guarantee, words.Count(r.Counts.Acknowledged, "acknowledged message"))
		if j.hasEffects() {
			held = strings.Replace(held, "held for", "held for the effects of", 1)
		}
		r.Verdict, r.Reasons = checkers.Pass, append([]string{held}, allowed...)
	}
	return r
}

// sentence states a finding as a reason for a verdict.
func sentence(f checkers.Finding) string {
	noun, predicate := "message", string(f.Kind)
	switch f.Kind {
	case checkers.Duplicated, checkers.Redelivered:
		noun, predicate = "delivery", "repeated"
	case checkers.Unexpected, checkers.Corrupted:
		noun = "delivery"
	case checkers.DeliveredAfterRefusal:
		predicate = "delivered after a refusal"
	case checkers.Undecided:
		predicate = "left undecided"
	}
	if ofEffects(f.Cause) {
		noun = "effect"
	}
	return fmt.Sprintf("%s %s (%s): %s.", words.Were(f.Count, noun), predicate, f.Cause, lowerFirst(f.Ruling))
}

// doubts lists what keeps a run from passing although it proves nothing wrong.
func (j *judge) doubts() (doubts []string) {
	if j.end == nil {
		doubts = append(doubts, "The history was cut off: it has no end event.")
	} else if j.end.Phase != history.OK {
		doubts = append(doubts, "The run did not go as planned"+words.Aside(j.end.Error)+".")
	}
	if j.counts.Acknowledged == 0 {
		doubts = append(doubts, "No send was acknowledged, so nothing was tested.")
	}
	if j.gap != "" {
		doubts = append(doubts, j.gap)
	}
	if j.unobserved != "" {
		doubts = append(doubts, j.unobserved)
	}
	hit := map[string]bool{}
	var unhealed []*fault
	for _, f := range j.faults.all {
		hit[f.PlannedName()] = hit[f.PlannedName()] || f.Hits > 0
		if !f.Healed {
			unhealed = append(unhealed, f)
		}
	}
	if len(unhealed) > 0 {
		doubts = append(doubts, fmt.Sprintf("%s not healed, beginning with %s.", words.Were(len(unhealed), "fault"), unhealed[0].phrase()))
	}
	for _, kind := range j.head.PlannedFaults {
		if !hit[kind] {
			doubts = append(doubts, fmt.Sprintf("The planned %s faults never touched anything, so they were not tested.", kind))
			hit[kind] = true
		}
	}
	if len(j.head.PlannedFaults) > 0 && len(j.faults.all) > 0 && j.faults.all[0].Start > j.lastTraffic {
		doubts = append(doubts, "Every message had been dealt with before the first fault, so the faults were not tested.")
	}
	return doubts
}

func (j *judge) notes() (notes []string) {
	for _, c := range j.effectCounts {
		notes = append(notes, fmt.Sprintf("Effects in %s: %d committed, %d of them repeats, and %d lost.", c.Name, c.Committed, c.Duplicated, c.Lost))
	}
	if j.byCount {
		notes = append(notes, "More messages are missing than can be stuck or have been taken unseen. That proves how many are lost, but not which.")
	}
	if j.dequeuesOnly() && j.resent > 0 {
		notes = append(notes, words.Were(j.resent, "value")+" sent more than once. Each counts as one message that was resent.")
	}
	if len(j.groups) > 0 && j.contract.UnconfirmedSends {
		notes = append(notes, "Order was not judged: without confirms, the order in which sends reached the broker is not known.")
	}
	return notes
}
