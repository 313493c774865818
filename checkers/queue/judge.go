package queue

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// maxExamples is the most stories that one finding tells.
const maxExamples = 5

// judge goes through one destination's share of a ledger, message by message.
type judge struct {
	*destination
	*totals
	proof checkers.Proof

	counts  checkers.Counts
	tallies map[checkers.Cause]*tally
	resent  int
	// namelessCorrupt counts the damaged bodies whose id was unreadable, and
	// which no loss has yet been put down to.
	namelessCorrupt int
	// screens is indexed by group.
	screens []groupScreen
	// locks holds, by delivery, what is needed to judge its group's lock.
	locks column[lockEntry]
	// missing lists the messages whose fate is decided by counting.
	missing column[ref]
	// byCount says that some were called lost only because there are too many.
	byCount bool

	// These describe the message in hand, and are reused for the next.
	row        ref
	sends      attempts
	rows, live []ref
	made       []effect
	duplicateScratch
}

// tally is a finding in the making.
type tally struct {
	kind      checkers.Kind
	count     int
	perBucket []int
	examples  []evidence
	listed    []ref
}

// evidence points at the rows that show one anomaly.
type evidence struct {
	cause   checkers.Cause
	message ref
	// delivery is the one in question. For a duplicate, prior is the one that it
	// repeats; for an overtaken message, rival is the message that passed it; for
	// a broken lock, prior is the delivery of rival that was held.
	delivery, prior, rival ref
	// observer is the one that saw an effect in question.
	observer int32
	// byCount says that the message stands for one of several that are alike.
	byCount bool
	// swapped says that delivery was made before prior, though seen after it.
	swapped bool
}

func (q *destination) judge(all *totals) *judge {
	j := &judge{destination: q, totals: all, tallies: map[checkers.Cause]*tally{}, screens: make([]groupScreen, len(q.groups)+1)}
	var observation *checkers.Observation
	if q.hasEffects() {
		observation = &q.observation
	}
	j.proof = checkers.NewProof(q.name, &q.drain, all.faultList, observation)
	for r := ref(1); r <= q.messages.last; r++ {
		j.judgeMessage(r)
	}
	j.judgeMissingByCount()
	j.judgeOrder()
	j.judgeLocks()
	return j
}

// flag counts one anomaly, which the timeline shows at the given time.
func (j *judge) flag(at time.Duration, ev evidence) {
	t := j.count(ev.cause, at, 1)
	t.list(ev)
	if j.hasSeveral() && !ev.byCount {
		j.mark(ev.message, t.kind)
	}
	if len(t.examples) == maxExamples || j.subject != 0 && ev.message != j.subject {
		return
	}
	if ev.message == nameless {
		if _, kept := j.untagged[ev.delivery]; kept {
			t.examples = append(t.examples, ev)
		}
	} else if n := len(t.examples); n == 0 || t.examples[n-1].message != ev.message {
		t.examples = append(t.examples, ev)
	}
}

func (j *judge) count(cause checkers.Cause, at time.Duration, n int) *tally {
	t := j.tallies[cause]
	if t == nil {
		t = &tally{kind: j.kindOf(cause), perBucket: make([]int, len(j.timeline.buckets))}
		j.tallies[cause] = t
	}
	t.count += n
	t.perBucket[j.timeline.bucketOf(at)] += n
	return t
}

// flagDelivery counts an anomaly in a delivery of the message in hand.
func (j *judge) flagDelivery(cause checkers.Cause, row, prior ref) {
	j.flag(j.deliveries.at(row).seen, evidence{cause: cause, message: j.row, delivery: row, prior: prior})
}

// take makes a message the one in hand.
func (j *judge) take(r ref) *message {
	m := j.messages.at(r)
	j.row, j.sends, j.rows = r, j.attemptsOf(m, j.sends), j.deliveriesOf(r, j.rows)
	return m
}

// origin returns the attempt that a delivery says it came from, or the first
// if it does not say. It is nil if there was no such attempt.
func (j *judge) origin(d *delivery) *attempt {
	switch {
	case len(j.sends) == 0:
		return nil
	case d.attempt == 0, d.attempt == j.sends[0].number:
		return &j.sends[0]
	default:
		return j.sends.numbered(d.attempt)
	}
}

// isGenuine says that a delivery is surely one of the message in hand.
func (j *judge) isGenuine(row ref) bool {
	d := j.deliveries.at(row)
	return !d.flags.has(isCorrupt) && j.origin(d) != nil
}

func (j *judge) judgeMessage(r ref) {
	owed := j.isOwed(j.messages.at(r))
	if !owed && j.lastDelivery.get(r) == 0 && !j.hasEffects() {
		return
	}
	m := j.take(r)
	sentinel := m.flags.has(isSentinel)
	for _, row := range j.rows {
		switch {
		case j.deliveries.at(row).flags.has(isCorrupt):
			j.flagDelivery(CauseBadChecksum, row, 0)
			if r == nameless {
				j.namelessCorrupt++
			}
		case !j.isGenuine(row):
			j.flagDelivery(CauseNeverSent, row, 0)
			j.counts.Unexpected++
		case !owed && !sentinel:
			j.flagDelivery(CauseMisrouted, row, 0)
			j.counts.Unexpected++
		}
	}
	if (len(j.sends) == 0 || !owed && !sentinel) && j.hasEffects() {
		j.judgeStrayEffects()
	}
	if len(j.sends) == 0 || sentinel || !owed {
		return
	}
	if len(j.sends) > 1 {
		j.resent++
	}

	dead, processed := j.judgeDeliveries()
	delivered := dead != 0 || len(j.live) > 0
	j.counts.AddMessage(m.flags.has(isAcknowledged), delivered)
	if !delivered && j.hasSeveral() {
		j.undelivered.set(r, true)
	}
	j.screenOrder(m)
	if j.contract.GroupLock && m.group != 0 {
		j.noteHolds(m)
	}
	if len(j.live) > 1 {
		j.judgeDuplicates()
	}
	if j.hasEffects() {
		processed = j.judgeEffects()
	}
	switch {
	case dead != 0 && j.wasRejected():
		j.flagDelivery(CauseRejected, dead, 0)
	case dead != 0:
		j.flagDelivery(CauseBrokerGaveUp, dead, 0)
	case !processed:
		j.judgeMissing()
	}
}

// judgeDeliveries holds each genuine delivery against its send, and collects
// in j.live those from the main queue. It returns the first dead letter.
func (j *judge) judgeDeliveries() (dead ref, processed bool) {
	j.live = j.live[:0]
	allRefused, flaggedRefusal := j.sends.count(failed) == len(j.sends), false
	for _, row := range j.rows {
		if !j.isGenuine(row) {
			continue
		}
		d := j.deliveries.at(row)
		switch from := j.origin(d); {
		case d.seen < from.start:
			j.flagDelivery(CauseBeforeSend, row, 0)
			if !j.dequeuesOnly() { // Jepsen's count leaves these out.
				j.counts.Unexpected++
			}
		case !flaggedRefusal && (allRefused || d.attempt != 0 && from.outcome == failed):
			j.flagDelivery(CauseRefusedSend, row, 0)
			flaggedRefusal = true
		}
		if !d.flags.has(isDead) {
			j.live = append(j.live, row)
			processed = processed || d.flags.has(isProcessed) || !j.head.RecordsProcessing
		} else if dead == 0 {
			dead = row
		}
	}
	return dead, processed
}

// wasRejected says that a rejection of the message in hand may have taken effect.
func (j *judge) wasRejected() bool {
	return slices.ContainsFunc(j.rows, func(row ref) bool {
		for r := j.lastReturn.get(row); r != 0; r = j.returns.at(r).earlier {
			if back := j.returns.at(r); back.act == rejecting && back.outcome != failed {
				return true
			}
		}
		return false
	})
}
