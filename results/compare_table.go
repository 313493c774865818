package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// sideGroup is some rows of the table that has a column for each run.
type sideGroup struct {
	Title string
	Rows  []sideRow
}

type sideRow struct {
	Name, Note string
	Cells      []sideCell
}

type sideCell struct {
	Text string
	// Tone, if any, gives it a colour and an icon.
	Tone string
	// Percent compares an amount with the largest in its row. It is empty for words.
	Percent string
	// New marks a kind of anomaly that no baseline has.
	New bool
}

func (c Comparison) table() []sideGroup {
	return slices.DeleteFunc([]sideGroup{
		{"Guarantees", c.guaranteeRows()},
		{"Anomalies by cause", c.causeRows()},
		{"Messages", []sideRow{
			c.amounts("acknowledged", words.Number, func(s Side) int { return s.Counts.Acknowledged }),
			c.amounts("delivered", words.Number, func(s Side) int { return s.Counts.Delivered }),
		}},
		{"Latency, end to end", []sideRow{
			c.times("median", func(s Side) time.Duration { return s.Latency.EndToEnd.P50 }),
			c.times("99th percentile", func(s Side) time.Duration { return s.Latency.EndToEnd.P99 }),
			c.times("longest", func(s Side) time.Duration { return s.Latency.EndToEnd.Max }),
		}},
		{"Recovery after a fault", []sideRow{
			c.amounts("faults measured", words.Number, func(s Side) int { return s.Recovery.Count }),
			c.times("median", func(s Side) time.Duration { return s.Recovery.Median }),
			c.times("longest", func(s Side) time.Duration { return s.Recovery.Longest }),
		}},
		{"Settings that differ", c.settingRows()},
	}, func(g sideGroup) bool { return len(g.Rows) == 0 })
}

func (c Comparison) row(name string, cell func(Side) sideCell) sideRow {
	row := sideRow{Name: name}
	for _, side := range c.Sides {
		row.Cells = append(row.Cells, cell(side))
	}
	return row
}

func (c Comparison) amounts(name string, format func(int) string, of func(Side) int) sideRow {
	peak := of(slices.MaxFunc(c.Sides, func(a, b Side) int { return cmp.Compare(of(a), of(b)) }))
	return c.row(name, func(s Side) sideCell {
		return sideCell{Text: format(of(s)), Percent: fmt.Sprintf("%.1f", 100*float64(of(s))/float64(max(peak, 1)))}
	})
}

func (c Comparison) times(name string, of func(Side) time.Duration) sideRow {
	return c.amounts(name, func(n int) string {
		if n == 0 {
			return "–"
		}
		return lasting(time.Duration(n) * time.Microsecond)
	}, func(s Side) int { return int(of(s).Microseconds()) })
}

func (c Comparison) guaranteeRows() (rows []sideRow) {
	outcomes := map[checkers.Verdict]string{checkers.Pass: "kept", checkers.Fail: "broken", checkers.Inconclusive: "inconclusive"}
	for _, guarantee := range history.Guarantees() {
		rows = append(rows, c.row(string(guarantee), func(s Side) sideCell {
			return sideCell{Text: outcomes[s.Verdicts[guarantee]], Tone: s.Verdicts[guarantee].String()}
		}))
	}
	return rows
}

func (c Comparison) causeRows() (rows []sideRow) {
	var findings []checkers.Finding
	for _, side := range c.Sides {
		findings = append(findings, side.summary.Findings...)
	}
	kinds := append(checkers.Kinds(), checkers.Undecided)
	slices.SortFunc(findings, func(a, b checkers.Finding) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Destination, b.Destination))
	})
	// One cause can be of two kinds, where only some of the runs have effects.
	alike := func(a, b checkers.Finding) bool {
		return a.Kind == b.Kind && a.Cause == b.Cause && a.Destination == b.Destination
	}
	for _, found := range slices.CompactFunc(findings, alike) {
		own := func(s Side) checkers.Finding {
			if i := slices.IndexFunc(s.summary.Findings, func(f checkers.Finding) bool { return alike(f, found) }); i >= 0 {
				return s.summary.Findings[i]
			}
			return checkers.Finding{}
		}
		row := c.amounts(words.Clip(longestName, string(found.Kind)+found.Place()), words.Number, func(s Side) int { return own(s).Count })
		row.Note = string(found.Cause)
		for i, side := range c.Sides {
			if f := own(side); f.Count > 0 {
				row.Cells[i].Tone, row.Cells[i].New = toneOf(f), slices.Contains(side.NewKinds, f.Kind)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// settingRows sums up the faults in one row, unless only a few of them differ.
func (c Comparison) settingRows() (rows []sideRow) {
	const faults, mostFaultRows = "nemesis.faults[", 3
	differing := map[string]string{}
	for _, side := range c.Sides {
		maps.Copy(differing, side.Settings)
	}
	keys := slices.Sorted(maps.Keys(differing))
	others := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return strings.HasPrefix(key, faults) })
	if len(keys)-len(others) > mostFaultRows {
		keys, rows = others, []sideRow{c.row("faults", func(s Side) sideCell { return sideCell{Text: faultKinds(s.summary.Faults)} })}
	}
	for _, key := range keys[:min(len(keys), mostTroublesTold)] {
		rows = append(rows, c.row(key, func(s Side) sideCell {
			return sideCell{Text: words.Clip(2*longestName, cmp.Or(s.Settings[key], "–"))}
		}))
	}
	return rows
}

func faultKinds(faults []checkers.Fault) string {
	return words.Count(len(faults), "fault") + " of " + words.Count(len(indexFaults(faults).kinds), "kind")
}

// Text tells a comparison in plain words, for a terminal or a CI log.
func (c Comparison) Text() string {
	var t text
	t.line(0, "%s (%s)", strings.ToUpper(c.Headline()), c.Guarantee)
	for _, reason := range c.Reasons() {
		t.line(2, "%s", reason)
	}
	t.line(0, "")
	head := []string{""}
	for _, side := range c.Sides {
		role := ""
		if head = append(head, side.Letter); side.Baseline {
			role = " (baseline)"
		}
		t.line(0, "%s  %s on %s, seed %d%s", side.Letter, side.Name(), side.Server.String(), side.Seed, role)
		t.line(3, "%s", side.Path)
	}

	rows := [][]string{head}
	for _, group := range c.table() {
		rows = append(rows, append([]string{group.Title}, make([]string, len(c.Sides))...))
		for _, row := range group.Rows {
			cells := []string{"  " + row.Name}
			if row.Note != "" {
				cells[0] += " (" + row.Note + ")"
			}
			for _, cell := range row.Cells {
				if cell.New {
					cell.Text += " (new)"
				}
				cells = append(cells, cell.Text)
			}
			rows = append(rows, cells)
		}
	}
	t.table(rows)

	t.line(0, "")
	t.line(0, "%s", c.Fates.Sentence())
	const mostGroups, mostIDs = 10, 5
	rows = [][]string{slices.Concat([]string{"  Count"}, head[1:], []string{"Messages"})}
	for _, group := range c.Fates.Groups[:min(len(c.Fates.Groups), mostGroups)] {
		rows = append(rows, slices.Concat([]string{"  " + words.Number(len(group.Messages))}, group.Fates, []string{group.Some(mostIDs)}))
	}
	if len(rows) > 1 {
		t.table(rows)
	}
	if rest := len(c.Fates.Groups) - mostGroups; rest > 0 {
		t.line(2, "and %s, in %s", words.Count(rest, "smaller group"), ComparisonFile)
	}
	for _, note := range c.Notes {
		t.line(0, "Note: %s", note)
	}
	return t.String()
}

// table writes an empty line, and then rows with their cells aligned.
func (t *text) table(rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 3, ' ', 0)
	for _, cells := range rows {
		for _, cell := range cells {
			fmt.Fprint(columns, words.Printable(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // A builder takes everything.
	t.line(0, "")
	for line := range strings.Lines(aligned.String()) {
		t.line(0, "%s", line)
	}
}
