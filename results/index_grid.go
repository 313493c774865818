package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
)

// brokerRow is what the runs against one server came to under each guarantee.
type brokerRow struct {
	Broker string
	Server history.Server
	// Consumer says that the runs tested a user's consumer.
	Consumer bool
	Cells    []guaranteeCell
}

// Against names what was tested.
func (r brokerRow) Against() string {
	if r.Consumer {
		return "your consumer, on " + r.Server.String()
	}
	return r.Server.String()
}

type guaranteeCell struct {
	Guarantee          history.Guarantee
	Kept, Broken, Open int
	// Surprises counts those among the runs that were held to this guarantee.
	Surprises int
	breakers  map[string]bool
}

// grid has a row for each broker and server of the night's cases and the other runs.
func (x Index) grid() []brokerRow {
	rows := map[string]brokerRow{}
	for _, c := range slices.Concat(x.Cases, x.Runs) {
		if c.Digest == nil {
			continue
		}
		key := fmt.Sprintln(c.Broker, c.Consumer, c.Server)
		row, known := rows[key]
		if !known {
			row = brokerRow{Broker: cmp.Or(c.Broker, "unnamed"), Server: c.Server, Consumer: c.Consumer}
			for _, guarantee := range history.Guarantees() {
				row.Cells = append(row.Cells, guaranteeCell{Guarantee: guarantee, breakers: map[string]bool{}})
			}
			rows[key] = row
		}
		for i := range row.Cells {
			row.Cells[i].add(c)
		}
	}
	var sorted []brokerRow
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		sorted = append(sorted, rows[key])
	}
	return sorted
}

func (g *guaranteeCell) add(c SuiteCase) {
	switch verdict, judged := c.Verdicts[g.Guarantee]; {
	case !judged:
		return
	case verdict == checkers.Pass:
		g.Kept++
	case verdict == checkers.Fail:
		g.Broken++
		g.breakers[c.Variant()] = true
	default:
		g.Open++
	}
	if c.Status == Surprise && c.Guarantee == g.Guarantee && !c.Consumer {
		g.Surprises++
	}
}

// Total is the number of runs that were judged against the guarantee.
func (g guaranteeCell) Total() int { return g.Kept + g.Broken + g.Open }

// Words says how often the guarantee was kept.
func (g guaranteeCell) Words() string {
	if g.Total() == 0 {
		return "not judged"
	}
	return fmt.Sprintf("%d of %s", g.Kept, words.Count(g.Total(), "run"))
}

// Breakers names the scenarios that broke it.
func (g guaranteeCell) Breakers() []string { return someLines(slices.Sorted(maps.Keys(g.breakers))) }

// Shares divides a bar among the verdicts.
func (g guaranteeCell) Shares() []chart.Share {
	return chart.Shares([]string{"pass", "inconclusive", "fail"}, []int{g.Kept, g.Open, g.Broken})
}
