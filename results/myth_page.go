package results

import (
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
	"github.com/oncecheck/oncecheck/results/internal/page"
)

var mythPage = page.New(templates, "templates/myth*.html", template.FuncMap{
	"lasting": lasting, "plural": counted, "figure": chart.Figure, "draw": MythChart.draw, "tone": Agreement.tone,
	"pairs": func(charts []MythChart) [][]MythChart { return slices.Collect(slices.Chunk(charts, 2)) },
})

// Save writes the summary and the report into the myth's folder.
func (m Myth) Save() error {
	if err := m.Folder.Create(SummaryFile, func(w io.Writer) error { return WriteJSON(w, m) }); err != nil {
		return err
	}
	return m.Folder.Create(ReportFile, func(w io.Writer) error { return mythPage.Write(w, m) })
}

// Text tells the step's outcome for a terminal.
func (s MythStep) Text() string {
	var text strings.Builder
	for _, f := range s.Findings {
		mark := Disagrees
		if f.Agrees {
			mark = Agrees
		}
		fmt.Fprintf(&text, "  %-10s %s\n  %-10s %s\n", mark, f.Claim, "", f.Measured)
	}
	for _, run := range s.Runs {
		if len(run.Surprises) > 0 {
			fmt.Fprintf(&text, "  %-10s %s: %s (%s)\n", "surprise", run.Label, strings.Join(run.Surprises, "; "), run.Report)
		}
	}
	if s.Problem != "" {
		fmt.Fprintf(&text, "  %s: %s\n", words.Capital(string(s.Agreement)), s.Problem)
	}
	return text.String()
}

func (c MythChart) draw() chart.Sweep {
	series := make([]chart.Series, len(c.Series))
	for i, s := range c.Series {
		series[i] = chart.Series{Name: s.Name, Values: s.Values}
	}
	return chart.NewSweep(c.Settings, series, c.Bars)
}

func (a Agreement) tone() string {
	switch a {
	case Agrees:
		return "pass"
	case Disagrees:
		return "fail"
	case LeftOut:
		return "allowed"
	default:
		return "inconclusive"
	}
}
