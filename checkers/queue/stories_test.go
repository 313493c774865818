package queue_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

const swallowedAck = `
	1000-1001 p send 1
	4100 c1 deliver 1 id=1; 4150 c1 process 1 id=1
	4200-7000 c1 fault partition; 4000-7000 c9 fault cut
	4190-4700 c1 ack 1 id=1 unknown error=timeout
	6120 c2 take 1 id=2 count=2
	1000-1001 p send 2; 1010 c2 take 2`

func TestStoryOfADuplicate(t *testing.T) {
	t.Parallel()
	at := func(start, end string) checkers.Span { return checkers.Span{Start: millis(start), End: millis(end)} }
	want := checkers.Story{
		Message: "1",
		Summary: "Delivered to c1 at 4.1 s; its ack at 4.19 s went unanswered during the partition at 4.2 s; the 2 s lease ran out; delivered to c2 at 6.12 s.",
		Steps: []checkers.Step{
			{Span: at("1000", "1001"), Client: "p", Op: history.Send, Outcome: history.OK, Text: "send succeeded"},
			{Span: at("4100", "4100"), Client: "c1", Op: history.Deliver, Text: "delivered"},
			{Span: at("4150", "4150"), Client: "c1", Op: history.Process, Text: "processed"},
			{Span: at("4190", "4700"), Client: "c1", Op: history.Ack, Outcome: history.Unknown, Text: "ack has an unknown outcome: timeout"},
			{Span: at("6120", "6120"), Client: "c2", Op: history.Deliver, Text: "delivered (delivery 2 by the broker's count)"},
			{Span: at("6120", "6120"), Client: "c2", Op: history.Process, Text: "processed"},
			{Span: at("6120", "6121"), Client: "c2", Op: history.Ack, Outcome: history.OK, Text: "ack succeeded"},
		},
		Faults: []int{4},
	}
	memory := parse(strict, swallowedAck)
	withoutMsg := parse(strict, strings.NewReplacer("ack 1", "ack", "process 1", "process").Replace(swallowedAck))
	for name, src := range map[string]history.Reader{"memory": memory, "file": onDisk(t, memory), "acks by delivery alone": onDisk(t, withoutMsg)} {
		f := check(t, src, "").Findings[0]
		if diff := cmp.Diff([]checkers.Story{want}, f.Examples); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if f.Ruling != "Allowed by at-least-once" || f.Advice != "Make the handler idempotent." {
			t.Errorf("%s: ruling %q, advice %q", name, f.Ruling, f.Advice)
		}
	}
}

func onDisk(t *testing.T, src history.Reader) history.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.jsonl")
	writeJSON(t, path, src)
	file, err := history.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSummariesClaimNoMoreThanIsShown(t *testing.T) {
	t.Parallel()
	for _, ex := range []example{
		{"a lease that only may have run out", strict, sent + "1900 c1 deliver 1 since=5; 2200 c2 take 1",
			"Delivered to c1 at 1.9 s; the 2 s lease can have run out by 2.005 s; delivered to c2 at 2.2 s."},
		{"a slow reply", strict, sent + "2200 c2 take 1; 2300 c1 deliver 1 since=100; 50-2290 c1 fault partition",
			"Handed to c1 in a reply that arrived only at 2.3 s during the partition at 0.05 s; the 2 s lease can have run out by 2.1 s; meanwhile delivered to c2 at 2.2 s."},
		{"a release of unknown outcome", strict, held + "110-120 c1 release 1 unknown; 130 c2 take 1",
			"Delivered to c1 at 0.1 s; it may have been released at 0.11 s; delivered to c2 at 0.13 s."},
		{"a cut", subscribing, held + "5-50 c1 fault latency; 102-104 c1 fault cut; 104 c1 disconnect error=EOF; 105 c2 take 1",
			"Delivered to c1 at 0.1 s; the connection of c1 failed during the cut at 0.102 s and was given up at 0.104 s; delivered to c2 at 0.105 s."},
		{"a resend", standard, "1-2 p send 1 unknown; 3-4 p send 1; 10 c1 take 1 attempt=2; 20 c2 take 1 attempt=1",
			"Sent by p at 0.001 s, with no answer; resent by p at 0.003 s and acknowledged; delivered to c1 at 0.01 s and delivered to c2 at 0.02 s."},
		{"a loss without confirms", under(contract{UnconfirmedSends: true}), sent + "1-9 p fault black-hole",
			"Sent by p at 0.001 s during the black hole at 0.001 s, without a confirm; never delivered."},
		{"an overtaking", strict, "1-2 p send 1 group=a; 3-4 p send 2 group=a label=two; 10 c take 2; 20 c take 1",
			"Sent by p at 0.001 s and acknowledged; message two of the same group was sent after that, yet delivered to c at 0.01 s; only then was this one delivered to c at 0.02 s."},
	} {
		if got := check(t, parse(ex.head, ex.text), "").Findings[0].Examples[0].Summary; got != ex.want {
			t.Errorf("%s:\n got %s\nwant %s", ex.name, got, ex.want)
		}
	}
}

func TestExamplesAndStepsAreCapped(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := 1; i <= 50; i++ {
		fmt.Fprintf(&text, "1-2 p send %d; 5 c deliver label=junk%[1]d; %d c%[1]d deliver 100;", i, 10+i)
	}
	// The first holder is found again behind all the others.
	src := parse(standard, text.String()+"1-2 p send 100; 70 c1 process 100; 71 c2 deliver 100; 72 c3 process 100")
	r := check(t, src, "")
	if got, want := digest(r), "fail unexplained-loss*50 never-sent*50 concurrent-leases*50"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if story := r.Findings[2].Examples[0]; len(story.Steps) != 30 || story.Omitted != 24 || story.Steps[29].Client != "c3" {
		t.Errorf("a story of 54 steps has %d, and omits %d", len(story.Steps), story.Omitted)
	}
	for _, name := range []string{"50", "junk50"} {
		story, findings, err := judge.Tell(src, "", name)
		if err != nil || story.Message != name || len(findings) != 1 || findings[0].Count != 50 || len(findings[0].Examples) != 1 {
			t.Errorf("Tell(%s) = %+v, %+v, %v", name, story, findings, err)
		}
	}
}

func TestTell(t *testing.T) {
	t.Parallel()
	src := parse(strict, swallowedAck+"; 1-2 p send 3 label=:a; 1-2 p send 4 label=3 fail; 9 c take 4; 20 c take 4")
	for _, c := range []struct{ name, message, causes, summary string }{
		{"1", "1", "ack-lost", "went unanswered"},
		{"2", "2", "", "Sent by p at 1 s and acknowledged; delivered to c2 at 1.01 s; processed; the broker accepted its ack at 1.011 s."},
		{":a", ":a", "unexplained-loss", "never delivered"},
		{"3", "3", "after-confirmed-ack refused-send", "yet it was delivered"},
	} {
		story, findings, err := judge.Tell(src, "", c.name)
		var causes []string
		for _, f := range findings {
			causes = append(causes, string(f.Cause))
		}
		if err != nil || story.Message != c.message || strings.Join(causes, " ") != c.causes || !strings.Contains(story.Summary, c.summary) {
			t.Errorf("Tell(%s) = %q: %q, %v, %v", c.name, story.Message, story.Summary, causes, err)
		}
	}
	for _, name := range []string{"", "0", "-1", "5", "nobody"} {
		if _, _, err := judge.Tell(src, "", name); !errors.Is(err, checkers.ErrNoSuchMessage) {
			t.Errorf("Tell(%q) gave %v", name, err)
		}
	}
}
