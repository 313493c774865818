package results

import (
	"errors"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/results/internal/chart"
)

const largestReport = 3_000_000

var notWords = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>`)

// wordsOf returns what a page says, with single spaces where its tags were.
func wordsOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(notWords.ReplaceAllString(page, " "))), " ")
}

func TestReportSays(t *testing.T) {
	t.Parallel()
	changed := func(source history.Reader, change func(*Summary)) Summary {
		s := summaryOf(t, source)
		change(&s)
		return s
	}
	failed := summaryOf(t, failingTraffic)
	tests := map[string]struct {
		summary      Summary
		says, saysNo []string
	}{
		"fail": {
			summary: failed,
			says: []string{
				"Fail made-up 2 messages were lost", "What to do next " + failed.Findings[0].Advice, "Server fauxqs Version 1.2, native runtime",
				"Attempted 2,000", "Delivered 1,998", "Lost 2", "Duplicated 4", "6 faults, seed 7", "Final drain",
				"4 duplicated producer-resend Allowed by at-least-once", failed.Findings[1].Explanation,
				"Message 700 " + failed.Findings[0].Examples[0].Summary, "p1 send has an unknown outcome: timed out",
				"partition 3 9 0 0", "partition #1 0.300 s 60 µs c1 3 c1 × 3", "End to end 1,998",
			},
			saysNo: []string{"simulator"},
		},
		"pass with duplicates": {
			summary: summaryOf(t, passingTraffic),
			says:    []string{"Pass made-up", "your application must cope with it. Make the handler idempotent"},
		},
		"a reason that quotes a long error": {
			summary: changed(inconclusiveTraffic, func(s *Summary) {
				s.Reasons = []string{"It broke (read (tcp): the connection was reset by the peer, twice over), so it ended."}
			}),
			says: []string{"It broke (read (tcp): the connection was reset by the peer, twice over) , so it ended."},
		},
		"clean pass": {
			summary: summaryOf(t, traffic{messages: 10}),
			says:    []string{"Nothing needs fixing", "No anomaly was found.", "No fault was injected", "No outage was seen"},
		},
		"inconclusive": {
			summary: summaryOf(t, inconclusiveTraffic),
			says:    []string{"Inconclusive made-up", "Lost 0", "Undecided 2", "What to do next Find out why the drain did not complete"},
		},
		"an allowed finding does not explain an inconclusive run": {
			summary: summaryOf(t, traffic{messages: 10, resendEvery: 5, undrained: true}),
			says:    []string{"What to do next Remove what kept this run from passing"},
		},
		"no events": {
			summary: summaryOf(t, history.Memory{}),
			says:    []string{"Inconclusive A stored history", "an unnamed server", "nothing to draw", "does not prove that there was none"},
			saysNo:  []string{"seed", "Version"},
		},
		"zero value": {says: []string{"Inconclusive"}},
		"simulator": {
			summary: changed(passingTraffic, func(s *Summary) { s.Server.Runtime = "builtin" }),
			says:    []string{"A simulator, not the real service"},
		},
		"a run can be replayed": {
			summary: changed(failingTraffic, func(s *Summary) { s.Folder, s.Settings = "my runs/a", "lease: 1s" }),
			says:    []string{"checker replay 'my runs/a'", "checker check 'my runs/a' --message 700", "lease: 1s"},
		},
		"a checked history is not in the report's folder": {
			summary: changed(failingTraffic, func(s *Summary) { s.Folder, s.Path = "judged", "old.edn" }),
			says:    []string{"checker check old.edn --guarantee at-least-once --message 700"},
			saysNo:  []string{"checker replay", "judged", "Settings"},
		},
		"as expected": {
			summary: changed(failingTraffic, func(s *Summary) { s.Expected = &Expectation{Why: "It drops.", Fix: "Turn it on."} }),
			says:    []string{"As the scenario expects: It drops.", "What to do next Turn it on."},
		},
		"a surprise voids the scenario's fix": {
			summary: changed(failingTraffic, func(s *Summary) {
				s.Expected = &Expectation{Why: "It drops.", Fix: "Turn it on.", Surprises: []string{"it failed"}}
			}),
			says:   []string{"Not as the scenario expects: it failed"},
			saysNo: []string{"It drops.", "Turn it on."},
		},
		"other anomalies, outages and unhealed faults": {
			summary: changed(failingTraffic, func(s *Summary) {
				s.Anomalies[checkers.Reordered], s.Faults[0].Healed = 1234, false
				s.Outages = []checkers.Outage{{Span: checkers.Span{Start: time.Second, End: 1500 * time.Millisecond}, Op: history.Ack}}
			}),
			says: []string{"Reordered 1,234", "no ack succeeded", "ack 1.000 s 1.500 s 500 ms", "0.300 s to the end c1 3 c1 × 3 not healed"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := reportOf(t, test.summary)
			words := wordsOf(page)
			for _, want := range test.says {
				if !strings.Contains(words, want) {
					t.Errorf("the report does not say %q:\n%s", want, words)
				}
			}
			for _, unwanted := range test.saysNo {
				if strings.Contains(words, unwanted) {
					t.Errorf("the report says %q", unwanted)
				}
			}
			if debris := regexp.MustCompile(`NaN|[+-]Inf|ZgotmplZ|&lt;nil`).FindString(page); debris != "" {
				t.Errorf("the report holds %q", debris)
			}
		})
	}
}

func TestReportListsEveryMessageOfAFinding(t *testing.T) {
	t.Parallel()
	s := summaryOf(t, traffic{messages: 80, loseEvery: 10, resendEvery: 40})
	expectWords(t, reportOf(t, s), "8 messages by id; a search finds any of them 10, 20, 30, 40, 50, 60, 70, 80 A command")
	s.Findings[0].Examples[0].Message = "a label"
	if strings.Contains(reportOf(t, s), "by id") {
		t.Error("the report lists ids that add nothing to the examples, or that the messages do not go by")
	}
}

func TestReportKeepsMarkupAsText(t *testing.T) {
	t.Parallel()
	page := reportOf(t, markedUpSummary(t))
	if strings.Contains(page, "<img") || strings.Count(page, "</script>") != 1 {
		t.Error("text became markup")
	}
	for _, place := range []string{"Fail ", "Server ", "Message ", "Note: ", "What to do next "} {
		if !strings.Contains(wordsOf(page), place+markup) {
			t.Errorf("the text after %q is not shown as it was given", place)
		}
	}
}

func TestCrowdedReportStaysSmallAndKeepsWhatMatters(t *testing.T) {
	t.Parallel()
	s := crowdedSummary()
	s.Faults[12_000].Healed, s.Faults[13_000].Recovery = false, new(time.Minute)
	s.Outages[14_000].End += 42 * time.Second
	page := reportOf(t, s)
	if len(page) > largestReport {
		t.Errorf("the report has %d bytes, want at most %d", len(page), largestReport)
	}
	if got := strings.Count(page, `class="swimlanes"`); got != len(s.Findings) {
		t.Errorf("%d stories are drawn, want one for each of %d findings", got, len(s.Findings))
	}
	for _, want := range []string{
		"200 of 20,000 faults", "#12001", "#13001", ">42 s<", "20 longest of 20,000 outages", "other kinds", "drawn as one",
		"900 steps", "19,996 more faults",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the report does not say %q", want)
		}
	}
}

func TestTimelineMarksARareFindingAtItsTime(t *testing.T) {
	t.Parallel()
	s := crowdedSummary()
	rare := &s.Findings[17]
	clear(rare.PerBucket)
	rare.PerBucket[64], rare.PerBucket[128] = 1, 1_000_000
	// A quarter and a half of the way along, each one bucket wide.
	const want = `d="M250 55H253.91V90H250ZM500 10H503.91V90H500Z"`
	_, lane, _ := strings.Cut(reportOf(t, s), `href="#finding-18"`)
	if lane, _, _ = strings.Cut(lane, "</svg>"); !strings.Contains(lane, want) {
		t.Errorf("the lane is %s, want %s in it", lane, want)
	}
}

func TestStoryIsDrawnAcrossItsClientsAndTheBroker(t *testing.T) {
	t.Parallel()
	step := func(at time.Duration, client string, op history.Op, outcome history.Phase) checkers.Step {
		return checkers.Step{Span: checkers.Span{Start: at, End: at}, Client: client, Op: op, Outcome: outcome}
	}
	story := checkers.Story{Steps: []checkers.Step{
		step(1, "p1", history.Send, history.Fail), step(2, "p1", history.Send, history.OK), step(3, "c2", history.Deliver, ""),
		step(5, "c2", history.Ack, history.Unknown), step(6, "c1", history.Deliver, ""), step(7, "c1", history.Process, ""),
	}}
	picture := drawStory(story, []*checkers.Fault{
		{Fault: history.Fault{Kind: "cut", Clients: []string{"c2", "c9"}}, Span: checkers.Span{Start: 4}},
		{Fault: history.Fault{Kind: "kill"}, Span: checkers.Span{Start: 8}},
	}).Picture
	if diff := cmp.Diff([]string{"p1", "broker", "c2", "c1"}, picture.Lanes); diff != "" {
		t.Errorf("lanes (-want +got):\n%s", diff)
	}
	var got []chart.Row
	for _, row := range picture.Rows {
		got = append(got, chart.Row{Style: row.Style, Shape: row.Shape})
	}
	want := []chart.Row{
		{Style: "refused", Shape: chart.Refused(0, 1)}, {Shape: chart.Arrow(0, 1)}, {Style: "delivery", Shape: chart.Arrow(1, 2)},
		{Style: "fault", Shape: chart.Blocks([]int{2})}, {Style: "unknown", Shape: chart.Arrow(2, 1)},
		{Style: "delivery", Shape: chart.Arrow(1, 3)}, {Shape: chart.Dot(3)}, {Style: "fault", Shape: chart.Blocks([]int{1})},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
}

func TestStoryHasALaneForEffects(t *testing.T) {
	t.Parallel()
	picture := drawStory(checkers.Story{Steps: []checkers.Step{
		{Client: "p1", Op: history.Send}, {Client: "c1", Op: history.Deliver}, {Client: "c1", Op: history.Step}, {Client: "c1", Op: history.Effect},
		{Client: "c1", Op: history.Inject}, {Op: history.Inject}, {Op: history.Effect},
	}}, nil).Picture
	if diff := cmp.Diff([]string{"p1", "broker", "c1", "effects"}, picture.Lanes); diff != "" {
		t.Errorf("lanes (-want +got):\n%s", diff)
	}
	var got []chart.Shape
	for _, row := range picture.Rows {
		got = append(got, row.Shape)
	}
	want := []chart.Shape{
		chart.Arrow(0, 1), chart.Arrow(1, 2), chart.Dot(2), chart.Arrow(2, 3), chart.Blocks([]int{2}), chart.Blocks([]int{1}), chart.Dot(3),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("shapes (-want +got):\n%s", diff)
	}
}

func TestLasting(t *testing.T) {
	t.Parallel()
	for d, want := range map[time.Duration]string{
		0: "0 s", 1234: "1.23 µs", 2543 * time.Millisecond: "2.54 s", 59_990 * time.Millisecond: "1 min 0 s", 3723 * time.Second: "1 h 2 min 3 s",
	} {
		if got := lasting(d); got != want {
			t.Errorf("lasting(%v) = %q, want %q", d, got, want)
		}
	}
}

// BenchmarkReport writes the report of a million messages with 10,000 anomalies
// and 5,000 faults. Its baseline is the check of the same history, from memory.
func BenchmarkReport(b *testing.B) {
	began := time.Now()
	s := summaryOf(b, millionMessages)
	check := time.Since(began)
	if n := s.Counts.Lost + s.Counts.Duplicated; n != 10_000 {
		b.Fatalf("the history has %d anomalies", n)
	}
	size := 0
	for b.Loop() {
		size = len(reportOf(b, s))
	}
	b.ReportMetric(float64(size), "bytes")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/check.Seconds(), "report/check")
}

func BenchmarkCrowdedReport(b *testing.B) {
	s, size := crowdedSummary(), 0
	for b.Loop() {
		size = len(reportOf(b, s))
	}
	b.ReportMetric(float64(size), "bytes")
}

func TestEveryViewNamesTheDestination(t *testing.T) {
	src := history.Memory{Head: history.Header{Destinations: []history.Destination{{Name: "billing"}, {Name: "<b>audit"}}}, Events: []history.Event{
		{Time: 1, Op: history.Send, Phase: history.Start, Msg: 1}, {Time: 2, Op: history.Send, Phase: history.OK, Msg: 1},
		{Time: 3, Op: history.Deliver, Msg: 1, Destination: "billing"},
		{Time: 4, Op: history.Drain, Phase: history.Start, Destination: "<b>audit"}, {Time: 5, Op: history.Drain, Phase: history.OK, Destination: "<b>audit"},
	}}
	s := summaryOf(t, src)
	var page, stored strings.Builder
	if err := errors.Join(WriteReport(&page, s), WriteJSON(&stored, s)); err != nil {
		t.Fatal(err)
	}
	for want, view := range map[string]string{
		"1 lost in <b>audit (unexplained-loss)": s.Text(), "billing: 1 of 1 delivered, 0 lost": s.Text(),
		"1 lost in &lt;b&gt;audit <code>": page.String(), "<th>&lt;b&gt;audit</th>": page.String(),
		`"destination": "<b>audit"`: stored.String(), "1 lost (<b>audit)": digestOf(s).Found(),
		"delivered in billing": StoryText(s.Findings[0].Examples[0], nil), "lost in <b>audit": comparisonOf(t, 0, src, src).Text(),
	} {
		if !strings.Contains(view, want) {
			t.Errorf("no %q in\n%.2000s", want, view)
		}
	}
}
