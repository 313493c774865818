package queue

import "github.com/oncecheck/oncecheck/checkers"

// totals is what the judges of a history's destinations share.
type totals struct {
	// subject, if set, is the only message that may serve as an example.
	subject   ref
	faultList []checkers.Fault
	// effectCounts is indexed by observer.
	effectCounts []checkers.EffectCounts

	// The rest is kept only where there are several destinations.

	// undelivered marks the messages that some destination never delivered.
	undelivered column[bool]
	// marked holds the messages that surely have each kind of anomaly somewhere.
	marked map[checkers.Kind]*messageSet
}

type messageSet struct {
	has  column[bool]
	size int
}

func (t *totals) mark(message ref, kind checkers.Kind) {
	set := t.marked[kind]
	if set == nil {
		set = new(messageSet)
		t.marked[kind] = set
	}
	if !set.has.get(message) {
		set.has.set(message, true)
		set.size++
	}
}

// judgement is a ledger that has been judged for each destination.
type judgement struct {
	*ledger
	*totals
	judges []*judge
}

func judgeLedger(l *ledger, subject ref) *judgement {
	all := &totals{subject: subject, faultList: l.faults.report(l.now), marked: map[checkers.Kind]*messageSet{}}
	for _, observer := range l.head.Effects {
		all.effectCounts = append(all.effectCounts, checkers.EffectCounts{Name: observer.Name})
	}
	judged := &judgement{ledger: l, totals: all}
	for _, q := range l.destinations {
		judged.judges = append(judged.judges, q.judge(all))
	}
	return judged
}

// total counts a kind of finding at this destination.
func (j *judge) total(kind checkers.Kind) (n int) {
	for _, t := range j.tallies {
		if t.kind == kind {
			n += t.count
		}
	}
	return n
}

// total counts a kind of finding in the whole history. A message counts once,
// however many destinations show it. Those of which only the number is proven
// are taken to be the same everywhere, so that the total is proven too.
func (all *judgement) total(kind checkers.Kind) int {
	sum, most := 0, 0
	for _, j := range all.judges {
		sum, most = sum+j.total(kind), max(most, j.total(kind))
	}
	if !kind.CountsMessages() {
		return sum
	}
	if set := all.marked[kind]; set != nil {
		return max(most, set.size)
	}
	return most
}

func (j *judge) finalCounts() checkers.Counts {
	c := j.counts
	c.Lost, c.Undecided = j.total(checkers.Lost), j.total(checkers.Undecided)
	return c
}

// counts returns those of the whole history and, if it has several, of each destination.
func (all *judgement) counts() (c checkers.Counts, each []checkers.DestinationCounts) {
	if !all.hasSeveral() {
		return all.judges[0].finalCounts(), nil
	}
	for _, j := range all.judges {
		each = append(each, checkers.DestinationCounts{Name: j.name, Counts: j.finalCounts()})
		c.Duplicated += j.counts.Duplicated
		c.Redelivered += j.counts.Redelivered
		c.Unexpected += j.counts.Unexpected
	}
	c.Lost, c.Undecided = all.total(checkers.Lost), all.total(checkers.Undecided)
	for r := nameless + 1; r <= all.messages.last; r++ {
		if m := all.messages.at(r); m.attempt != 0 && !m.flags.has(isSentinel) {
			c.AddMessage(m.flags.has(isAcknowledged), !all.undelivered.get(r))
		}
	}
	return c, each
}
