package queue_test

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
)

func TestWhatFailsARun(t *testing.T) {
	t.Parallel()
	const (
		deadLetter = sent + "10 c deliver 1 dead"
		resend     = "1-2 p send 1 unknown; 3-4 p send 1; 10 c take 1 attempt=1; 20 c take 1 attempt=2"
		concurrent = held + "105 c2 take 1"
		early      = held + "900 c2 take 1"
		afterAck   = sent + "10 c take 1; 20 c take 1"
		secondCopy = sent + "10 c take 1 copy=1; 20 c take 1 copy=2"
		reordered  = "1-2 p send 1 group=a; 3-4 p send 2 group=a; 10 c take 2; 20 c take 1"
	)
	expecting := standard
	expecting.ExpectDeadLetters = true
	// The verdicts are for at-least-once, at-most-once and exactly-once.
	for _, row := range []struct {
		cause          checkers.Cause
		head           history.Header
		text, verdicts string
	}{
		{queue.CauseUnexplainedLoss, standard, sent, "fail pass fail"},
		{queue.CauseExpiry, under(contract{Expiry: time.Second}), sent, "fail pass fail"},
		{queue.CauseNeverHandedOut, standard, sent + "10-20 d drain remaining=1", "fail pass fail"},
		{queue.CauseBrokerGaveUp, standard, deadLetter, "fail pass fail"},
		{queue.CauseBrokerGaveUp, expecting, deadLetter, "pass pass pass"},
		{queue.CauseAckLost, strict, held + "110-111 c1 ack 1 unknown; 2200 c2 take 1", "pass fail fail"},
		{queue.CauseLeaseExpired, strict, held + "2200 c2 take 1", "pass fail fail"},
		{queue.CauseReturned, strict, held + "110-111 c1 release 1; 120 c2 take 1", "pass fail fail"},
		{queue.CauseConnectionEnded, subscribing, held + "110 c1 disconnect; 120 c2 take 1", "pass fail fail"},
		{queue.CauseProducerResend, standard, resend, "pass fail fail"},
		{queue.CauseNotDeduplicated, strict, resend, "fail fail fail"},
		{queue.CauseHiddenResend, locking, secondCopy, "pass pass fail"},
		{queue.CauseConcurrentLeases, standard, concurrent, "pass fail fail"},
		{queue.CauseConcurrentLeases, strict, concurrent, "fail fail fail"},
		{queue.CauseEarlyRedelivery, standard, early, "pass fail fail"},
		{queue.CauseEarlyRedelivery, strict, early, "fail fail fail"},
		{queue.CauseAfterConfirmedAck, standard, afterAck, "pass fail fail"},
		{queue.CauseAfterConfirmedAck, strict, afterAck, "fail fail fail"},
		{queue.CauseUnexplainedDuplicate, standard, secondCopy, "pass fail fail"},
		{queue.CauseUnexplainedDuplicate, strict, secondCopy, "fail fail fail"},
		{queue.CauseOvertaken, standard, reordered, "pass pass pass"},
		{queue.CauseOvertaken, strict, reordered, "fail fail fail"},
		{queue.CauseNeverSent, standard, held + "110 c deliver 2", "fail fail fail"},
		{queue.CauseBeforeSend, standard, "5 c take 1; 7-8 p send 1", "fail fail fail"},
		{queue.CauseBadChecksum, standard, held + "110 c deliver corrupt", "fail fail fail"},
		{queue.CauseRefusedSend, standard, "1-2 p send 1 fail; 10 c take 1", "fail fail fail"},
		{queue.CauseIncompleteDrain, standard, sent + "no drain", "inconclusive inconclusive inconclusive"},
	} {
		for i, verdict := range strings.Fields(row.verdicts) {
			guarantee := history.Guarantees()[i]
			if got, want := digest(check(t, parse(row.head, row.text), guarantee)), verdict+" "+string(row.cause); got != want {
				t.Errorf("%s under %s: got %q, want %q", row.text, guarantee, got, want)
			}
		}
	}
}

func TestWhatCannotPass(t *testing.T) {
	t.Parallel()
	planning := standard
	planning.PlannedFaults = []string{"cut"}
	for _, c := range []struct {
		head         history.Header
		text, reason string
	}{
		{standard, "no drain; no end", "cut off"},
		{standard, "", "No send was acknowledged"},
		{standard, "1-2 p send 1 unknown; 10 c take 1", "No send was acknowledged"},
		{standard, "90001-90002 drain send 1; 90003 drain take 1", "No send was acknowledged"},
		{standard, held + "no end", "cut off"},
		{standard, held + "99000 * end unknown error=interrupted", "(interrupted)"},
		{standard, held + "no drain", "no final drain"},
		{standard, held + "200-300 d drain unknown error=timeout", "(timeout)"},
		{standard, held + "5 * fault cut", "the cut at 0.005 s"},
		{planning, held, "planned cut"},
		{planning, held + "5-6 * fault cut hits=0; 7-8 * fault latency", "planned cut"},
		{planning, held + "8000-8001 * fault cut", "before the first fault"},
	} {
		for _, guarantee := range history.Guarantees() {
			r := check(t, parse(c.head, c.text), guarantee)
			if r.Verdict != checkers.Inconclusive || !strings.Contains(r.Reasons[0], c.reason) {
				t.Errorf("%s under %s: got %s, %q; want inconclusive, %q", c.text, guarantee, r.Verdict, r.Reasons, c.reason)
			}
		}
	}
	if r := check(t, parse(planning, held+"5-6 * fault cut hits=0; 7-8 * fault cut"), ""); r.Verdict != checkers.Pass {
		t.Errorf("one hit of a planned kind is enough, but got %q", r.Reasons)
	}
}

func TestCounts(t *testing.T) {
	t.Parallel()
	const text = `
		1-2 p send 1; 10 c deliver 1; 20 c deliver 1; 30 c deliver 1
		1-2 p send 4294967297 unknown; 10 c deliver 4294967297 id=9000000000000
		1-2 p send 9223372036854775807
		1-2 p send 4 fail
		90001-90002 p send 5
		10 c deliver 6; 11 c deliver 6
		10 c deliver 7; 20-21 p send 7
		90001-90002 drain send 8; 90003 drain deliver 8; 90004 drain deliver 8; 90001-90002 drain send 9
		90000-91000 drain drain`
	want := checkers.Counts{Attempted: 6, Acknowledged: 4, Delivered: 3, Recovered: 1, Duplicated: 2, Unexpected: 3, Lost: 1, Undecided: 1}
	if diff := cmp.Diff(want, check(t, parse(history.Header{}, text), "").Counts); diff != "" {
		t.Error(diff)
	}
	want.Unexpected = 2 // Jepsen does not count a dequeue that precedes its enqueue.
	if diff := cmp.Diff(want, check(t, parse(dequeuing, text), "").Counts); diff != "" {
		t.Error(diff)
	}
}

func TestGuaranteeComesFromOptionsThenHeader(t *testing.T) {
	t.Parallel()
	src := parse(history.Header{Guarantee: history.AtMostOnce}, sent)
	if r := check(t, src, ""); r.Guarantee != history.AtMostOnce || r.Verdict != checkers.Pass {
		t.Errorf("the header's guarantee gave %s, %s", r.Guarantee, r.Verdict)
	}
	if r := check(t, src, history.ExactlyOnce); r.Guarantee != history.ExactlyOnce || r.Verdict != checkers.Fail {
		t.Errorf("the option gave %s, %s", r.Guarantee, r.Verdict)
	}
	if _, err := judge.Check(src, "twice"); err == nil {
		t.Error("an unknown guarantee was accepted")
	}
}

func TestContradictions(t *testing.T) {
	t.Parallel()
	valid := parse(standard, sent+"3 c deliver 1 id=1; 3-4 * fault cut; no drain; no end").Events
	for problem, e := range map[string]history.Event{
		"backwards":          {Time: -ms, Op: history.End},
		"century":            {Time: 1 << 62, Op: history.End},
		"out of range":       {Op: history.Deliver, Msg: -1},
		"no such operation":  {Op: "peek", Phase: history.OK},
		"not a phase":        {Op: history.Receive},
		"names no message":   {Op: history.Send, Phase: history.Start},
		"starts after":       {Op: history.Send, Phase: history.Start, Msg: 1, Attempt: 1},
		"not under way":      {Op: history.Send, Phase: history.OK, Msg: 1},
		"is not under way":   {Op: history.Ack, Phase: history.OK, Msg: 1, Delivery: 1},
		"that is not under":  {Op: history.Drain, Phase: history.OK},
		"ends an operation":  {Op: history.Inject, Phase: history.OK, Fault: valid[3].Fault},
		"started before":     {Op: history.Inject, Phase: history.Start, Fault: valid[3].Fault},
		"describes no fault": {Op: history.Inject, Phase: history.Start},
		"been made before":   {Op: history.Deliver, Msg: 1, Delivery: 1},
		"can have made it":   {Op: history.Deliver, Msg: 1, Since: time.Hour},
		"has not been made":  {Op: history.Process, Msg: 1, Delivery: 2},
		"to this client":     {Op: history.Process, Msg: 1, Client: "d"},
	} {
		e.Time += 4 * ms
		_, err := judge.Check(history.Memory{Events: append(slices.Clone(valid), e)}, "")
		got, ok := errors.AsType[*checkers.ContradictionError](err)
		if !ok || got.Number != len(valid)+1 || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want event %d to be refused with %q", err, len(valid)+1, problem)
		}
	}
}

// brokenSource calls fail once it has been read so many times.
type brokenSource struct {
	history.Reader
	scans int
	fail  func() error
}

func (b *brokenSource) Scan(visit func([]history.Event) error) error {
	if b.scans--; b.scans < 0 {
		return b.fail()
	}
	return b.Reader.Scan(visit)
}

func TestBrokenSources(t *testing.T) {
	t.Parallel()
	for scans := range 2 {
		unreadable := &brokenSource{parse(standard, sent), scans, func() error { return os.ErrClosed }}
		if _, err := judge.Check(unreadable, ""); !errors.Is(err, os.ErrClosed) {
			t.Errorf("a failure after %d scans gave %v", scans, err)
		}
		crashing := &brokenSource{parse(standard, sent), scans, func() error { panic("boom") }}
		r, err := judge.Check(crashing, "")
		if err != nil || r.Verdict != checkers.Inconclusive || !strings.Contains(r.Reasons[0], "boom") {
			t.Errorf("a crash after %d scans gave %s, %q, %v", scans, r.Verdict, r.Reasons, err)
		}
		requireNoNull(t, r.Result)
	}
}

func TestJSONHasNoNull(t *testing.T) {
	t.Parallel()
	requireNoNull(t, check(t, history.Memory{}, ""))
	requireNoNull(t, check(t, parse(standard, held+"5 c deliver 2; 200-300 d drain remaining=1"), ""))
}

func TestResultSurvivesJSON(t *testing.T) {
	t.Parallel()
	text, err := json.Marshal(check(t, parse(standard, sent), ""))
	must(t, err)
	var r checkers.Result
	must(t, json.Unmarshal(text, &r))
	if got := digest(r); got != "fail unexplained-loss" {
		t.Errorf("read back %q", got)
	}
	if json.Unmarshal([]byte(`{"verdict":"fine"}`), &r) == nil {
		t.Error("an unknown verdict was accepted")
	}
}

func requireNoNull(t *testing.T, r checkers.Result) {
	t.Helper()
	if text, err := json.Marshal(r); err != nil || strings.Contains(string(text), "null") {
		t.Errorf("JSON = %s, %v", text, err)
	}
}

func TestDocsListEveryCause(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/verdicts.md")
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| `([a-z-]+)` \\|").FindAllStringSubmatch(string(page), -1) {
		got = append(got, row[1]+" "+row[2])
	}
	for _, cause := range queue.Causes() {
		want = append(want, string(queue.KindOf(cause))+" "+string(cause))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
