package queue_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

func TestRecovery(t *testing.T) {
	t.Parallel()
	const before = sent + "5 c take 1; "
	for text, want := range map[string]string{
		"10-20 p fault cut; 15-16 p send 2; 21-25 p send 3 unknown; 30-50 p send 3": "30ms",
		"10-20 p,c fault cut; 21-22 p send 2; 90 c take 2":                          "70ms",
		"10-20 c fault cut; 21-22 p send 2; 30-40 c receive":                        "20ms",
		"10-20 * fault kill; 21-22 other send 2; 60 another take 2":                 "40ms",
		"10-20 p,c fault cut; 21-22 p send 2":                                       "<nil>",
		"10-20 * fault kill; 21-22 p send 2; 90010 drain take 2":                    "<nil>",
		"10-20 p fault cut unknown; 21-22 p send 2":                                 "<nil>",
	} {
		if got := fmt.Sprint(check(t, parse(standard, before+text), "").Faults[0].Recovery); got != want {
			t.Errorf("%s: recovery = %s, want %s", text, got, want)
		}
	}
}

func TestAFaultsEndCompletesIt(t *testing.T) {
	t.Parallel()
	src := parse(subscribing, held+"102-104 c8 fault cut; 105 c2 take 1; 200-300 c1 receive; 400-500 c8 receive")
	for i, e := range src.Events {
		if e.Op == history.Inject && e.Phase == history.OK {
			src.Events[i].Fault = &history.Fault{ID: e.Fault.ID, Clients: []string{"c1"}, Hits: 3, Hit: map[string]int{"c1": 3, "c8": 0}}
		}
	}
	r := check(t, src, "")
	if f := r.Faults[0]; digest(r) != "pass connection-ended" || f.Kind != "cut" || f.Hits != 3 || *f.Recovery != 196*ms {
		t.Errorf("got %s, %+v", digest(r), f)
	}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"5000-5001 p send 2":                         "",
		"100-200 p send 2 unknown; 210-220 p send 2": "",
		"100-3000 p send 2":                          "send 100ms-3s",
		"100-3000 p send 2; 400-401 q send 3":        "send 401ms-3s",
		"100 p send 2":                               "send 100ms-1m39s",
		"100-600 p send 2 unknown; 700-800 p send 2 fail; 900-950 p send 2":     "send 100ms-950ms",
		"100-700 p send 2 unknown; 9000-9001 p send 2":                          "send 100ms-700ms",
		"100-110 p send 2 unknown; 200-2900 p connect fail; 3000-3001 p send 2": "send 100ms-3.001s",
		"100-5000 c receive":                                                   "",
		"100-900 c receive unknown; 950-1000 c receive":                        "receive 100ms-1s",
		"100 c deliver 1; 110-900 c ack 1 unknown; 200-2000 c receive unknown": "ack 110ms-900ms, receive 200ms-2s",
	} {
		var got []string
		for _, o := range check(t, parse(standard, sent+text), "").Outages {
			got = append(got, fmt.Sprintf("%s %v-%v", o.Op, o.Start, o.End))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: outages = %q, want %q", text, got, want)
		}
	}
}

func TestLatency(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := 1; i <= 100; i++ {
		// Each send is instant, but i ms overdue.
		fmt.Fprintf(&text, "1000-1000 p send %d due=%d; 1100 c deliver %[1]d; 1200-%[3]d c ack %[1]d; 1400 c deliver %[1]d;", i, 1000-i, 1200+2*i)
	}
	r := check(t, parse(standard, text.String()+"1000-1300 p send 101 unknown; 90001-90900 drain send 102; 90950 drain take 102"), "")
	of := func(p50, p95, p99, most time.Duration) checkers.Percentiles {
		return checkers.Percentiles{Count: 100, P50: p50 * ms, P95: p95 * ms, P99: p99 * ms, Max: most * ms}
	}
	want := checkers.Latencies{Send: of(50, 95, 99, 100), Ack: of(100, 190, 198, 200), EndToEnd: of(150, 195, 199, 200)}
	within := func(parts time.Duration) cmp.Option {
		return cmp.Comparer(func(a, b time.Duration) bool { return (a - b).Abs() <= min(a, b)/parts })
	}
	if diff := cmp.Diff(want, r.Latency, within(1000)); diff != "" {
		t.Errorf("totals: %s", diff)
	}
	if diff := cmp.Diff(want, r.Timeline.Buckets[time.Second/r.Timeline.Width].Latency, within(16)); diff != "" {
		t.Errorf("the bucket at 1 s: %s", diff)
	}
}

func TestTimeline(t *testing.T) {
	t.Parallel()
	r := check(t, parse(standard, sent+"3-4 p send 2; 600-601 p send 3 fail; 1100 c take 1; 1600 c take 1"), "")
	if r.Timeline.Width != 500*ms || len(r.Timeline.Buckets) != 199 || r.Duration != 99*time.Second || r.Drain.Start != 90*time.Second {
		t.Fatalf("%d buckets of %v for %v, drained at %v", len(r.Timeline.Buckets), r.Timeline.Width, r.Duration, r.Drain)
	}
	want := []checkers.Bucket{{Sent: 2, Backlog: 2}, {Errors: 1, Backlog: 2}, {Delivered: 1, Backlog: 1}, {Delivered: 1, Backlog: 1}, {Backlog: 1}}
	ignoreLatency := cmp.Comparer(func(_, _ checkers.Latencies) bool { return true })
	if diff := cmp.Diff(want, r.Timeline.Buckets[:5], ignoreLatency); diff != "" {
		t.Error(diff)
	}
	if lost, repeated := r.Findings[0].PerBucket, r.Findings[1].PerBucket; lost[0] != 1 || repeated[3] != 1 {
		t.Errorf("lost in %v, repeated in %v", lost[:5], repeated[:5])
	}

	late := history.Memory{Events: span(history.Event{Op: history.Send, Msg: 1}, 1<<62, history.OK)}
	if r := check(t, late, ""); len(r.Timeline.Buckets) > 256 || r.Latency.Send.Max != 1<<62 {
		t.Errorf("a century makes %d buckets, and a latency of %v", len(r.Timeline.Buckets), r.Latency.Send.Max)
	}
}
