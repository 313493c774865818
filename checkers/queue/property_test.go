package queue_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
)

// dice makes many draws from one seed, evenly: rapid's own favour the small
// values, which here would make nearly every history trivial.
type dice struct{ *rand.Rand }

func rollFrom(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(n int) time.Duration { return time.Duration(d.IntN(n+1)) * ms }

const arbitraryMessages = 4

// arbitrary makes a well-formed history in which the broker does as it likes.
// Times are few, so that many are equal.
func arbitrary(d dice) history.Memory {
	promises := d.oneIn(2)
	head := under(contract{
		Lease: 15 * ms, ExclusiveLease: promises, FinalAck: promises, Ordered: d.oneIn(2),
		GroupLock: d.oneIn(2), UnconfirmedAcks: d.oneIn(5), DeduplicationWindow: d.upTo(1) * 20,
	})
	head.RecordsProcessing = d.oneIn(2)
	var events []history.Event
	operate := func(e history.Event) {
		both := span(e, e.Time+d.upTo(4), []history.Phase{history.OK, history.OK, history.OK, history.OK, history.Fail, history.Unknown}[d.IntN(6)])
		events = append(events, both[:2-oneIf(d.oneIn(12))]...)
	}
	operate(history.Event{Time: 20*ms + d.upTo(60), Op: history.Drain, Client: "drain"})
	var id int64
	for msg := range int64(arbitraryMessages + 1) {
		at, attempts, group := d.upTo(25), (1+d.IntN(5)/2)*oneIf(msg > 0), []string{"", "a", "a", "a", "b"}[d.IntN(5)]
		for attempt := 1; attempt <= attempts; attempt++ {
			operate(history.Event{Time: at, Op: history.Send, Client: "p", Msg: msg, Attempt: attempt, Group: group})
			at += d.upTo(6)
		}
		for range d.IntN(6) * oneIf(msg > 0 || d.oneIn(8)) {
			id++
			on := history.Event{Time: 15*ms + d.upTo(50), Client: "c" + strconv.Itoa(d.IntN(3)), Msg: msg, Delivery: id}
			delivery := on
			delivery.Op, delivery.Since, delivery.Attempt = history.Deliver, on.Time-d.upTo(12), 1+d.IntN(max(attempts, 1)+oneIf(d.oneIn(20)))
			delivery.Count = d.IntN(3)
			delivery.Corrupt, delivery.Dead = d.oneIn(50), d.oneIn(40)
			events = append(events, delivery)
			for _, on.Op = range []history.Op{history.Extend, history.Process, history.Release, history.Ack} {
				switch on.Time += d.upTo(2); {
				case on.Op == history.Process && d.oneIn(2):
					events = append(events, on)
				case on.Op != history.Process && d.oneIn(4):
					operate(on)
				}
			}
		}
	}
	if d.oneIn(2) {
		head.Effects = []history.Observer{{Name: "db"}, {Name: "http"}}[:1+d.IntN(2)]
		observe := history.Event{Time: 150*ms - d.upTo(100)*time.Duration(oneIf(d.oneIn(6))), Op: history.Observe}
		events = append(events, span(observe, 300*ms, []history.Phase{history.OK, history.Unknown}[oneIf(d.oneIn(6))])[:2-oneIf(d.oneIn(12))]...)
		events = append(events, arbitraryEffects(d, head.Effects, events)...)
	}
	return sorted(head, append(events, history.Event{Time: time.Second, Op: history.End, Phase: history.OK}))
}

// arbitraryEffects gives effects to some deliveries, and now and then to a
// message that was never sent.
func arbitraryEffects(d dice, observers []history.Observer, events []history.Event) (effects []history.Event) {
	for _, e := range events {
		for _, observer := range observers {
			if e.Op == history.Deliver && e.Msg != 0 && d.oneIn(2) {
				effects = append(effects, history.Event{
					Time: 200 * ms, Op: history.Effect, Label: observer.Name, Msg: e.Msg + arbitraryMessages*int64(oneIf(d.oneIn(60))),
					Delivery: e.Delivery * int64(oneIf(!d.oneIn(8))), Count: d.IntN(3) * oneIf(d.oneIn(4)),
				})
			}
		}
	}
	return effects
}

func causeCounts(r checkers.Result) map[checkers.Cause]int {
	counts := map[checkers.Cause]int{}
	for _, f := range r.Findings {
		counts[f.Cause] = f.Count
	}
	return counts
}

func judgementOf(r checkers.Result) judgement {
	n := causeCounts(r)
	return judgement{
		Counts: r.Counts, Effects: r.Effects, Corrupted: r.Anomalies[checkers.Corrupted], Refused: r.Anomalies[checkers.DeliveredAfterRefusal],
		Dead: r.Anomalies[checkers.DeadLettered], Reordered: n[queue.CauseOvertaken], Unlocked: n[queue.CauseBrokenGroupLock],
		Resends: n[queue.CauseProducerResend] + n[queue.CauseNotDeduplicated], AfterAck: n[queue.CauseAfterConfirmedAck],
		Clash: n[queue.CauseConcurrentLeases]+n[queue.CauseEarlyRedelivery]+n[queue.CauseAfterConfirmedAck]+
			n[queue.CauseDespiteConfirmedAck]+n[queue.CauseUnexplainedDuplicate] > 0,
		NotDeduplicated: n[queue.CauseNotDeduplicated] > 0, FailsAtLeastOnce: r.Verdict == checkers.Fail,
	}
}

// forSeeds runs a property on several histories for each of rapid's cases.
func forSeeds(t *testing.T, each int, property func(*rapid.T, dice)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := rollFrom(rapid.Uint64().Draw(t, "seed"))
		for range each {
			property(t, d)
		}
	})
}

func TestAgreesWithTheReference(t *testing.T) {
	forSeeds(t, 6, func(t *rapid.T, d dice) {
		src := arbitrary(d)
		if diff := cmp.Diff(reference{src}.judge(2*arbitraryMessages), judgementOf(check(t, src, ""))); diff != "" {
			t.Fatalf("-reference +checker:\n%s\n%+v", diff, src)
		}
	})
}

// Whatever the contract, and however little a history says, each message has a
// story, and belongs to the findings that name it.
func TestEveryMessageCanBeTold(t *testing.T) {
	forSeeds(t, 1, func(t *rapid.T, d dice) {
		src := arbitrary(d)
		c := &src.Head.Destinations[0].Contract
		c.AutoAck, c.HiddenResend, c.LeaseEndsOnDisconnect, c.Lease = d.oneIn(4), d.oneIn(2), d.oneIn(2), c.Lease*time.Duration(d.IntN(2))
		for i := range src.Events {
			if e := &src.Events[i]; e.Op == history.Deliver {
				e.Attempt, e.Copy, e.Since = e.Attempt*d.IntN(2), d.Int64N(3), e.Since*time.Duration(d.IntN(2))
			}
		}
		told := map[string]map[checkers.Cause]int{"(untagged)": nil}
		for msg := 1; msg <= arbitraryMessages; msg++ {
			story, findings, err := judge.Tell(src, "", strconv.Itoa(msg))
			if err != nil || len(story.Steps) == 0 {
				t.Fatalf("Tell(%d) = %+v, %v", msg, story, err)
			}
			told[story.Message] = causeCounts(checkers.Result{Findings: findings})
		}
		for _, f := range check(t, src, "").Findings {
			for _, story := range f.Examples {
				if counts := told[story.Message]; counts != nil && counts[f.Cause] != f.Count {
					t.Fatalf("message %s is an example of %s, but Tell finds %v", story.Message, f.Cause, counts)
				}
			}
		}
	})
}

func TestCorrectBrokerNeverFails(t *testing.T) {
	forSeeds(t, 3, func(t *rapid.T, d dice) {
		src := simulate(d, correct)
		if r := check(t, src, ""); r.Verdict != checkers.Pass {
			t.Fatalf("%q under %+v: %+v", r.Reasons, src.Head.Destinations[0].Contract, r.Findings[0].Examples[0])
		}
	})
}

// The property above would be empty if the model were too tame to show
// duplicates, or the checker too lenient to see it misbehave.
func TestModelShowsWhatItShould(t *testing.T) {
	t.Parallel()
	for flaw, causes := range map[flaw][]checkers.Cause{
		correct: {
			queue.CauseAckLost, queue.CauseLeaseExpired, queue.CauseConnectionEnded,
			queue.CauseReturned, queue.CauseProducerResend, queue.CauseHiddenResend,
		},
		dropsSend:            {queue.CauseUnexplainedLoss},
		forgetsAck:           {queue.CauseAfterConfirmedAck},
		leasesTwice:          {queue.CauseConcurrentLeases},
		expiresEarly:         {queue.CauseEarlyRedelivery},
		reordersGroup:        {queue.CauseOvertaken},
		breaksGroupLock:      {queue.CauseBrokenGroupLock},
		forgetsDeduplication: {queue.CauseNotDeduplicated},
	} {
		shown := map[checkers.Cause]bool{}
		for seed := range uint64(40) {
			for _, f := range check(t, simulate(rollFrom(seed), flaw), "").Findings {
				shown[f.Cause] = shown[f.Cause] || f.Fails == (flaw != correct)
			}
		}
		for _, cause := range causes {
			if !shown[cause] {
				t.Errorf("flaw %d never showed as %s", flaw, cause)
			}
		}
	}
}
