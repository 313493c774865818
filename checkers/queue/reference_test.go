package queue_test

import (
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

const forever = time.Duration(math.MaxInt64)

// reference is docs/verdicts.md written out with no thought for speed. It
// searches the whole history for every fact, and tries every order of a copy's
// deliveries. It needs every attempt and delivery numbered, and knows timed
// leases only.
type reference struct{ history.Memory }

// call is a start together with its outcome.
type call struct {
	history.Event
	end     time.Duration
	outcome history.Phase
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func (r reference) calls(op history.Op, msg int64) (calls []call) {
	for _, start := range r.Events {
		if start.Op != op || start.Msg != msg || start.Phase != history.Start {
			continue
		}
		c := call{start, forever, history.Unknown}
		for _, e := range r.Events {
			if e.Op == op && e.Msg == msg && e.Phase != history.Start && e.Attempt == start.Attempt && e.Delivery == start.Delivery {
				c.end, c.outcome = e.Time, e.Phase
			}
		}
		calls = append(calls, c)
	}
	return calls
}

func endedIn(outcome history.Phase) func(call) bool {
	return func(c call) bool { return c.outcome == outcome }
}

func (r reference) attemptOf(d history.Event) []call {
	return where(r.calls(history.Send, d.Msg), func(c call) bool { return c.Attempt == d.Attempt })
}

func (r reference) deliveries(msg int64) []history.Event {
	return where(r.Events, func(e history.Event) bool { return e.Op == history.Deliver && e.Msg == msg })
}

func (r reference) genuine(msg int64) []history.Event {
	return where(r.deliveries(msg), func(d history.Event) bool { return !d.Corrupt && len(r.attemptOf(d)) > 0 })
}

func (r reference) live(msg int64) []history.Event {
	return where(r.genuine(msg), func(d history.Event) bool { return !d.Dead })
}

func lessTolerance(timer time.Duration) time.Duration { return timer - 5*ms - timer/1000 }

func (r reference) leaseEnd(d history.Event) time.Duration {
	c := r.Head.Destinations[0].Contract
	end := d.Since + lessTolerance(c.Lease)
	for _, extend := range r.calls(history.Extend, d.Msg) {
		if extend.Delivery == d.Delivery && extend.outcome == history.OK && !c.UnconfirmedAcks && extend.end < end {
			end = extend.Time + lessTolerance(c.Lease)
		}
	}
	for _, release := range r.calls(history.Release, d.Msg) {
		landedBefore := release.outcome == history.OK && !c.UnconfirmedAcks && release.end < d.Since
		if release.outcome != history.Fail && !landedBefore {
			end = min(end, release.Time)
		}
	}
	return max(end, d.Since)
}

// confirmed returns when a delivery's ack was confirmed, or forever.
func (r reference) confirmed(d history.Event) time.Duration {
	for _, ack := range r.calls(history.Ack, d.Msg) {
		if ack.Delivery == d.Delivery && ack.outcome == history.OK && !r.Head.Destinations[0].Contract.UnconfirmedAcks && ack.end < r.leaseEnd(d) {
			return ack.end
		}
	}
	return forever
}

// innocent says that a correct broker can have made these deliveries of one
// copy in some order, if it was free to make the first of them at free.
func (r reference) innocent(left []history.Event, free time.Duration) bool {
	for i, d := range left {
		next := max(free, r.leaseEnd(d))
		if r.confirmed(d) != forever {
			next = forever
		}
		if free <= d.Time && r.innocent(slices.Delete(slices.Clone(left), i, i+1), next) {
			return true
		}
	}
	return len(left) == 0
}

// judgement is what the reference and the checker must agree on.
type judgement struct {
	Counts                                   checkers.Counts
	Effects                                  []checkers.EffectCounts
	Corrupted, Refused, Dead, Reordered      int
	Unlocked                                 int
	Resends, AfterAck                        int
	Clash, NotDeduplicated, FailsAtLeastOnce bool
}

func (r reference) judge(messages int64) (j judgement) {
	for _, observer := range r.Head.Effects {
		j.Effects = append(j.Effects, checkers.EffectCounts{Name: observer.Name})
	}
	for msg := range messages + 1 {
		r.judgeDeliveries(msg, &j)
		r.judgeEffects(msg, &j)
		if len(r.calls(history.Send, msg)) > 0 {
			r.judgeFate(msg, &j)
			r.judgeCopies(msg, &j)
		}
		for other := range messages + 1 {
			if r.overtook(other, msg) {
				j.Reordered++
				break
			}
		}
		for other := range messages + 1 {
			if r.brokeLock(msg, other) {
				j.Unlocked++
				break
			}
		}
	}
	c := r.Head.Destinations[0].Contract
	j.FailsAtLeastOnce = j.Counts.Lost+j.Counts.Unexpected+j.Corrupted+j.Refused+j.Dead > 0 ||
		j.NotDeduplicated || j.Unlocked > 0 || j.Clash && c.ExclusiveLease || j.Reordered > 0 && c.Ordered
	return j
}

func (r reference) judgeDeliveries(msg int64, j *judgement) {
	refused := false
	for _, d := range r.deliveries(msg) {
		switch from := r.attemptOf(d); {
		case d.Corrupt:
			j.Corrupted++
		case len(from) == 0 || d.Time < from[0].Time:
			j.Counts.Unexpected++
		case from[0].outcome == history.Fail:
			refused = true
		}
	}
	j.Refused += oneIf(refused)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (r reference) judgeFate(msg int64, j *judgement) {
	acks, genuine, live := where(r.calls(history.Send, msg), endedIn(history.OK)), r.genuine(msg), r.live(msg)
	j.Counts.Attempted++
	j.Counts.Acknowledged += oneIf(len(acks) > 0)
	j.Counts.Delivered += oneIf(len(genuine) > 0)
	j.Counts.Recovered += oneIf(len(genuine) > 0 && len(acks) == 0)
	hasEffects := len(r.Head.Effects) > 0
	j.Counts.Duplicated += max(len(live)-1, 0) * oneIf(!hasEffects)
	j.Counts.Redelivered += max(len(live)-1, 0) * oneIf(hasEffects)
	if len(genuine) > len(live) {
		j.Dead++
		return
	}
	done := slices.ContainsFunc(live, func(d history.Event) bool {
		return !r.Head.RecordsProcessing || slices.ContainsFunc(r.Events, func(e history.Event) bool { return e.Op == history.Process && e.Delivery == d.Delivery })
	})
	if hasEffects {
		done = !slices.ContainsFunc(r.Head.Effects, func(o history.Observer) bool { return r.effects(msg, o.Name) == 0 })
	}
	if done || len(acks)+len(live) == 0 {
		return
	}
	drain := r.calls(history.Drain, 0)[0]
	inTime := slices.ContainsFunc(acks, func(c call) bool { return c.end < drain.Time })
	if len(live) > 0 {
		inTime = live[len(live)-1].Time <= drain.end
	}
	proven := inTime && drain.outcome == history.OK && (!hasEffects || r.observedAfter(drain.end))
	j.Counts.Lost += oneIf(proven)
	j.Counts.Undecided += oneIf(!proven)
	for i, observer := range r.Head.Effects {
		j.Effects[i].Lost += oneIf(proven && r.effects(msg, observer.Name) == 0)
	}
}

func (r reference) effects(msg int64, observer string) (n int) {
	for _, e := range r.Events {
		n += max(e.Count, 1) * oneIf(e.Op == history.Effect && e.Msg == msg && e.Label == observer)
	}
	return n
}

func (r reference) observedAfter(drained time.Duration) bool {
	observe := r.calls(history.Observe, 0)[0]
	return observe.outcome == history.OK && observe.Time >= drained && !slices.ContainsFunc(r.Events, func(e history.Event) bool {
		return (e.Op == history.Deliver || e.Op == history.Process) && e.Time > observe.Time
	})
}

func (r reference) judgeEffects(msg int64, j *judgement) {
	for i, observer := range r.Head.Effects {
		n := r.effects(msg, observer.Name)
		if len(r.calls(history.Send, msg)) == 0 {
			j.Counts.Unexpected += n
			continue
		}
		j.Effects[i].Committed += n
		j.Effects[i].Duplicated += max(n-1, 0)
		j.Counts.Duplicated += max(n-1, 0)
	}
}

func (r reference) judgeCopies(msg int64, j *judgement) {
	var arrivals []checkers.Span
	for _, send := range r.calls(history.Send, msg) {
		same := where(r.live(msg), func(d history.Event) bool { return d.Attempt == send.Attempt })
		if len(same) == 0 {
			continue
		}
		j.Clash = j.Clash || !r.innocent(same, 0)
		for _, d := range same {
			j.AfterAck += oneIf(slices.ContainsFunc(same, func(other history.Event) bool { return r.confirmed(other) < d.Since }))
		}
		arrival := checkers.Span{Start: send.Time, End: same[0].Time}
		if send.outcome == history.OK {
			arrival.End = min(arrival.End, send.end)
		}
		for _, other := range arrivals {
			apart := max(arrival.End, other.End) - min(arrival.Start, other.Start)
			window := r.Head.Destinations[0].Contract.DeduplicationWindow
			j.NotDeduplicated = j.NotDeduplicated || window > 0 && apart < lessTolerance(window)
		}
		j.Resends += oneIf(len(arrivals) > 0)
		arrivals = append(arrivals, arrival)
	}
}

func (r reference) overtook(later, earlier int64) bool {
	for _, msg := range []int64{later, earlier} {
		sends := r.calls(history.Send, msg)
		if !slices.ContainsFunc(sends, endedIn(history.OK)) || slices.ContainsFunc(sends, endedIn(history.Unknown)) || len(r.live(msg)) == 0 ||
			slices.ContainsFunc(r.deliveries(msg), func(d history.Event) bool { return d.Corrupt }) {
			return false
		}
	}
	second, firsts := r.calls(history.Send, later)[0], r.calls(history.Send, earlier)
	sentBefore := slices.ContainsFunc(firsts, func(c call) bool { return c.outcome == history.OK && c.end < second.Time })
	maybeInOrder := slices.ContainsFunc(r.live(earlier), func(d history.Event) bool { return d.Since <= r.live(later)[0].Time })
	if !r.Head.Destinations[0].Contract.Ordered && !slices.ContainsFunc(r.live(earlier), func(d history.Event) bool { return d.Count <= 1 }) {
		return false // Its first delivery went unseen.
	}
	return second.Group != "" && second.Group == firsts[0].Group && sentBefore && !maybeInOrder
}

// storedOnce returns the send of a message that the broker surely has one copy of.
func (r reference) storedOnce(msg int64) (send call, sure bool) {
	sends := where(r.calls(history.Send, msg), func(c call) bool { return c.outcome != history.Fail })
	if len(sends) != 1 || sends[0].outcome != history.OK {
		return send, false
	}
	return sends[0], !slices.ContainsFunc(r.deliveries(msg), func(d history.Event) bool { return d.Corrupt || d.Attempt != sends[0].Attempt })
}

func (r reference) brokeLock(later, earlier int64) bool {
	c := r.Head.Destinations[0].Contract
	second, secondOnce := r.storedOnce(later)
	first, firstOnce := r.storedOnce(earlier)
	if !c.GroupLock || !firstOnce || !secondOnce || first.Group == "" || first.Group != second.Group || first.end >= second.Time {
		return false
	}
	place := func(d history.Event) int {
		return slices.IndexFunc(r.Events, func(e history.Event) bool { return e.Op == history.Deliver && e.Delivery == d.Delivery })
	}
	holds := r.live(earlier)
	for i, held := range holds {
		until := r.leaseEnd(held)
		for _, ack := range r.calls(history.Ack, earlier) {
			until = min(until, ack.Time)
		}
		firstTime := i == 0 && held.Count == 1 && !slices.ContainsFunc(holds[1:], func(d history.Event) bool { return d.Count <= 1 && d.Since <= held.Time })
		for _, d := range r.live(later) {
			surelyAfter := held.Time < max(d.Since, second.Time)
			if place(held) < place(d) && d.Time < until && (surelyAfter || firstTime && c.Ordered && d.Client != held.Client) {
				return true
			}
		}
	}
	return false
}
