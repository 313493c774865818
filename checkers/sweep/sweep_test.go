package sweep_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// play is one case: its fault, and its events as words such as "send1" and "row1:k".
type play struct{ fault, words string }

const closing = " drain read done"

func build(effects []history.Observer, plays ...play) history.Memory {
	h := history.Memory{Head: history.Header{Effects: effects, Sweep: &history.Sweep{SeesDeliveries: true}, Destinations: []history.Destination{{Contract: history.Contract{Ordered: true, GroupLock: true}}}}}
	for i, p := range plays {
		h.Head.Sweep.Cases = append(h.Head.Sweep.Cases, history.PlannedCase{Name: fmt.Sprint(p.fault, i), Fault: p.fault, Traits: history.TraitsInSweep(p.fault)})
		var since time.Duration
		for word := range strings.FieldsSeq(p.words) {
			for _, e := range eventsOf(word, p.fault) {
				e.Case, e.Time = i+1, time.Duration(len(h.Events))
				switch e.Op {
				case history.Receive:
					since = e.Time
				case history.Deliver:
					e.Since = since
				}
				h.Events = append(h.Events, e)
			}
		}
	}
	h.Events = append(h.Events, history.Event{Time: time.Hour, Op: history.End, Phase: history.OK})
	return h
}

func eventsOf(word, fault string) []history.Event {
	word, key, _ := strings.Cut(word, ":")
	verb := strings.TrimRight(word, "0123456789")
	var msg int64
	_, _ = fmt.Sscan(word[len(verb):], &msg)
	switch verb {
	case "send", "twin", "unsure":
		start := history.Event{Op: history.Send, Phase: history.Start, Msg: msg, Group: "g", Seq: msg, Reason: map[string]string{"twin": sweep.Twin}[verb]}
		return []history.Event{start, {Op: history.Send, Phase: map[bool]history.Phase{true: history.Unknown, false: history.OK}[verb == "unsure"], Msg: msg}}
	case "deliver":
		return []history.Event{{Op: history.Deliver, Client: "c1", Msg: msg}}
	case "ack":
		return []history.Event{{Op: history.Ack, Phase: history.Start, Client: "c1", Msg: msg}}
	case "receive":
		return []history.Event{{Op: history.Receive, Phase: history.Start}}
	case "left", "overdue", "dead":
		return []history.Event{{Op: history.Deliver, Client: sweep.Drainer, Msg: msg, Dead: verb == "dead", Reason: verb}}
	case "strike", "unhealed":
		f := &history.Fault{ID: 1, Kind: fault, Traits: history.TraitsInSweep(fault), Detail: "c1 was struck", Hits: 1}
		return []history.Event{{Op: history.Inject, Phase: history.Start, Fault: f}, {Op: history.Inject, Phase: history.OK, Fault: f}}[:map[string]int{"strike": 2, "unhealed": 1}[verb]]
	case "drain":
		return []history.Event{{Op: history.Drain, Phase: history.Start}, {Op: history.Drain, Phase: history.OK, Remaining: int(msg)}}
	case "read":
		return []history.Event{{Op: history.Observe, Phase: history.Start}, {Op: history.Observe, Phase: history.OK}}
	case "done":
		return []history.Event{{Op: history.Case, Phase: history.OK}}
	case "total":
		return []history.Event{{Op: history.Effect, Label: verb, Count: int(msg)}}
	}
	return []history.Event{{Op: history.Effect, Label: verb, Msg: msg, Key: key}}
}

var (
	row   = []history.Observer{{Name: "row", Ordered: true}}
	pair  = []history.Observer{{Name: "row"}, {Name: "event", Announces: "row"}}
	total = []history.Observer{{Name: "total", Total: true}}
)

func digest(t rapid.TB, h history.Memory, guarantee history.Guarantee) (checkers.Result, string) {
	t.Helper()
	result, err := judge.Check(h, guarantee)
	if err != nil {
		t.Fatalf("%v", err)
	}
	var causes []string
	for _, finding := range result.Findings {
		if finding.Explanation == "" || finding.Advice == "" || len(finding.Examples[0].Steps) == 0 {
			t.Fatalf("%+v is not explained", finding)
		}
		causes = append(causes, string(finding.Cause))
	}
	slices.Sort(causes)
	return result.Result, strings.Join(append([]string{result.Verdict.String()}, causes...), " ")
}

func TestOneCase(t *testing.T) {
	for _, c := range []struct {
		effects            []history.Observer
		fault, words, want string
	}{
		{row, sweep.Kill, "send1 deliver1 strike deliver1 row1" + closing, "pass"},
		{row, sweep.Kill, "send1 deliver1 strike deliver1 row1 row1" + closing, "fail repeated-on-redelivery"},
		{row, sweep.Kill, "send1 deliver1 strike row1 row1", "fail repeated-on-redelivery"},
		{row, sweep.Stall, "send1 deliver1 strike deliver1 row1 row1" + closing, "fail overlapping-deliveries"},
		{row, sweep.NoFault, "send1 deliver1 row1 row1" + closing, "fail repeated-without-fault"},
		{row, sweep.Kill, "send1 deliver1 strike" + closing, "fail acknowledged-before-effect"},
		{row, sweep.Kill, "send1 strike" + closing, "fail acknowledged-before-effect"},
		{row, sweep.Kill, "send1 deliver1 strike deliver1" + closing, "fail skipped-on-redelivery"},
		{row, sweep.Fail, "send1 deliver1 strike" + closing, "fail failure-swallowed"},
		{row, sweep.Twin, "send1 deliver1 twin2 strike deliver2 row1" + closing, "fail twin-dropped"},
		{row, sweep.NoFault, "send1" + closing, "fail never-delivered"},
		{row, sweep.NoFault, "send1 deliver1" + closing, "fail effect-missing"},
		{row, sweep.Cut, "send1 deliver1 strike overdue1" + closing, "fail no-progress"},
		{row, sweep.NoFault, "send1 send2 deliver2 row2 overdue1" + closing, "fail withheld"},
		{row, sweep.Fail, "send1 deliver1 strike dead1" + closing, "fail given-up"},
		{pair, sweep.Fail, "send1 deliver1 event1 strike dead1" + closing, "fail given-up published-before-commit"},
		{row, sweep.Fail, "send1 send2 deliver1 deliver2 strike row2 row1" + closing, "fail processed-out-of-order"},
		{row, sweep.NoFault, "send1 send2 deliver2 deliver1 row2 row1" + closing, "fail delivered-out-of-order"},
		{row, sweep.Kill, "send1 send2 strike row1 row2 row1" + closing, "fail repeated-on-redelivery"},

		// What is missing needs the whole proof.
		{row, sweep.Kill, "send1 strike read done", "inconclusive"},
		{row, sweep.Kill, "send1 strike drain done", "inconclusive"},
		{row, sweep.Kill, "send1 strike drain read", "inconclusive"},
		{row, sweep.Kill, "send1 strike drain1 read done", "inconclusive"},
		{row, sweep.Kill, "send1 unhealed" + closing, "inconclusive"},
		{row, sweep.Kill, "send1 strike left1" + closing, "inconclusive"},
		{row, sweep.Kill, "send1 strike left1 row1" + closing, "pass"},
		{row, sweep.Kill, "send1 unsure2 strike row1" + closing, "pass"},
		{row, sweep.Kill, "send1 row1" + closing, "inconclusive"},
		{row, sweep.NoFault, closing, "inconclusive"},

		{pair, sweep.Kill, "send1 strike row1:a event1:a event1:a" + closing, "pass"},
		{pair, sweep.Kill, "send1 strike row1:b event1:a event1:b" + closing, "fail published-before-commit"},
		{pair, sweep.Kill, "send1 strike row1:a" + closing, "fail published-after-commit"},
		{pair, sweep.Kill, "send1 strike row1:a left1" + closing, "inconclusive"},

		{total, sweep.Kill, "send1 send2 strike total2" + closing, "pass"},
		{total, sweep.Kill, "send1 send2 strike total3" + closing, "fail repeated-on-redelivery"},
		{total, sweep.Kill, "send1 send2 deliver1 strike total1" + closing, "fail acknowledged-before-effect"},
		{total, sweep.Kill, "send1 send2 strike left2 total1" + closing, "inconclusive"},
	} {
		if _, got := digest(t, build(c.effects, play{c.fault, c.words}), ""); got != c.want {
			t.Errorf("%s: %s: got %q, want %q", c.fault, c.words, got, c.want)
		}
	}
}

func TestTheBrokerIsBlamedOnlyWithProof(t *testing.T) {
	const (
		batch   = "send1 send2 send3 receive deliver1 deliver2 strike "
		effects = " row1 row3 row2" + closing
	)
	fifo := history.Contract{Ordered: true, GroupLock: true}
	for _, c := range []struct {
		name        string
		contract    history.Contract
		words, want string
	}{
		{"past one that came again later", fifo, batch + "receive deliver1 deliver3 receive deliver2" + effects, "fail broken-group-lock"},
		{"past one that was settled later", fifo, batch + "receive deliver1 deliver3 ack2" + effects, "fail broken-group-lock"},
		{"after its ack", fifo, batch + "ack1 ack2 receive deliver3" + effects, "fail processed-out-of-order"},
		{"it may have been settled", fifo, batch + "receive deliver1 deliver3" + effects, "fail processed-out-of-order"},
		{"all came again together", fifo, batch + "receive deliver1 deliver2 deliver3 receive deliver2" + effects, "fail processed-out-of-order"},
		{"in one batch", fifo, "send1 send2 send3 receive deliver1 deliver2 deliver3 strike receive deliver2" + effects, "fail processed-out-of-order"},
		{"to the holder of a session", history.Contract{Ordered: true, GroupLock: true, LeaseEndsOnDisconnect: true},
			batch + "receive deliver3 receive deliver2" + effects, "fail processed-out-of-order"},
		{"no lock is promised", history.Contract{Ordered: true}, batch + "receive deliver1 deliver3 receive deliver2" + effects, "fail processed-out-of-order"},
	} {
		h := build(row, play{sweep.Fail, c.words})
		h.Head.Destinations[0].Contract = c.contract
		result, got := digest(t, h, "")
		if got != c.want || strings.HasSuffix(result.Reasons[0], "The broker is to blame.") != strings.HasSuffix(got, "lock") {
			t.Errorf("%s: got %q, want %q: %q", c.name, got, c.want, result.Reasons)
		}
	}

	h := build(row, play{sweep.NoFault, "send1 send2 deliver2 row2 overdue1" + closing})
	h.Head.Destinations = nil
	if result, got := digest(t, h, ""); got != "fail passed-over" || !strings.Contains(result.Reasons[0], "does not show who") {
		t.Errorf("another order of delivery on a standard queue: got %q: %q", got, result.Reasons)
	}
}

func TestOtherCasesNameACauseMoreClosely(t *testing.T) {
	const once, twice = "send1 strike row1" + closing, "send1 strike row1 row1" + closing
	for want, plays := range map[string][]play{
		"fail deduplicates-on-broker-id":                 {{sweep.Kill, once}, {sweep.Resend, twice}, {sweep.LateDuplicate, twice}},
		"fail deduplication-expires":                     {{sweep.Kill, once}, {sweep.Resend, once}, {sweep.LateDuplicate, twice}},
		"fail repeated-on-redelivery repeated-on-resend": {{sweep.Kill, twice}, {sweep.Resend, twice}},
		"fail repeated-on-resend":                        {{sweep.LateDuplicate, twice}},
		"pass":                                           {{sweep.Kill, once}, {sweep.Kill, "send1 row1" + closing}},
		"inconclusive":                                   {{sweep.Kill, once}, {sweep.Cut, ""}},
	} {
		if _, got := digest(t, build(row, plays...), ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	for _, words := range []string{"row1", "send1 other1", "send1 total1"} {
		if _, err := judge.Check(build(row, play{sweep.Kill, words}), ""); !errors.As(err, new(*checkers.ContradictionError)) {
			t.Errorf("%s: got %v", words, err)
		}
	}
}

// The verdict and the counts must be those of plain counting, and no part of a
// history that passes may pass or show a loss.
func TestAgreesWithCounting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		guarantee := rapid.SampledFrom(history.Guarantees()).Draw(t, "guarantee")
		var plays []play
		lost, extra := 0, 0
		for _, counts := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]int{1, 1, 1, 1, 1, 1, 0, 2, 3}), 1, 4), 1, 4).Draw(t, "effects") {
			sends, effects := "", ""
			for i, n := range counts {
				sends += fmt.Sprintf("send%d deliver%[1]d ", i+1)
				effects += strings.Repeat(fmt.Sprintf(" row%d", i+1), n)
				lost, extra = lost+max(1-n, 0), extra+max(n-1, 0)
			}
			plays = append(plays, play{rapid.SampledFrom([]string{sweep.Kill, sweep.KillChild, sweep.Terminate, sweep.Cut, sweep.Fail, sweep.Stall}).Draw(t, "fault"), sends + "strike" + effects + closing})
		}
		h := build(row, plays...)
		result, _ := digest(t, h, guarantee)
		fails := lost > 0 && guarantee != history.AtMostOnce || extra > 0 && guarantee != history.AtLeastOnce
		if result.Counts.Lost != lost || result.Counts.Duplicated != extra || result.Verdict != map[bool]checkers.Verdict{true: checkers.Fail, false: checkers.Pass}[fails] {
			t.Fatalf("got %v with %+v, want %d lost and %d extra", result.Verdict, result.Counts, lost, extra)
		}
		h.Events = h.Events[:rapid.IntRange(0, len(h.Events)-1).Draw(t, "cut")]
		if cut, _ := digest(t, h, guarantee); cut.Verdict == checkers.Pass || cut.Counts.Lost > lost {
			t.Fatalf("a history that was cut off is judged %v, with %d lost", cut.Verdict, cut.Counts.Lost)
		}
	})
}

func TestEveryFaultHasTraits(t *testing.T) {
	for _, fault := range append([]string{sweep.Kill, sweep.KillChild, sweep.Terminate, sweep.Cut, sweep.Fail, sweep.Stall}, sweep.Resend, sweep.LateDuplicate, sweep.Twin, sweep.PartialBatch, sweep.HalfOpen, sweep.Chaos) {
		if history.TraitsInSweep(fault).Target == "" {
			t.Errorf("%s has no target", fault)
		}
	}
}
