package results

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

// traffic is a made-up run that sends one message every millisecond. It is
// generated as it is read, so it may be long.
type traffic struct {
	messages int
	// Every so many messages, one is lost, one is resent, and a fault begins.
	// Zero is never.
	loseEvery, resendEvery, faultEvery int
	undrained                          bool
}

func (traffic) Header() history.Header {
	return history.Header{
		Run: "r1", Scenario: "made-up", Seed: 7, Guarantee: history.AtLeastOnce,
		Server: history.Server{Name: "fauxqs", Version: "1.2", Runtime: "native"},
	}
}

func (tr traffic) Scan(visit func([]history.Event) error) error {
	var (
		batch    []history.Event
		now      time.Duration
		delivery int64
	)
	add := func(e history.Event, phases ...history.Phase) {
		for _, e.Phase = range phases {
			now += 10 * time.Microsecond
			e.Time = now
			batch = append(batch, e)
		}
	}
	for n := 1; n <= tr.messages; n++ {
		now, batch = time.Duration(n)*time.Millisecond, batch[:0]
		due := func(every, offset int) bool { return every > 0 && n%every == offset }
		var fault history.Fault
		if due(tr.faultEvery, 0) {
			id := n / tr.faultEvery
			fault = history.Fault{ID: id, Kind: []string{"cut", "partition"}[id%2], Clients: []string{"c1"}, Hits: 3, Hit: map[string]int{"c1": 3}}
			add(history.Event{Op: history.Inject, Fault: new(fault)}, history.Start)
		}
		copies := 1
		if due(tr.resendEvery, 1) {
			add(history.Event{Op: history.Send, Client: "p1", Msg: int64(n), Attempt: 1, Error: "timed out"}, history.Start, history.Unknown)
			copies++
		}
		add(history.Event{Op: history.Send, Client: "p1", Msg: int64(n), Attempt: copies}, history.Start, history.OK)
		for attempt := 1; attempt <= copies && !due(tr.loseEvery, 0); attempt++ {
			delivery++
			add(history.Event{Op: history.Deliver, Client: "c1", Msg: int64(n), Attempt: attempt, Delivery: delivery, Since: now}, "")
			add(history.Event{Op: history.Ack, Client: "c1", Msg: int64(n), Delivery: delivery}, history.Start, history.OK)
		}
		if fault.ID > 0 {
			add(history.Event{Op: history.Inject, Fault: new(fault)}, history.OK)
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
	batch = batch[:0]
	if !tr.undrained {
		add(history.Event{Op: history.Drain}, history.Start, history.OK)
	}
	add(history.Event{Op: history.End}, history.OK)
	return visit(batch)
}

var (
	passingTraffic      = traffic{messages: 2000, resendEvery: 500, faultEvery: 300}
	failingTraffic      = traffic{messages: 2000, loseEvery: 700, resendEvery: 500, faultEvery: 300}
	inconclusiveTraffic = traffic{messages: 2000, loseEvery: 700, undrained: true}
	millionMessages     = traffic{messages: 1_000_000, loseEvery: 200, resendEvery: 200, faultEvery: 200}
)

func summaryOf(t testing.TB, source history.Reader) Summary {
	t.Helper()
	result, err := judge.Check(source, "")
	if err != nil {
		t.Fatal(err)
	}
	return Summarise(source.Header(), result)
}

func reportOf(t testing.TB, s Summary) string {
	t.Helper()
	var page strings.Builder
	if err := WriteReport(&page, s); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// markup would leave any attribute or element that it was pasted into.
const markup = `"'></title></script></svg><img id=pwned src=x onerror=alert(1)>`

// markedUpSummary has markup wherever a scenario, a history or a server can put text.
func markedUpSummary(t testing.TB) Summary {
	t.Helper()
	s := summaryOf(t, failingTraffic)
	s.Run, s.Scenario, s.Description, s.Settings, s.Folder = markup, markup, markup, markup, markup
	s.Server = history.Server{Name: markup, Version: markup, Runtime: markup}
	s.Reasons, s.Notes = []string{markup, markup, markup, markup, markup}, []string{markup}
	s.Expected = &Expectation{Why: markup, Fix: markup}
	for i := range s.Faults {
		f := &s.Faults[i]
		f.Kind, f.Detail, f.Direction, f.Clients, f.Hit = markup, markup, markup, []string{markup}, map[string]int{markup: 1}
	}
	story := &s.Findings[0].Examples[0]
	story.Message, story.Summary, story.Faults = markup, markup, []int{1}
	story.Steps[0].Client, story.Steps[0].Text = markup, markup
	return s
}

// crowdedSummary has more of everything than a report can show.
func crowdedSummary() Summary {
	const buckets, width, faults = 256, 4 * time.Second, 20_000
	s := Summary{Settings: strings.Repeat("- kind: cut\n", faults), Folder: "run"}
	s.Verdict, s.Reasons, s.Duration = checkers.Fail, []string{"Much went wrong."}, buckets*width
	s.Timeline = checkers.Timeline{Width: width, Buckets: make([]checkers.Bucket, buckets)}
	ids := make([]int, faults)
	for i := range faults {
		start := time.Duration(i) * s.Duration / faults
		span := checkers.Span{Start: start, End: start + time.Millisecond}
		ids[i] = i + 1
		s.Faults = append(s.Faults, checkers.Fault{
			Fault: history.Fault{ID: i + 1, Kind: fmt.Sprint("kind-", i%50)}, Span: span, Hits: 1, Healed: true, Recovery: new(time.Millisecond),
		})
		s.Outages = append(s.Outages, checkers.Outage{Span: span, Op: history.Send})
	}
	story := checkers.Story{Message: strings.Repeat("label ", 1000), Summary: strings.Repeat("It went on. ", 1000), Faults: ids, Omitted: 900}
	for i := range 30 {
		story.Steps = append(story.Steps, checkers.Step{
			Span:   checkers.Span{Start: time.Duration(i) * time.Second, End: time.Duration(i+1) * time.Second},
			Client: fmt.Sprint("c", i), Op: history.Ack, Outcome: history.Unknown, Text: strings.Repeat(`a "long" error `, 1000),
		})
	}
	for i := range 40 {
		f := checkers.Finding{
			Kind: checkers.Kinds()[i%len(checkers.Kinds())], Cause: checkers.Cause(fmt.Sprint("cause-", i)), Count: buckets, Fails: true,
			Examples: []checkers.Story{story, story, story, story, story},
		}
		for range buckets {
			f.PerBucket = append(f.PerBucket, 1)
		}
		s.Findings = append(s.Findings, f)
	}
	return s
}
