package results

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
)

// The page draws so many; index.json counts every night.
const (
	mostNightsDrawn = 30
	mostTrendRows   = 200
)

// trends is the latest nights: all runs together, and each scenario on its own.
type trends struct {
	Nights []nightColumn
	// Peak is the most runs of any night.
	Peak int
	Rows []trendRow
	// Omitted counts the scenarios that have no row.
	Omitted int
}

// nightColumn is a night's runs as a stack whose height goes by their number.
type nightColumn struct {
	Night
	// Scale is its height as a part of the highest.
	Scale float64
}

// Day is the date without its year.
func (n nightColumn) Day() string {
	date, _ := time.Parse(time.DateOnly, n.Date)
	return date.Format("2 Jan")
}

// Tone is that of the gravest status, but never a pass with a shard missing.
func (n nightColumn) Tone() string {
	if n.MissingShards > 0 && n.Surprises == 0 {
		return Undecided.Tone()
	}
	return n.Gravest().Tone()
}

// Title says the night in words.
func (n nightColumn) Title() string {
	if n.MissingShards > 0 {
		return fmt.Sprintf("%s: %s Missing: %s.", n.Date, n.Sentence(), words.Count(n.MissingShards, "shard"))
	}
	return n.Date + ": " + n.Sentence()
}

// Shares divides the stack among the statuses.
func (n nightColumn) Shares() []chart.Share {
	return chart.Shares([]string{"pass", "allowed", "inconclusive", "fail"}, []int{n.Held, n.NotRun, n.Undecided, n.Surprises})
}

// trendRow is one scenario on one server, night by night.
type trendRow struct {
	Variant, Server string
	// Marks has one entry a night.
	Marks               []nightMark
	Duplicates, Latency spark
	troubles            int
}

type nightMark struct {
	Date string
	Tally
	duplicated, attempted int
	p99s                  []time.Duration
}

// spark is a small curve, and its last value in words.
type spark struct{ Path, Last string }

// trendsOf returns nil unless there are nights to compare.
func trendsOf(nights []Night) *trends {
	if len(nights) < 2 {
		return nil
	}
	nights = nights[max(len(nights)-mostNightsDrawn, 0):]
	t := &trends{Peak: 1}
	for _, night := range nights {
		t.Peak = max(t.Peak, night.Total())
	}
	rows := map[string]*trendRow{}
	for i, night := range nights {
		t.Nights = append(t.Nights, nightColumn{night, math.Round(1000*float64(night.Total())/float64(t.Peak)) / 1000})
		for _, c := range night.cases {
			if c.Digest == nil {
				continue // With no run there is no server to file it under.
			}
			// Without the version, so that a row goes on over an upgrade.
			server := c.Server
			server.Version = ""
			key := fmt.Sprintln(c.Variant(), server)
			if rows[key] == nil {
				rows[key] = &trendRow{Variant: c.Variant(), Server: server.String(), Marks: make([]nightMark, len(nights))}
			}
			rows[key].add(i, night.Date, c)
		}
	}
	keys := slices.Sorted(maps.Keys(rows))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(rows[b].troubles, rows[a].troubles) })
	for _, key := range keys[:min(len(keys), mostTrendRows)] {
		t.Rows = append(t.Rows, rows[key].drawn())
	}
	t.Omitted = len(keys) - len(t.Rows)
	return t
}

func (r *trendRow) add(night int, date string, c SuiteCase) {
	m := &r.Marks[night]
	m.add(c.Status)
	m.Date, m.duplicated, m.attempted = date, m.duplicated+c.Counts.Duplicated, m.attempted+c.Counts.Attempted
	if c.P99 > 0 {
		m.p99s = append(m.p99s, c.P99)
	}
	if c.Status != Held {
		r.troubles++
	}
}

func (r trendRow) drawn() trendRow {
	r.Duplicates = r.sparkOf(amount, func(m nightMark) float64 {
		if m.attempted == 0 {
			return math.NaN()
		}
		return 1000 * float64(m.duplicated) / float64(m.attempted)
	})
	r.Latency = r.sparkOf(func(ns float64) string { return lasting(time.Duration(ns)) }, func(m nightMark) float64 {
		if len(m.p99s) == 0 {
			return math.NaN()
		}
		return float64(medianOf(m.p99s))
	})
	return r
}

func (r trendRow) sparkOf(format func(float64) string, value func(nightMark) float64) spark {
	values, last := make([]float64, len(r.Marks)), "–"
	for i, mark := range r.Marks {
		if values[i] = value(mark); !math.IsNaN(values[i]) {
			last = format(values[i])
		}
	}
	return spark{chart.Sparkline(values), last}
}

func medianOf(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}
