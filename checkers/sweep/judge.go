package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// Stopped is the error of a case that was ended early because the sweep was.
const Stopped = "the sweep was stopped"

const (
	cameBack = "a message came back to the queue just as the case ended"
	tooLate  = "a message was still on its way when the drain ran"
)

// judgement collects the anomalies of one case at one destination.
type judgement struct {
	*record
	place    int
	contract history.Contract
	// owed lists the messages that are routed here, and observers their effects.
	owed      []*sent
	observers []history.Observer
	proof     checkers.Proof

	anomalies []Anomaly
	// flagged lists the messages behind the anomalies that count messages.
	flagged []flagged
	// doubt says why something that is missing is not proven to be.
	doubt string
}

type flagged struct {
	message *sent
	kind    checkers.Kind
}

// judge also leaves the judgement of each destination in the record.
func (c *record) judge() Case {
	verdict, doubt := Case{PlannedCase: c.PlannedCase}, ""
	for place := range c.destinations.List {
		j := c.judgeAt(place)
		c.judgements = append(c.judgements, j)
		verdict.Anomalies, doubt = append(verdict.Anomalies, j.anomalies...), cmp.Or(doubt, j.doubt)
	}
	switch {
	case slices.ContainsFunc(verdict.Anomalies, func(a Anomaly) bool { return a.Fails }):
		verdict.Outcome = Failed
	case c.ended.Op == "" || c.ended.Error == Stopped:
		verdict.Outcome = NotRun
	case doubt != "":
		verdict.Outcome, verdict.Problem = Undecided, doubt
	case !slices.ContainsFunc(c.messages, func(m *sent) bool { return m.acknowledged }):
		verdict.Outcome, verdict.Problem = Undecided, "no message was acknowledged by the broker"
	case !c.struck():
		verdict.Outcome = Unreached
	default:
		verdict.Outcome = Passed
	}
	return verdict
}

func (c *record) judgeAt(place int) *judgement {
	j := &judgement{record: c, place: place, contract: c.destinations.List[place].Contract}
	for _, observer := range c.head.Effects {
		if own, _ := c.destinations.Find(observer.Destination); own == place {
			j.observers = append(j.observers, observer)
		}
	}
	j.proof = checkers.NewProof(c.destinations.ShownName(place), &c.drains[place], c.faults, &c.observation)
	if c.ended.Phase != history.OK {
		// The consumer empties the queue here, so the drain proves nothing without it.
		j.proof.Undrained = cmp.Or(c.ended.Error, "the history ends before the case does")
	}
	j.doubt = cmp.Or(j.proof.Doubts(0)...)

	for _, m := range c.messages {
		if m.route.Has(place) {
			j.owed = append(j.owed, m)
			j.judgeRepeats(m)
			j.judgeFate(m)
		} else if p := &m.at[place]; len(p.deliveries) > 0 || p.left || p.dead {
			j.flag(m, CauseMisrouted, max(len(p.deliveries), 1), "it was routed only to other destinations")
		}
	}
	for _, observer := range j.observers {
		if observer.Total {
			j.judgeTotal(observer.Name)
		} else if observer.Ordered && j.contract.Ordered {
			j.judgeOrder(observer.Name)
		}
	}
	return j
}

func (j *judgement) flag(m *sent, cause checkers.Cause, count int, what string) {
	if i := slices.IndexFunc(j.anomalies, func(a Anomaly) bool { return a.Cause == cause }); i >= 0 {
		j.anomalies[i].Count += count
		return
	}
	entry, name := catalogue[cause], j.destinations.ShownName(j.place)
	fails, _ := j.rule(cause, name)
	if name != "" {
		what = "in " + name + ", " + what
	}
	j.anomalies = append(j.anomalies, Anomaly{
		Kind: entry.kind, Cause: cause, Destination: name, Blame: entry.blame, Count: count, Fails: fails, Story: j.story(m, what),
	})
}

// flagMessage flags an anomaly that a message either has or has not.
func (j *judgement) flagMessage(m *sent, cause checkers.Cause, what string) {
	j.flag(m, cause, 1, what)
	j.flagged = append(j.flagged, flagged{m, catalogue[cause].kind})
}

func (r *run) rule(cause checkers.Cause, destination string) (fails bool, ruling string) {
	place, _ := r.destinations.Find(destination)
	terms := checkers.Terms{Guarantee: r.head.Guarantee, Contract: r.destinations.List[place].Contract, ExpectDeadLetters: r.head.ExpectDeadLetters || cause == CauseDeliveriesUsedUp}
	return terms.Rule(checkers.Class{Kind: catalogue[cause].kind, Against: promiseAgainst(cause)})
}

// own lists the effects that each message must have exactly once.
func (j *judgement) own() (names []string) {
	for _, observer := range j.observers {
		if observer.Announces == "" && !observer.Total {
			names = append(names, observer.Name)
		}
	}
	return names
}

// judgeRepeats needs no proof: an effect too many is shown by any reading.
func (j *judgement) judgeRepeats(m *sent) {
	extra := 0
	for _, name := range j.own() {
		extra += max(m.effectsOf(name).count-1, 0)
	}
	if extra > 0 {
		j.flag(m, j.causeOfRepeat(), extra, effectsInWords(m, j.observers))
	}
}

// trace is the last that was seen of a message here. An effect shows a delivery
// that the wire may not.
func (j *judgement) trace(m *sent) checkers.Trace {
	last := checkers.Trace{At: m.acknowledgedAt, Acknowledged: m.acknowledged}
	if seen := m.at[j.place].deliveries; len(seen) > 0 {
		last.At, last.Delivered = seen[len(seen)-1].End, true
	}
	last.Delivered = last.Delivered || slices.ContainsFunc(j.observers, func(o history.Observer) bool { return m.effects[o.Name] != nil })
	return last
}

func (j *judgement) judgeFate(m *sent) {
	p, last := &m.at[j.place], j.trace(m)
	absence, effects := j.proof.Absence(last), effectsInWords(m, j.observers)
	missing := slices.ContainsFunc(j.own(), func(name string) bool { return m.effectsOf(name).count == 0 })
	// A destination without effects owes only the delivery.
	missing = missing || len(j.observers) == 0 && j.head.Sweep.SeesDeliveries && !last.Delivered
	ghosts, zombies := j.unpaired(m)
	switch unfinished := missing || len(ghosts)+len(zombies) > 0; {
	case p.dead && j.usedUp(p):
		j.flagMessage(m, CauseDeliveriesUsedUp, "the faults used up its deliveries, and it was dead-lettered")
	case p.dead && j.proof.Unobserved != "":
		j.flagMessage(m, CauseDeadLettered, "it was dead-lettered")
	case p.dead:
		j.flagMessage(m, CauseDeadLettered, "it was dead-lettered, and "+effects)
	case j.proof.Undrained+j.proof.Unobserved != "":
	case p.overdue:
		j.flagMessage(m, j.causeOfStuck(m), "it was still in the queue when the time for it was over, and "+effects)
	case !unfinished:
	case p.left:
		j.doubt = cameBack
	case absence == checkers.TooLate:
		j.doubt = tooLate
		j.flagged = append(j.flagged, flagged{m, checkers.Undecided})
	case absence == checkers.Gone && missing:
		j.flagMessage(m, j.causeOfLoss(m), "it is gone from the queue, and "+effects)
	}
	// A dead letter will not complete its pair either.
	if j.proof.Undrained+j.proof.Unobserved != "" || !p.dead && (p.left || p.overdue || absence != checkers.Gone) {
		return
	}
	if len(ghosts) > 0 {
		j.flag(m, CausePublishedBeforeCommit, len(ghosts), ghosts[0])
	}
	if len(zombies) > 0 {
		j.flag(m, CausePublishedAfterCommit, len(zombies), zombies[0])
	}
}

// usedUp says whether our own faults spoiled every delivery that a message was
// allowed. One that struck at a delivery may have kept it from being seen.
func (j *judgement) usedUp(p *passage) bool {
	hits := slices.DeleteFunc(slices.Clone(j.faults), func(f checkers.Fault) bool { return f.Hits == 0 || f.Target == history.OnMessage })
	for i, d := range p.deliveries {
		next := checkers.Never
		if i+1 < len(p.deliveries) {
			next = p.deliveries[i+1].End
		}
		if !slices.ContainsFunc(hits, func(f checkers.Fault) bool { return f.End+heldFor >= d.End && f.Start <= next }) {
			return false
		}
	}
	return len(hits) > 0 && j.contract.MaxDeliveries > 0 && len(p.deliveries)+swallowed(hits) >= j.contract.MaxDeliveries
}

// heldFor allows for a delivery that goes on just after the fault that held it.
const heldFor = 100 * time.Millisecond

// swallowed is the most deliveries that some faults can have kept from being seen.
func swallowed(faults []checkers.Fault) (n int) {
	for _, f := range faults {
		if f.Aim == history.AtDelivery {
			n++
		}
	}
	return n
}

// unpaired describes each half of a pair that lacks the other.
func (j *judgement) unpaired(m *sent) (ghosts, zombies []string) {
	name := func(effect, key string) string { return strings.TrimSpace(fmt.Sprintf("%q %s", effect, key)) }
	for _, observer := range j.observers {
		if observer.Announces == "" {
			continue
		}
		announced, made := m.effectsOf(observer.Name).keys, m.effectsOf(observer.Announces).keys
		for _, key := range announced {
			if !slices.Contains(made, key) {
				ghosts = append(ghosts, fmt.Sprintf("%q announces %s, which does not exist", observer.Name, name(observer.Announces, key)))
			}
		}
		for _, key := range made {
			if !slices.Contains(announced, key) {
				zombies = append(zombies, fmt.Sprintf("%s exists, but no %q announces it", name(observer.Announces, key), observer.Name))
			}
		}
	}
	return ghosts, zombies
}

// judgeTotal can only count: a repeat and a loss in one case hide each other.
func (j *judgement) judgeTotal(name string) {
	least, subject, doubt := 0, (*sent)(nil), ""
	for _, m := range j.owed {
		switch p, absence := &m.at[j.place], j.proof.Absence(j.trace(m)); {
		case p.left && !p.overdue:
			doubt = cameBack
		case p.left || p.dead:
		case absence == checkers.Gone:
			least++
		case absence == checkers.TooLate:
			doubt = tooLate
		}
		if subject == nil || subject.role != "" && m.role == "" || j.isImitation(m) {
			subject = m
		}
	}
	total := j.totals[name]
	what := fmt.Sprintf("the case's %d messages had %d effects on %q", len(j.owed), total, name)
	switch {
	case subject == nil:
	case total > len(j.owed):
		j.flag(subject, j.causeOfRepeat(), total-len(j.owed), what)
	case total < least:
		j.flag(subject, j.causeOfLoss(subject), least-total, what)
	case total < len(j.owed):
		j.doubt = cmp.Or(j.doubt, doubt)
	}
}
