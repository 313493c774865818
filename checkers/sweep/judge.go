package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// Stopped is the error of a case that was ended early because the sweep was.
const Stopped = "the sweep was stopped"

const cameBack = "a message came back to the queue just as the case ended"

// judgement collects the anomalies of one case.
type judgement struct {
	*record
	anomalies []Anomaly
	// doubt says why something that is missing is not proven to be.
	doubt string
}

func (c *record) judge() Case {
	j := &judgement{record: c, doubt: c.gap()}
	// An effect too many is proven by any reading. One too few takes the whole proof.
	proven := j.doubt == ""
	for _, m := range c.messages {
		j.judgeRepeats(m)
		if proven {
			j.judgeFate(m)
		}
	}
	for _, observer := range c.head.Effects {
		if observer.Total {
			j.judgeTotal(observer.Name, proven)
		} else if observer.Ordered && len(c.head.Destinations) > 0 && c.head.Destinations[0].Contract.Ordered {
			j.judgeOrder(observer.Name)
		}
	}

	verdict := Case{PlannedCase: c.PlannedCase, Anomalies: j.anomalies}
	switch {
	case slices.ContainsFunc(j.anomalies, func(a Anomaly) bool { return a.Fails }):
		verdict.Outcome = Failed
	case c.ended.Op == "" || c.ended.Error == Stopped:
		verdict.Outcome = NotRun
	case j.doubt != "":
		verdict.Outcome, verdict.Problem = Undecided, j.doubt
	case !slices.ContainsFunc(c.messages, func(m *sent) bool { return m.acknowledged }):
		verdict.Outcome, verdict.Problem = Undecided, "no message was acknowledged by the broker"
	case !c.struck():
		verdict.Outcome = Unreached
	default:
		verdict.Outcome = Passed
	}
	return verdict
}

func (j *judgement) flag(m *sent, cause checkers.Cause, count int, what string) {
	if i := slices.IndexFunc(j.anomalies, func(a Anomaly) bool { return a.Cause == cause }); i >= 0 {
		j.anomalies[i].Count += count
		return
	}
	entry := catalogue[cause]
	j.anomalies = append(j.anomalies, Anomaly{
		Kind: entry.kind, Cause: cause, Blame: entry.blame, Count: count, Fails: fails(entry.kind, j.head), Story: j.story(m, what),
	})
}

// fails applies the table of docs/verdicts.md to effects.
func fails(kind checkers.Kind, head *history.Header) bool {
	switch kind {
	case checkers.Duplicated:
		return head.Guarantee != history.AtLeastOnce
	case checkers.Lost, checkers.Stuck, checkers.Zombie:
		return head.Guarantee != history.AtMostOnce
	case checkers.DeadLettered:
		return head.Guarantee != history.AtMostOnce && !head.ExpectDeadLetters
	default:
		return true
	}
}

// own lists the effects that each message must have exactly once.
func (c *record) own() (names []string) {
	for _, observer := range c.head.Effects {
		if observer.Announces == "" && !observer.Total {
			names = append(names, observer.Name)
		}
	}
	return names
}

func (j *judgement) judgeRepeats(m *sent) {
	most := 0
	for _, name := range j.own() {
		most = max(most, m.effectsOf(name).count)
	}
	if most > 1 {
		j.flag(m, j.causeOfRepeat(), most-1, j.effectsInWords(m))
	}
}

func (j *judgement) judgeFate(m *sent) {
	missing := slices.ContainsFunc(j.own(), func(name string) bool { return m.effectsOf(name).count == 0 })
	ghosts, zombies := j.unpaired(m)
	switch {
	case m.dead != nil:
		j.flag(m, CauseDeadLettered, 1, "it was dead-lettered, and "+j.effectsInWords(m))
		return
	case m.overdue:
		j.flag(m, j.causeOfStuck(m), 1, "it was still in the queue when the time for it was over, and "+j.effectsInWords(m))
		return
	case m.left && (missing || len(ghosts)+len(zombies) > 0):
		j.doubt = cameBack
		return
	case missing && m.acknowledged:
		j.flag(m, j.causeOfLoss(m), 1, "it is gone from the queue, and "+j.effectsInWords(m))
	}
	if len(ghosts) > 0 {
		j.flag(m, CausePublishedBeforeCommit, len(ghosts), ghosts[0])
	}
	if len(zombies) > 0 {
		j.flag(m, CausePublishedAfterCommit, len(zombies), zombies[0])
	}
}

// unpaired describes each half of a pair that lacks the other.
func (c *record) unpaired(m *sent) (ghosts, zombies []string) {
	name := func(effect, key string) string { return strings.TrimSpace(fmt.Sprintf("%q %s", effect, key)) }
	for _, observer := range c.head.Effects {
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
func (j *judgement) judgeTotal(name string, proven bool) {
	least, subject := 0, (*sent)(nil)
	for _, m := range j.messages {
		if m.acknowledged && !m.left && m.dead == nil {
			least++
		}
		if subject == nil || subject.role != "" && m.role == "" || j.Fault == Twin && m.role == Twin {
			subject = m
		}
	}
	total := j.totals[name]
	what := fmt.Sprintf("the case's %d messages had %d effects on %q", len(j.messages), total, name)
	switch {
	case subject == nil:
	case total > len(j.messages):
		j.flag(subject, j.causeOfRepeat(), total-len(j.messages), what)
	case total < least && proven:
		j.flag(subject, j.causeOfLoss(subject), least-total, what)
	case total < len(j.messages) && slices.ContainsFunc(j.messages, func(m *sent) bool { return m.left && !m.overdue }):
		j.doubt = cameBack
	}
}

// judgeOrder compares each message's first effect with those of its group.
func (j *judgement) judgeOrder(name string) {
	latest := map[string]*sent{}
	for _, m := range j.order[name] {
		ahead := latest[m.group]
		switch {
		case m.group == "" || !m.acknowledged:
		case ahead == nil || ahead.seq < m.seq:
			latest[m.group] = m
		default:
			cause := CauseProcessedOutOfOrder
			if len(ahead.deliveries) > 0 && len(m.deliveries) > 0 && ahead.deliveries[0] < m.deliveries[0] {
				cause = CauseDeliveredOutOfOrder
			}
			j.flag(m, cause, 1, fmt.Sprintf("it is number %d of its group, and had its effect on %q after number %d", m.seq, name, ahead.seq))
		}
	}
}
