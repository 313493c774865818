package results

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
	"github.com/oncecheck/oncecheck/results/internal/page"
)

// The page lists so many groups of fates, and so many ids in each.
const (
	mostFateGroups = 100
	mostFateIDs    = 1000
)

var comparisonTemplate = page.New(templates, "templates/compare*.html", pageFuncs)

// WritePage writes the comparison as one self-contained HTML page, which links
// to the runs' reports from the folder that it is to lie in.
func (c Comparison) WritePage(w io.Writer, in Folder) error {
	view := comparisonView{Comparison: c, Table: c.table(), Groups: c.Fates.Groups[:min(len(c.Fates.Groups), mostFateGroups)], MostIDs: mostFateIDs}
	for _, side := range c.Sides {
		view.Runs = append(view.Runs, sideView{side, linkToReport(in, side.summary.Folder), briefTimeline(side.summary.Result)})
	}
	return comparisonTemplate.Write(w, view)
}

type comparisonView struct {
	Comparison
	Runs    []sideView
	Table   []sideGroup
	Groups  []FateGroup
	MostIDs int
}

type sideView struct {
	Side
	Link  string
	Chart *chart.Timeline
}

// ServerText names the run's server.
func (s sideView) ServerText() string { return words.Clip(longestSentence, s.Server.String()) }

// briefTimeline is the report's timeline with only the backlog for a plot.
func briefTimeline(r checkers.Result) *chart.Timeline {
	t := timelineOf(r, indexFaults(r.Faults))
	if t == nil {
		return nil
	}
	t.Plots = slices.DeleteFunc(t.Plots, func(p chart.Plot) bool { return p.Title != backlogTitle })
	for _, band := range t.Bands {
		for i := range band.Lanes {
			band.Lanes[i].Anchor = ""
		}
	}
	return t
}

// Tone is neutral where there is no baseline to judge by.
func (v comparisonView) Tone() string {
	if v.Verdict == nil {
		return "allowed"
	}
	return v.Verdict.String()
}

// FateTone names the icon of a fate, or none for one that is no anomaly.
func (v comparisonView) FateTone(run int, fate string) string {
	// The weightiest finding comes first.
	for _, finding := range v.Sides[run].summary.Findings {
		if slices.Contains(strings.Split(fate, ", "), string(finding.Kind)) {
			return toneOf(finding)
		}
	}
	return ""
}

// StoryCommand prints the story of a message that differs, in the last run.
func (v comparisonView) StoryCommand() string {
	return "checker check " + words.ShellWord(v.Sides[len(v.Sides)-1].Path) + " --message " + strconv.FormatInt(v.Groups[0].Messages[0], 10)
}
