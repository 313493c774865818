package results

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
)

const (
	// mostFaultsInStory keeps a message that waited through a whole run readable.
	mostFaultsInStory = 4
	// mostStepsDrawn is shared among the findings, and bounds the size of the
	// report. Each finding draws its first example in any case.
	mostStepsDrawn = 1200
	// mostIDsListed is shared among the findings too.
	mostIDsListed = 50_000
	// mostOpen is how many findings show their first example unfolded.
	mostOpen = 3
)

// causeView is a finding with its examples drawn.
type causeView struct {
	checkers.Finding
	Anchor, Tone      string
	Open, HasTimeline bool
	// A run has Stories, and a consumer's test has Cases.
	Stories []storyView
	Cases   []caseView
	// IDs lists its messages for a search, if the examples are not all of them.
	IDs string
}

type storyView struct {
	checkers.Story
	// Picture has no rows if the story is told by its summary alone.
	Picture chart.Swimlanes
	// Span reaches from its first step to its last.
	Span checkers.Span
	// MoreFaults counts the faults that overlapped it and are not drawn.
	MoreFaults int
}

func causesOf(findings []checkers.Finding, faults faultIndex, hasTimeline bool) []causeView {
	causes := make([]causeView, len(findings))
	for i, finding := range findings {
		causes[i] = causeView{Finding: finding, Anchor: anchorOf(i), Tone: toneOf(finding), Open: i < mostOpen, HasTimeline: hasTimeline}
		// Messages that go by labels would not be found by their ids.
		if n := len(finding.Examples); 0 < n && n < len(finding.Messages) && slices.ContainsFunc(finding.Messages, func(id int64) bool {
			return strconv.FormatInt(id, 10) == finding.Examples[0].Message
		}) {
			causes[i].IDs = someIDs(finding.Messages, mostIDsListed/len(findings))
		}
		room := mostStepsDrawn / len(findings)
		for n, story := range finding.Examples {
			view := storyView{Story: story}
			if room -= len(story.Steps); room >= 0 || n == 0 {
				view = drawStory(story, faults.during(story))
			}
			causes[i].Stories = append(causes[i].Stories, view)
		}
	}
	return causes
}

// during returns the faults to draw in a story: the first and the last few.
func (index faultIndex) during(story checkers.Story) []*checkers.Fault {
	ids := story.Faults
	if len(ids) > mostFaultsInStory {
		ids = slices.Concat(ids[:mostFaultsInStory/2], ids[len(ids)-mostFaultsInStory/2:])
	}
	var faults []*checkers.Fault
	for _, id := range ids {
		if f := index.byID[id]; f != nil {
			faults = append(faults, f)
		}
	}
	return faults
}

func drawStory(story checkers.Story, faults []*checkers.Fault) storyView {
	view := storyView{Story: story, MoreFaults: len(story.Faults) - len(faults)}
	lanes := lanesOf(story.Steps)
	var rows []chart.Row
	for i, step := range story.Steps {
		for ; len(faults) > 0 && faults[0].Start <= step.Start; faults = faults[1:] {
			rows = append(rows, lanes.faultRow(faultView{faults[0]}))
		}
		rows = append(rows, lanes.stepRow(step))
		if i == 0 {
			view.Span = step.Span
		}
		view.Span.End = max(view.Span.End, step.End)
	}
	for _, f := range faults {
		rows = append(rows, lanes.faultRow(faultView{f}))
	}
	view.Picture = chart.Swimlanes{Lanes: lanes.names(), Rows: rows}
	return view
}

// storyLanes orders the lanes of a story as a message travels: the clients that sent
// it, the broker, the clients that only received it, and its effects if it had any.
type storyLanes struct {
	senders, receivers []string
	hasEffects         bool
}

func lanesOf(steps []checkers.Step) storyLanes {
	var c storyLanes
	for _, step := range steps {
		if step.Op == history.Send && !slices.Contains(c.senders, step.Client) {
			c.senders = append(c.senders, step.Client)
		}
	}
	for _, step := range steps {
		c.hasEffects = c.hasEffects || step.Op == history.Effect
		if !hasNoClient(step) && c.laneOf(step.Client) < 0 {
			c.receivers = append(c.receivers, step.Client)
		}
	}
	return c
}

// hasNoClient says that a step is an effect or a fault that is put down to no client.
func hasNoClient(step checkers.Step) bool {
	return step.Client == "" && (step.Op == history.Effect || step.Op == history.Inject)
}

func (c storyLanes) names() []string {
	names := slices.Concat(c.senders, []string{"broker"}, c.receivers)
	if c.hasEffects {
		names = append(names, "effects")
	}
	for i, name := range names {
		names[i] = clientName(name)
	}
	return names
}

func clientName(name string) string { return words.Clip(longestName, cmp.Or(name, "client")) }

func (c storyLanes) broker() int { return len(c.senders) }

func (c storyLanes) effects() int { return c.broker() + 1 + len(c.receivers) }

// laneOf returns a client's lane, or -1.
func (c storyLanes) laneOf(client string) int {
	if i := slices.Index(c.receivers, client); i >= 0 {
		return c.broker() + 1 + i
	}
	return slices.Index(c.senders, client)
}

func (c storyLanes) stepRow(step checkers.Step) chart.Row {
	row := chart.Row{When: words.Seconds(step.Start), Who: clientName(step.Client), Text: words.Clip(longestSentence, step.Text)}
	if step.End > step.Start {
		row.Note = "after " + lasting(step.End-step.Start)
	}
	lane := c.laneOf(step.Client)
	if hasNoClient(step) {
		row.Who, lane = string(step.Op), c.broker()
	}
	switch {
	case step.Op == history.Effect && hasNoClient(step):
		row.Style, row.Shape = "effect", chart.Dot(c.effects())
	case step.Op == history.Effect:
		row.Style, row.Shape = "effect", chart.Arrow(lane, c.effects())
	case step.Op == history.Inject:
		row.Style, row.Shape = "fault", chart.Blocks([]int{lane})
	case step.Op == history.Deliver:
		row.Style, row.Shape = "delivery", chart.Arrow(c.broker(), lane)
	case step.Op == history.Process, step.Op == history.Step:
		row.Shape = chart.Dot(lane)
	case step.Outcome == history.Fail:
		row.Style, row.Shape = "refused", chart.Refused(lane, c.broker())
	case step.Outcome == history.Unknown:
		row.Style, row.Shape = "unknown", chart.Arrow(lane, c.broker())
	default:
		row.Shape = chart.Arrow(lane, c.broker())
	}
	return row
}

func (c storyLanes) faultRow(f faultView) chart.Row {
	var lanes []int
	for _, client := range slices.Concat(c.senders, c.receivers) {
		if slices.Contains(f.Clients, client) {
			lanes = append(lanes, c.laneOf(client))
		}
	}
	if len(f.Clients) == 0 {
		lanes = []int{c.broker()}
	}
	return chart.Row{When: words.Seconds(f.Start), Who: f.Name(), Text: "on " + f.Target(), Note: f.Ending(), Style: "fault", Shape: chart.Blocks(lanes)}
}
