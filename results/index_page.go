package results

import (
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/results/internal/page"
)

// mostRunsListed bounds each table of runs; the JSON has them all.
const mostRunsListed = 2000

var indexTemplate = page.New(templates, "templates/index*.html", pageFuncs)

// WritePage writes the index as one self-contained HTML page, which links to
// the runs' reports from the folder that it is to lie in.
func (x Index) WritePage(w io.Writer, in Folder) error {
	troubles := x.Troubles()
	return indexTemplate.Write(w, indexView{
		Index: x, Grid: x.grid(), Trends: trendsOf(x.Nights), NotRunLines: someLines(x.Unrun()),
		Told:       listRuns(troubles, mostTroublesTold, in),
		CaseTable:  listRuns(gravestFirst(slices.Clone(x.Cases)), mostRunsListed, in),
		OtherTable: listRuns(x.Runs, mostRunsListed, in),
	})
}

type indexView struct {
	Index
	Grid                        []brokerRow
	Trends                      *trends
	NotRunLines                 []string
	Told, CaseTable, OtherTable runList
}

// Tone is neutral where there is no suite to judge.
func (v indexView) Tone() string {
	if v.Verdict() == checkers.Pass && len(v.Suites) == 0 {
		return "allowed"
	}
	return v.Verdict().String()
}

// NextStep is the one thing that the reader should do.
func (v indexView) NextStep() string {
	switch {
	case v.Surprises > 0:
		return "Open the report of the first surprise below, and replay it to see how often it recurs."
	case len(v.Gaps) > 0:
		return "Supply what is missing, and make this index again. Until then, nothing is known of those runs."
	case v.Undecided > 0:
		return "Remove what kept the undecided runs from a verdict. They count neither for nor against."
	case v.NotRun > 0:
		return "Give the same command with the same --out folder, and the suite goes on where it stopped."
	case len(v.Suites) == 0:
		return "Open a run below for its report."
	default:
		return "Nothing needs fixing. Scenarios that are built to fail count as expected when they fail for the reason that they state."
	}
}

// Tone names the colour and the icon of a status.
func (s Status) Tone() string {
	return map[Status]string{Held: "pass", Surprise: "fail", Undecided: "inconclusive", NotRun: "allowed"}[s]
}

// runList is the first of Total runs.
type runList struct {
	Rows  []runRow
	Total int
}

type runRow struct {
	SuiteCase
	// Link leads to its report, if that is at hand.
	Link string
}

// Class is what a list is filtered by: the status in a suite, and else the verdict.
func (r runRow) Class() string {
	if r.Number == 0 {
		return r.Verdict.String()
	}
	return r.Status.Words()
}

func listRuns(cases []SuiteCase, most int, from Folder) runList {
	list := runList{Total: len(cases)}
	for _, c := range cases[:min(len(cases), most)] {
		list.Rows = append(list.Rows, runRow{c, linkToReport(from, c.Folder)})
	}
	return list
}

// Classes lists those that occur, in their order.
func (l runList) Classes() (classes []string) {
	for _, row := range l.Rows {
		if !slices.Contains(classes, row.Class()) {
			classes = append(classes, row.Class())
		}
	}
	return classes
}

// linkToReport returns a relative URL, or nothing if the run has no report.
func linkToReport(from, run Folder) string {
	if _, err := os.Stat(run.Path(ReportFile)); run == "" || err != nil {
		return ""
	}
	base, _ := filepath.Abs(string(from))
	report, _ := filepath.Abs(run.Path(ReportFile))
	path, err := filepath.Rel(base, report)
	if err != nil {
		return ""
	}
	return (&url.URL{Path: "./" + filepath.ToSlash(path)}).String()
}
