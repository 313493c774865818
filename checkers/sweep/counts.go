package sweep

import (
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
)

// count adds a case that has been judged to the totals, and to those of each destination.
func (c *record) count(result *checkers.Result, each []checkers.DestinationCounts, outcome Outcome) {
	undelivered, counted := map[*sent]bool{}, map[flagged]bool{}
	anomalies := map[checkers.Kind]int{}
	for place, j := range c.judgements {
		own := &each[place]
		own.Name = c.destinations.List[place].Name
		for _, m := range j.owed {
			delivered := j.trace(m).Delivered
			own.AddMessage(m.acknowledged, delivered)
			undelivered[m] = undelivered[m] || !delivered
			if f := (flagged{m, checkers.Undecided}); !delivered && m.acknowledged && outcome == Undecided && !slices.Contains(j.flagged, f) {
				j.flagged = append(j.flagged, f)
			}
		}
		for _, a := range j.anomalies {
			anomalies[a.Kind] += a.Count
			addAnomalies(&own.Counts, a.Kind, a.Count)
		}
		// A message counts once, however many destinations show the anomaly.
		for _, f := range j.flagged {
			if f.kind == checkers.Undecided {
				own.Undecided++
				anomalies[f.kind]++
			}
			if counted[f] {
				anomalies[f.kind]--
			}
		}
		for _, f := range j.flagged {
			counted[f] = true
		}
	}
	for _, m := range c.messages {
		result.Counts.AddMessage(m.acknowledged, !undelivered[m])
	}
	for kind, n := range anomalies {
		if addAnomalies(&result.Counts, kind, n); kind != checkers.Undecided {
			result.Anomalies[kind] += n
		}
	}
}

func addAnomalies(counts *checkers.Counts, kind checkers.Kind, n int) {
	switch kind {
	case checkers.Duplicated:
		counts.Duplicated += n
	case checkers.Lost:
		counts.Lost += n
	case checkers.Unexpected:
		counts.Unexpected += n
	case checkers.Undecided:
		counts.Undecided += n
	}
}
