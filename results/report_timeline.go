package results

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
)

// timelineOf draws a result over time, or returns nil if no time passed.
func timelineOf(r checkers.Result, faults faultIndex) *chart.Timeline {
	if r.Duration <= 0 || r.Timeline.Width <= 0 || len(r.Timeline.Buckets) == 0 {
		return nil
	}
	t := &chart.Timeline{Length: max(r.Duration, time.Duration(len(r.Timeline.Buckets))*r.Timeline.Width)}
	t.Bands = slices.DeleteFunc([]chart.Band{
		{Title: "Findings", Lanes: findingLanes(t, r)},
		{Title: "Faults", Lanes: faultLanes(t, faults)},
		{Title: "Outages", Lanes: outageLanes(t, r.Outages)},
		{Lanes: drainLanes(t, r.Drain)},
	}, func(band chart.Band) bool { return len(band.Lanes) == 0 })
	t.ShadeDuring(spansOf(faults.all))
	if r.Drain != (checkers.Span{}) {
		t.RuleAt(r.Drain.Start)
	}
	for _, measure := range measuresOf(r.Timeline) {
		t.Plot(measure)
	}
	return t
}

// findingLanes gives every finding a lane of its own, so that a common one
// cannot cover a rare one.
func findingLanes(t *chart.Timeline, r checkers.Result) (lanes []chart.Lane) {
	for i, f := range r.Findings {
		lane := chart.Lane{
			Name: words.Clip(longestName, string(f.Kind)+f.Place()), Note: string(f.Cause), Anchor: anchorOf(i), Tone: toneOf(f), Icon: true, Total: words.Number(f.Count),
		}
		lane.Marks, lane.Readings = t.Columns(r.Timeline.Width, f.PerBucket)
		lanes = append(lanes, lane)
	}
	return lanes
}

func faultLanes(t *chart.Timeline, faults faultIndex) (lanes []chart.Lane) {
	for _, kind := range faults.kinds {
		lanes = append(lanes, chart.Lane{
			Name: kind.Name, Tone: "fault", Total: words.Number(len(kind.faults)),
			Marks: t.Bars(spansOf(kind.faults), func(i int) string {
				f := faultView{kind.faults[i]}
				return f.Name() + " on " + f.Target() + ", from " + words.Seconds(f.Start) + ", " + f.Ending()
			}),
		})
	}
	return lanes
}

func outageLanes(t *chart.Timeline, outages []checkers.Outage) (lanes []chart.Lane) {
	for _, op := range []history.Op{history.Send, history.Receive, history.Ack} {
		var spans []checkers.Span
		for _, outage := range outages {
			if outage.Op == op {
				spans = append(spans, outage.Span)
			}
		}
		if len(spans) > 0 {
			lanes = append(lanes, chart.Lane{
				Name: "no " + string(op) + " succeeded", Tone: "outage", Total: words.Number(len(spans)),
				Marks: t.Bars(spans, func(i int) string { return during(spans[i]) }),
			})
		}
	}
	return lanes
}

func drainLanes(t *chart.Timeline, drain checkers.Span) []chart.Lane {
	if drain == (checkers.Span{}) {
		return nil
	}
	marks := t.Bars([]checkers.Span{drain}, func(int) string { return during(drain) })
	return []chart.Lane{{Name: "Final drain", Tone: "drain", Marks: marks}}
}

func during(span checkers.Span) string {
	return words.Seconds(span.Start) + " to " + words.Seconds(span.End)
}

const backlogTitle = "Backlog"

func measuresOf(line checkers.Timeline) []chart.Measure {
	// Batches make a rate jump about within a very short step, so a rate is
	// taken over several buckets where there are enough of them.
	const steadyStep, fewestSteps = 125 * time.Millisecond, 24
	group := max(min(int(steadyStep/line.Width), len(line.Buckets)/fewestSteps), 1)
	step := time.Duration(group) * line.Width
	rate := func(of func(checkers.Bucket) int) (values []float64) {
		for buckets := range slices.Chunk(line.Buckets, group) {
			sum := 0
			for _, b := range buckets {
				sum += of(b)
			}
			values = append(values, float64(sum)/line.Width.Seconds()/float64(len(buckets)))
		}
		return values
	}
	each := func(of func(checkers.Bucket) float64) (values []float64) {
		for _, b := range line.Buckets {
			values = append(values, of(b))
		}
		return values
	}
	latency := func(of func(checkers.Percentiles) time.Duration) []float64 {
		return each(func(b checkers.Bucket) float64 {
			if b.Latency.EndToEnd.Count == 0 {
				return math.NaN()
			}
			return float64(of(b.Latency.EndToEnd))
		})
	}
	return []chart.Measure{
		{Title: "Throughput", Unit: "messages/s", Step: step, Format: amount, Series: []chart.Series{
			{Name: "sent", Style: "second", Values: rate(func(b checkers.Bucket) int { return b.Sent })},
			{Name: "delivered", Style: "first", Values: rate(func(b checkers.Bucket) int { return b.Delivered })},
		}},
		{Title: "Errors", Unit: "operations/s", Low: true, Step: step, Format: amount, Series: []chart.Series{
			{Style: "plain", Values: rate(func(b checkers.Bucket) int { return b.Errors })},
		}},
		{Title: backlogTitle, Unit: "messages", Low: true, Step: line.Width, Format: amount, Series: []chart.Series{
			{Style: "first", Values: each(func(b checkers.Bucket) float64 { return float64(b.Backlog) })},
		}},
		{Title: "Latency", Unit: "end to end", Step: line.Width, Format: func(ns float64) string {
			return lasting(time.Duration(min(ns, math.MaxInt64/2)))
		}, Series: []chart.Series{
			{Name: "99th percentile", Style: "second", Values: latency(func(p checkers.Percentiles) time.Duration { return p.P99 })},
			{Name: "95th percentile", Style: "third", Values: latency(func(p checkers.Percentiles) time.Duration { return p.P95 })},
			{Name: "median", Style: "first", Values: latency(func(p checkers.Percentiles) time.Duration { return p.P50 })},
		}},
	}
}

// amount writes a count or a rate. A small rate keeps its fraction, so that one
// error in a long step does not read as none.
func amount(value float64) string {
	if value < 10 && value != math.Trunc(value) {
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
	return words.Number(int(math.Round(value)))
}
