package judge_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// both makes one list of words into a run with effects and into a sweep of one
// case. A word is an operation, with the number of its message or its count, and
// perhaps a destination after an @. A message has the effects x and y, which the
// last destination makes.
func both(text string, destinations ...string) map[string]history.Memory {
	head, last := history.Header{Guarantee: history.ExactlyOnce, RecordsProcessing: true}, ""
	for _, last = range destinations {
		head.Destinations = append(head.Destinations, history.Destination{Name: last})
	}
	head.Effects = []history.Observer{{Name: "x", Destination: last}, {Name: "y", Destination: last}}
	var events []history.Event
	for word := range strings.FieldsSeq(text) {
		events = append(events, eventsOf(word)...)
	}
	run, test := history.Memory{Head: head}, history.Memory{Head: head}
	test.Head.Sweep = &history.Sweep{SeesDeliveries: true, Cases: []history.PlannedCase{{Name: "none", Fault: history.NoFault}}}
	for i, e := range append(events, history.Event{Op: history.Case, Phase: history.OK}, history.Event{Op: history.End, Phase: history.OK}) {
		if e.Time = time.Duration(i+1) * time.Millisecond; e.Op != history.Case {
			run.Events = append(run.Events, e)
		}
		e.Case = 1
		test.Events = append(test.Events, e)
	}
	return map[string]history.Memory{"run": run, "sweep": test}
}

func eventsOf(word string) []history.Event {
	word, destination, _ := strings.Cut(word, "@")
	verb := strings.TrimRight(word, "0123456789")
	n, _ := strconv.ParseInt(word[len(verb):], 10, 64)
	span := func(e history.Event, outcome history.Phase) []history.Event {
		start := e
		start.Phase, start.Remaining, e.Phase = history.Start, 0, outcome
		return []history.Event{start, e}
	}
	fault := history.Event{Op: history.Inject, Fault: &history.Fault{ID: 1, Kind: "cut", Traits: history.TraitsInRun("cut"), Hits: 1}}
	switch verb {
	case "send":
		return span(history.Event{Op: history.Send, Msg: n}, history.OK)
	case "unsure":
		return span(history.Event{Op: history.Send, Msg: n}, history.Unknown)
	case "deliver":
		return []history.Event{{Op: history.Deliver, Client: "c" + destination, Msg: n, Destination: destination}, {Op: history.Process, Client: "c" + destination, Msg: n}}
	case "dead":
		return []history.Event{{Op: history.Deliver, Client: sweep.Drainer, Msg: n, Dead: true}}
	case "drain":
		return span(history.Event{Op: history.Drain, Remaining: int(n), Destination: destination}, history.OK)
	case "half-drain":
		return span(history.Event{Op: history.Drain}, history.Unknown)
	case "sentinel":
		drain := span(history.Event{Op: history.Drain, Client: "d"}, history.OK)
		return slices.Concat(drain[:1], span(history.Event{Op: history.Send, Client: "d", Msg: n}, history.OK), drain[1:])
	case "read":
		return span(history.Event{Op: history.Observe}, history.OK)
	case "strike":
		return span(fault, history.OK)[:1]
	case "heal":
		return span(fault, history.OK)[1:]
	default:
		return []history.Event{{Op: history.Effect, Label: verb, Msg: n}}
	}
}

type anomalies = map[checkers.Kind]int

func TestBothKindsOfHistoryAgree(t *testing.T) {
	const done = "send1 deliver1 x1 y1 "
	for _, c := range []struct {
		name, text string
		verdict    checkers.Verdict
		anomalies  anomalies
	}{
		{"all is well", done + "drain read", checkers.Pass, nil},
		{"a sentinel is not owed", done + "sentinel9 read", checkers.Pass, nil},
		{"two effects, each doubled", done + "x1 y1 drain read", checkers.Fail, anomalies{checkers.Duplicated: 2}},
		{"two effects, both missing", "send1 deliver1 drain read", checkers.Fail, anomalies{checkers.Lost: 1}},
		{"a drain before the send", "drain send1 read", checkers.Inconclusive, nil},
		{"a drain before the delivery", "send1 drain deliver1 read", checkers.Inconclusive, nil},
		{"a drain before the heal", "send1 strike drain heal read", checkers.Inconclusive, nil},
		{"a reading before the drain", "send1 deliver1 read drain", checkers.Inconclusive, nil},
		{"delivered without an acknowledgement", done + "unsure2 deliver2 drain read", checkers.Fail, anomalies{checkers.Lost: 1}},
		{"neither delivered nor acknowledged", done + "unsure2 drain read", checkers.Pass, nil},
		{"a dead letter needs no proof", "send1 dead1 half-drain read", checkers.Fail, anomalies{checkers.DeadLettered: 1}},
		{"a count that lags", done + "drain5 read", checkers.Inconclusive, nil},
	} {
		for kind, src := range both(c.text) {
			got, err := judge.Check(src, "")
			if err != nil || got.Verdict != c.verdict || !maps.Equal(got.Anomalies, c.anomalies) {
				t.Errorf("%s, in a %s: got %v %v %q, %v", c.name, kind, got.Verdict, got.Anomalies, got.Reasons, err)
			}
		}
	}
}

func TestBothKindsNameTheDestinationThatMissesAMessage(t *testing.T) {
	for kind, src := range both("send1 deliver1@c x1 y1 send2 deliver2@a deliver2@c x2 y2 drain@a drain@b drain@c read", "a", "b", "c") {
		got, err := judge.Check(src, "")
		if err != nil || got.Verdict != checkers.Fail || !strings.Contains(got.Reasons[0], " in b") {
			t.Fatalf("%s: got %q, %v", kind, got.Reasons, err)
		}
		want := []checkers.DestinationCounts{
			{Name: "a", Counts: checkers.Counts{Attempted: 2, Acknowledged: 2, Delivered: 1, Lost: 1}},
			{Name: "b", Counts: checkers.Counts{Attempted: 2, Acknowledged: 2, Lost: 2}},
			{Name: "c", Counts: checkers.Counts{Attempted: 2, Acknowledged: 2, Delivered: 2}},
		}
		if diff := cmp.Diff(want, got.Destinations) + cmp.Diff(checkers.Counts{Attempted: 2, Acknowledged: 2, Lost: 2}, got.Counts); diff != "" {
			t.Errorf("%s:\n%s", kind, diff)
		}
	}
}

func TestOnlyTheBrokersEndAccountsForATransientLoss(t *testing.T) {
	for traits, transient := range map[history.Traits]bool{
		history.TraitsInRun("kill"): true, history.TraitsInSweep("kill"): false, {Target: history.OnStore, EndsProcess: true}: false,
	} {
		src := both("send1 strike heal drain read")["run"]
		src.Head.Destinations = []history.Destination{{Contract: history.Contract{Transient: true}}}
		for _, e := range src.Events {
			if e.Fault != nil {
				e.Fault.Kind, e.Fault.Traits = "kill", traits
			}
		}
		if got, err := judge.Check(src, ""); err != nil || (got.Findings[0].Cause == queue.CauseTransient) != transient {
			t.Errorf("%+v: got %q, %v", traits, got.Reasons, err)
		}
	}
}

type crashing struct{ history.Memory }

func (crashing) Scan(func([]history.Event) error) error { panic("oh no") }

func TestACrashIsNoVerdict(t *testing.T) {
	for kind, src := range both("send1") {
		got, err := judge.Check(crashing{src}, "")
		if err != nil || got.Verdict != checkers.Inconclusive || !strings.Contains(got.Reasons[0], "oh no") || (got.Sweep != nil) != (kind == "sweep") {
			t.Errorf("%s: got %+v, %v", kind, got, err)
		}
		if _, _, err := judge.Tell(crashing{src}, "", "1"); err == nil || !strings.Contains(err.Error(), "oh no") {
			t.Errorf("%s: Tell gives %v", kind, err)
		}
		if _, err := judge.Check(src, "twice"); err == nil {
			t.Errorf("%s: an unknown guarantee is accepted", kind)
		}
	}
	if c := judge.Case(crashing{both("send1")["sweep"]}, 1); c.Outcome != sweep.Undecided || c.Name != "none" || !strings.Contains(c.Problem, "oh no") {
		t.Errorf("the case is %+v", c)
	}
}
