package queue_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

// fanout has three destinations, of which only the last promises anything.
var fanout = history.Header{RecordsProcessing: true, Destinations: []history.Destination{
	{Name: "a", Contract: standard.Destinations[0].Contract},
	{Name: "b", Contract: standard.Destinations[0].Contract},
	{Name: "c", Contract: strict.Destinations[0].Contract},
}}

const (
	drainsAB   = "; 100-110 da drain in=a; 120-130 db drain in=b"
	drainsAll  = drainsAB + "; 140-150 dc drain in=c"
	reachesAB  = "1-2 p send 1; 10 ca take 1 in=a; 10 cb take 1 in=b"
	reachesAll = reachesAB + "; 10 cc take 1 in=c"
)

func TestDestinations(t *testing.T) {
	effects := fanout
	effects.Effects = []history.Observer{{Name: "row", Destination: "b"}}
	checkExamples(t, []example{
		{"all have it", fanout, reachesAll + drainsAll, "pass"},
		{"one misses it", fanout, reachesAB + drainsAll, "fail unexplained-loss in c"},
		{"one was not drained", fanout, reachesAB + drainsAB, "inconclusive incomplete-drain in c"},
		{"another was not drained", fanout, "1-2 p send 1; 10 cb take 1 in=b; 10 cc take 1 in=c" + drainsAB, "fail unexplained-loss in a"},
		{"one still counts it", fanout, reachesAB + drainsAll + " remaining=1", "fail never-handed-out in c"},
		{"routed past one", fanout, strings.Replace(reachesAB, "send 1", "send 1 to=a,b", 1) + drainsAll, "pass"},
		{"misrouted", fanout, strings.Replace(reachesAll, "send 1", "send 1 to=a,b", 1) + drainsAll, "fail misrouted in c"},
		{"each has its contract", fanout, reachesAll + "; 20 ca take 1 in=a; 20 cc take 1 in=c" + drainsAll,
			"fail after-confirmed-ack in c after-confirmed-ack in a"},
		{"one client reads all", fanout, "1-2 p send 1; 10 c take 1 in=a; 20 c deliver 1 in=b; 30 c take 1 in=c" + drainsAll, "fail unexplained-loss in b"},
		{"a sentinel reaches others", fanout, reachesAll + "; 101-102 da send 9; 103 da take 9 in=a; 121 db take 9 in=b" + drainsAll, "pass"},
		{"an effect is owed by one", effects, reachesAll + drainsAll + "; 200-210 * observe", "fail not-committed in b"},
		{"and made", effects, reachesAll + drainsAll + "; 200-210 * observe; 205 * effect 1 label=row", "pass"},
	})
}

func TestALossNamesItsDestination(t *testing.T) {
	t.Parallel()
	src := parse(fanout, reachesAB+"; 3-4 p send 2; 20 ca take 2 in=a; 5-6 p send 3 to=c; 20 cc take 3 in=c"+drainsAll)
	r := check(t, src, "")
	want := []checkers.DestinationCounts{
		{Name: "a", Counts: checkers.Counts{Attempted: 2, Acknowledged: 2, Delivered: 2}},
		{Name: "b", Counts: checkers.Counts{Attempted: 2, Acknowledged: 2, Delivered: 1, Lost: 1}},
		{Name: "c", Counts: checkers.Counts{Attempted: 3, Acknowledged: 3, Delivered: 1, Lost: 2}},
	}
	if diff := cmp.Diff(want, r.Destinations) + cmp.Diff(checkers.Counts{Attempted: 3, Acknowledged: 3, Delivered: 1, Lost: 2}, r.Counts); diff != "" {
		t.Error(diff)
	}
	if backlog := r.Timeline.Buckets[len(r.Timeline.Buckets)-1].Backlog; backlog != 3 {
		t.Errorf("the backlog ends at %d", backlog)
	}
	if !strings.HasPrefix(r.Reasons[0], "2 messages were lost in c ") || !strings.HasPrefix(r.Findings[0].Examples[0].Summary, "In c: sent by p") {
		t.Errorf("got %q and %+v", r.Reasons, r.Findings[0].Examples[0])
	}
	fates, err := judge.Fates(src)
	if diff := cmp.Diff([]checkers.Fate{{Message: 1, Word: "lost in c"}, {Message: 2, Word: "lost in b; lost in c"}, {Message: 3, Word: checkers.DeliveredOnce}}, fates); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// Histories that share their sends are merged into one with a destination for
// each, which must then be judged as it was alone.
func TestEachDestinationIsJudgedAsIfAlone(t *testing.T) {
	forSeeds(t, 2, func(t *rapid.T, d dice) {
		isShared := func(e history.Event) bool { return e.Op == history.Send || e.Op == history.End }
		shared := where(arbitrary(d).Events, isShared)
		head, events := history.Header{RecordsProcessing: d.oneIn(2)}, slices.Clone(shared)
		var alone []checkers.Result
		for i, name := range []string{"a", "b", "c"} {
			src := arbitrary(d)
			own := where(src.Events, func(e history.Event) bool { return !isShared(e) && e.Op != history.Effect && e.Op != history.Observe })
			src.Head.Effects, src.Head.RecordsProcessing = nil, head.RecordsProcessing
			alone = append(alone, check(t, sorted(src.Head, slices.Concat(shared, own)), ""))
			head.Destinations = append(head.Destinations, history.Destination{Name: name, Contract: src.Head.Destinations[0].Contract})
			for _, e := range own {
				e.Client, e.Delivery = e.Client+name, e.Delivery+int64(100*i*oneIf(e.Delivery != 0))
				if e.Op == history.Deliver || e.Op == history.Drain {
					e.Destination = name
				}
				events = append(events, e)
			}
		}
		merged := check(t, sorted(head, events), "")
		for i, got := range merged.Destinations {
			findings := where(merged.Findings, func(f checkers.Finding) bool { return f.Destination == got.Name })
			if diff := cmp.Diff(alone[i].Counts, got.Counts) + cmp.Diff(causeCounts(alone[i]), causeCounts(checkers.Result{Findings: findings})); diff != "" {
				t.Fatalf("%s (-alone +merged):\n%s", got.Name, diff)
			}
		}
		fails := slices.ContainsFunc(alone, func(r checkers.Result) bool { return r.Verdict == checkers.Fail })
		if len(merged.Destinations) != len(alone) || fails != (merged.Verdict == checkers.Fail) {
			t.Fatalf("merged, it is %v with %+v", merged.Verdict, merged.Destinations)
		}
	})
}
