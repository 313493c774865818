package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// judgeOrder compares each message's first effect with those of its group.
func (j *judgement) judgeOrder(name string) {
	latest, early := map[string]*sent{}, j.handedOutEarly()
	for _, m := range j.order[name] {
		ahead := latest[m.group]
		switch {
		case m.group == "" || !m.acknowledged || !m.route.Has(j.place):
		case ahead == nil || ahead.seq < m.seq:
			latest[m.group] = m
		default:
			cause, what := CauseProcessedOutOfOrder, fmt.Sprintf("it is number %d of its group, and had its effect on %q after number %d", m.seq, name, ahead.seq)
			if theirs, own := ahead.at[j.place].deliveries, m.at[j.place].deliveries; len(theirs) > 0 && len(own) > 0 && theirs[0].End < own[0].End {
				cause = CauseDeliveredOutOfOrder
			} else if held := early[ahead]; held != nil {
				cause, what = CauseBrokenGroupLock, fmt.Sprintf("%s, which the broker had handed out while number %d was unsettled", what, held.seq)
			}
			j.flagMessage(m, cause, what)
		}
	}
}

// handedOutEarly finds the messages that the broker handed out past an earlier
// one of their group, and gives that one for each.
//
// A consumer can change its own leases, so no timer is trusted. A delivery holds
// its group for as long as the wire shows that the message was neither removed
// nor handed out anew: up to the receive that brought it again, or else up to the
// first request to remove it.
func (j *judgement) handedOutEarly() map[*sent]*sent {
	if !j.contract.GroupLock || j.contract.AutoAck {
		return nil
	}
	var holds []checkers.Hold
	clients := map[string]int{}
	for id, m := range j.owed {
		if m.group == "" || !m.acknowledged || m.attempts > 1 {
			continue
		}
		p := &m.at[j.place]
		until := cmp.Or(p.settled, checkers.Never)
		for i, d := range slices.Backward(p.deliveries) {
			if clients[d.client] == 0 {
				clients[d.client] = len(clients) + 1
			}
			// A sweep numbers each group in the order that the broker must keep.
			place := time.Duration(m.seq)
			hold := checkers.Hold{Sent: checkers.Span{Start: place, End: place}, Made: d.Span, Until: until, First: i == 0, Client: clients[d.client], ID: id}
			if i == len(p.deliveries)-1 {
				hold.Until = p.settled
			}
			holds, until = append(holds, hold), min(until, d.Start)
		}
	}
	slices.SortStableFunc(holds, func(a, b checkers.Hold) int { return cmp.Compare(a.Made.End, b.Made.End) })
	early, locks := map[*sent]*sent{}, map[string]*checkers.GroupLock{}
	for _, hold := range holds {
		m := j.owed[hold.ID]
		if locks[m.group] == nil {
			locks[m.group] = new(checkers.GroupLock)
		}
		if held, broken := locks[m.group].Admit(hold, &j.contract); broken {
			early[m] = j.owed[held.ID]
		}
	}
	return early
}
