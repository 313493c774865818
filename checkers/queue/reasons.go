package queue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// findings turns the tallies into findings, failing ones first. It reads the
// history again for the events of the examples.
func (all *judgement) findings(src history.Reader, guarantee history.Guarantee) ([]checkers.Finding, error) {
	var examples []evidence
	for _, j := range all.judges {
		for _, t := range j.tallies {
			examples = append(examples, t.examples...)
		}
	}
	n, err := newStoryteller(src, all.ledger, examples)
	if err != nil {
		return nil, err
	}
	findings, ids := []checkers.Finding{}, all.listedIDs()
	for _, j := range all.judges {
		terms := checkers.Terms{Guarantee: guarantee, Contract: j.contract, ExpectDeadLetters: j.head.ExpectDeadLetters}
		for _, entry := range catalogue {
			t := j.tallies[entry.cause]
			if t == nil {
				continue
			}
			f := checkers.Finding{
				Kind: t.kind, Cause: entry.cause, Destination: j.name, Count: t.count, PerBucket: t.perBucket, Messages: t.messages(ids),
				Explanation: entry.explanation, Advice: entry.advice, Examples: []checkers.Story{},
			}
			f.Fails, f.Ruling = terms.Rule(checkers.Class{Kind: t.kind, Against: promiseAgainst(entry.cause), DeclaredResend: entry.cause == CauseHiddenResend})
			for _, ev := range t.examples {
				f.Examples = append(f.Examples, n.story(j.destination, ev))
			}
			findings = append(findings, f)
		}
	}
	checkers.SortFindings(findings)
	return findings, nil
}

func (all *judgement) result(findings []checkers.Finding, guarantee history.Guarantee) checkers.Result {
	r := checkers.NewResult(guarantee)
	r.Findings, r.Effects, r.Notes, r.Duration = findings, all.effectCounts, all.notes(), all.now
	r.Counts, r.Destinations = all.counts()
	r.Faults, r.Outages, r.Drain = all.faultList, all.outages.report(all.now), all.drainSpan()
	r.Timeline, r.Latency = all.timeline.report()

	subject := words.Count(r.Counts.Acknowledged, "acknowledged message")
	if len(all.head.Effects) > 0 {
		subject = "the effects of " + subject
	}
	if all.hasSeveral() {
		subject += ", in " + words.Count(len(all.destinations), "destination")
	}
	var failures []string
	doubts, held := all.doubts(r.Counts), []string{fmt.Sprintf("The %s guarantee held for %s.", guarantee, subject)}
	for _, f := range findings {
		switch {
		case f.Kind == checkers.Undecided:
			doubts = append(doubts, sentence(f))
			continue
		case f.Fails:
			failures = append(failures, sentence(f))
		default:
			held = append(held, sentence(f))
		}
		r.Anomalies[f.Kind] = all.total(f.Kind)
	}
	r.Conclude(failures, doubts, held)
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
	if f.Cause == CauseBrokenGroupLock {
		predicate = "handed out too early"
	}
	ruling := strings.ToLower(f.Ruling[:1]) + f.Ruling[1:]
	return fmt.Sprintf("%s %s%s (%s): %s.", words.Were(f.Count, noun), predicate, f.Place(), f.Cause, ruling)
}

// doubts lists what keeps a run from passing although it proves nothing wrong.
func (all *judgement) doubts(counts checkers.Counts) (doubts []string) {
	if all.end == nil {
		doubts = append(doubts, "The history was cut off: it has no end event.")
	} else if all.end.Phase != history.OK {
		doubts = append(doubts, "The run did not go as planned"+words.Aside(all.end.Error)+".")
	}
	if counts.Acknowledged == 0 {
		doubts = append(doubts, "No send was acknowledged, so nothing was tested.")
	}
	for _, j := range all.judges {
		for _, clause := range j.proof.Doubts(j.total(checkers.Stuck)) {
			if doubt := words.Capital(clause) + "."; !slices.Contains(doubts, doubt) {
				doubts = append(doubts, doubt)
			}
		}
	}
	hit := map[string]bool{}
	var unhealed []*fault
	for _, f := range all.faults.all {
		hit[f.PlannedName()] = hit[f.PlannedName()] || f.Hits > 0
		if !f.Healed {
			unhealed = append(unhealed, f)
		}
	}
	if len(unhealed) > 0 {
		doubts = append(doubts, fmt.Sprintf("%s not healed, beginning with %s.", words.Were(len(unhealed), "fault"), unhealed[0].Phrase()))
	}
	for _, kind := range all.head.PlannedFaults {
		if !hit[kind] {
			doubts = append(doubts, fmt.Sprintf("The planned %s faults never touched anything, so they were not tested.", kind))
			hit[kind] = true
		}
	}
	if len(all.head.PlannedFaults) > 0 && len(all.faults.all) > 0 && all.faults.all[0].Start > all.lastTraffic {
		doubts = append(doubts, "Every message had been dealt with before the first fault, so the faults were not tested.")
	}
	return doubts
}

func (all *judgement) notes() (notes []string) {
	for _, c := range all.effectCounts {
		notes = append(notes, fmt.Sprintf("Effects in %s: %d committed, %d of them repeats, and %d lost.", c.Name, c.Committed, c.Duplicated, c.Lost))
	}
	for _, j := range all.judges {
		for _, note := range j.notes() {
			notes = append(notes, j.lead()+note)
		}
	}
	return notes
}

// lead begins a sentence that is about one of several destinations.
func (q *destination) lead() string {
	if q.name == "" {
		return ""
	}
	return "In " + q.name + ": "
}

func (j *judge) notes() (notes []string) {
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
