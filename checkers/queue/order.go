package queue

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// passage is a message's way through the queue, as far as order is concerned.
type passage struct {
	// sent reaches from the start of the first attempt to the acknowledgement.
	sent checkers.Span
	// The broker first handed it out within handedOut.
	handedOut checkers.Span
	// delivery is the first that was seen.
	delivery ref
	// redelivered says that by the broker's count an earlier one went unseen.
	redelivered bool
}

// passageOf returns false for a message whose order is not judged: one that
// was not acknowledged, has a send of unknown outcome, or was not delivered.
func (j *judge) passageOf(r ref) (p passage, judged bool) {
	j.take(r)
	acknowledged := j.sends.acknowledged()
	if acknowledged == nil || j.sends.count(succeeded)+j.sends.count(failed) < len(j.sends) {
		return p, false
	}
	p = passage{sent: checkers.Span{Start: j.sends[0].start, End: acknowledged.end}, handedOut: checkers.Span{Start: never}, redelivered: true}
	for _, row := range j.rows {
		if d := j.deliveries.at(row); j.isGenuine(row) && !d.flags.has(isDead) {
			if p.delivery == 0 {
				p.delivery, p.handedOut.End = row, d.seen
			}
			p.handedOut.Start = min(p.handedOut.Start, d.since)
			p.redelivered = p.redelivered && d.count > 1
		} else if d.flags.has(isCorrupt) {
			return p, false // That may have been its first delivery.
		}
	}
	return p, p.delivery != 0
}

// groupScreen spares a group that is plainly in order the full search.
type groupScreen struct {
	// latest is the latest time before which one of the messages so far cannot
	// have been first handed out.
	latest  time.Duration
	suspect bool
}

// screenOrder looks at the message in hand. Messages come in the order of their
// sends, unless something else mentioned one first; so one that overtook another
// either is out of turn or was seen before an earlier one was handed out.
func (j *judge) screenOrder(m *message) {
	if m.group == 0 || len(j.live) == 0 {
		return
	}
	g, first := &j.screens[m.group], j.deliveries.at(j.live[0])
	if first.seen < g.latest || m.flags.has(isOutOfTurn) {
		g.suspect = true
	}
	g.latest = max(g.latest, first.since)
}

// judgeOrder flags each message that another of its group overtook: one whose
// send began after this one's had been acknowledged, and which was seen before
// this one can have been handed out.
func (j *judge) judgeOrder() {
	if j.contract.UnconfirmedSends || !slices.ContainsFunc(j.screens, func(g groupScreen) bool { return g.suspect }) {
		return
	}
	// A counting sort by group: bounds[g] becomes the end of group g.
	bounds := make([]uint32, len(j.groups)+2)
	for r := ref(1); r <= j.messages.last; r++ {
		if m := j.messages.at(r); j.inSuspectGroup(m) {
			bounds[m.group+1]++
		}
	}
	largest := slices.Max(bounds)
	for g := 1; g < len(bounds); g++ {
		bounds[g] += bounds[g-1]
	}
	members := make([]ref, bounds[len(bounds)-1])
	for r := ref(1); r <= j.messages.last; r++ {
		if m := j.messages.at(r); j.inSuspectGroup(m) {
			members[bounds[m.group]] = r
			bounds[m.group]++
		}
	}
	buffer := make([]contender, 0, largest)
	for g := 1; g <= len(j.groups); g++ {
		j.judgeGroup(members[bounds[g-1]:bounds[g]], buffer)
	}
}

func (j *judge) inSuspectGroup(m *message) bool {
	return j.screens[m.group].suspect && !m.flags.has(isSentinel)
}

// contender is a message that may have overtaken others.
type contender struct {
	sendStart         time.Duration
	message, delivery ref
}

func (j *judge) judgeGroup(members []ref, rivals []contender) {
	for _, r := range members {
		if p, judged := j.passageOf(r); judged {
			rivals = append(rivals, contender{sendStart: p.sent.Start, message: r, delivery: p.delivery})
		}
	}
	slices.SortFunc(rivals, func(a, b contender) int { return cmp.Compare(a.sendStart, b.sendStart) })
	// Keep those that were seen before all that were sent later. Delivery rows
	// are in the order seen.
	kept := len(rivals)
	for _, rival := range slices.Backward(rivals) {
		if kept == len(rivals) || rival.delivery < rivals[kept].delivery {
			kept--
			rivals[kept] = rival
		}
	}
	rivals = rivals[kept:]
	for _, r := range members {
		p, judged := j.passageOf(r)
		// A queue that promises order must hold a group back until a message whose
		// delivery was lost has come again. Any other has only redelivered it.
		if !judged || p.redelivered && !j.contract.Ordered {
			continue
		}
		i := sort.Search(len(rivals), func(i int) bool { return rivals[i].sendStart > p.sent.End })
		if i < len(rivals) && j.deliveries.at(rivals[i].delivery).seen < p.handedOut.Start {
			j.flag(p.handedOut.End, evidence{cause: CauseOvertaken, message: r, delivery: p.delivery, prior: rivals[i].delivery, rival: rivals[i].message})
		}
	}
}
