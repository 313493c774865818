package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// The files of a comparison's folder.
const (
	ComparisonFile     = "comparison.json"
	ComparisonPageFile = "comparison.html"
)

// MostCompared is the number of letters that runs can go by.
const MostCompared = 26

// ComparedRun is what [Compare] takes of one run.
type ComparedRun struct {
	Summary
	Baseline bool
	Verdicts Verdicts
	Fates    []checkers.Fate
	// Keys holds the scenario's settings, where they are known.
	Keys map[string]string
}

// Comparison is runs side by side, all judged by one guarantee.
type Comparison struct {
	Version   int               `json:"version"`
	Guarantee history.Guarantee `json:"guarantee"`
	// Verdict holds the runs to the baselines. It is nil if there are none.
	Verdict *checkers.Verdict `json:"verdict,omitempty"`
	// Regressions says in sentences why the verdict is a failure.
	Regressions []string `json:"regressions,omitempty"`
	Notes       []string `json:"notes,omitempty"`
	Sides       []Side   `json:"runs"`
	Fates       Fates    `json:"fates"`
}

// Side is one run of a comparison.
type Side struct {
	Letter   string `json:"letter"`
	Path     string `json:"path"`
	Baseline bool   `json:"baseline,omitempty"`
	Scenario string `json:"scenario,omitempty"`
	Seed     uint64 `json:"seed"`
	*Digest
	Causes   map[checkers.Cause]int `json:"causes"`
	Latency  checkers.Latencies     `json:"latency"`
	Recovery Recovery               `json:"recovery"`
	// Settings holds those in which the runs differ.
	Settings map[string]string `json:"settings,omitempty"`
	// NewKinds are the kinds of anomaly that no baseline has.
	NewKinds []checkers.Kind `json:"new_kinds,omitempty"`

	summary Summary
}

// Recovery describes the times from a heal to progress, for the Count faults
// whose history shows them.
type Recovery struct {
	Count   int           `json:"count"`
	Median  time.Duration `json:"median"`
	Longest time.Duration `json:"longest"`
}

// Compare lays runs side by side. Any baselines come first.
func Compare(runs []ComparedRun) Comparison {
	c := Comparison{Version: SummaryVersion, Guarantee: runs[0].Guarantee, Fates: compareFates(runs)}
	differing := differingKeys(runs)
	for i, run := range runs {
		side := Side{
			Letter: string(rune('A' + i)), Path: run.Path, Baseline: run.Baseline, Scenario: run.Scenario, Seed: run.Seed, Digest: digestOf(run.Summary),
			Causes: map[checkers.Cause]int{}, Latency: run.Latency, Recovery: recoveryOf(run.Faults), Settings: map[string]string{}, summary: run.Summary,
		}
		side.Verdicts = run.Verdicts
		for _, finding := range run.Findings {
			side.Causes[finding.Cause] += finding.Count
		}
		for key := range differing {
			if run.Keys != nil {
				side.Settings[key] = run.Keys[key]
			}
		}
		c.Sides = append(c.Sides, side)
	}
	if slices.ContainsFunc(runs, func(run ComparedRun) bool { return run.Seed != runs[0].Seed }) {
		c.Notes = append(c.Notes, "The seeds differ, so messages with the same id did not meet the same faults.")
	} else if slices.ContainsFunc(slices.Collect(maps.Keys(differing)), timingKey.MatchString) {
		c.Notes = append(c.Notes, "The load or the faults differ, so messages with the same id may not have met the same faults.")
	}
	if runs[0].Baseline {
		c.holdToBaselines()
	}
	return c
}

// timingKey matches the settings that decide when a message is sent or a fault strikes.
var timingKey = regexp.MustCompile(`^(duration|nemesis\..*|producers\.(count|rate|batch))$`)

// differingKeys compares the runs whose settings are known.
func differingKeys(runs []ComparedRun) map[string]bool {
	differing := map[string]bool{}
	for _, a := range runs {
		for _, b := range runs {
			for key, value := range a.Keys {
				if b.Keys != nil && b.Keys[key] != value {
					differing[key] = true
				}
			}
		}
	}
	return differing
}

func recoveryOf(faults []checkers.Fault) Recovery {
	var times []time.Duration
	for _, f := range faults {
		if f.Recovery != nil {
			times = append(times, *f.Recovery)
		}
	}
	if len(times) == 0 {
		return Recovery{}
	}
	return Recovery{len(times), medianOf(times), slices.Max(times)}
}

func badness(v checkers.Verdict) int {
	return slices.Index([]checkers.Verdict{checkers.Pass, checkers.Inconclusive, checkers.Fail}, v)
}

// holdToBaselines goes by verdicts and kinds alone. Counts, causes and times
// vary between runs of one scenario under one seed, so they are noise.
func (c *Comparison) holdToBaselines() {
	worst, known, verdict := checkers.Pass, map[checkers.Kind]int{}, checkers.Pass
	for i := range c.Sides {
		side := &c.Sides[i]
		if side.Baseline {
			maps.Copy(known, side.Anomalies)
			if badness(side.Verdict) > badness(worst) {
				worst = side.Verdict
			}
			continue
		}
		if badness(side.Verdict) > badness(worst) {
			c.Regressions = append(c.Regressions, fmt.Sprintf("%s has a worse verdict: %s, where the baseline has %s.", side.Letter, side.Verdict, worst))
		}
		for _, kind := range checkers.Kinds() {
			if n := side.Anomalies[kind]; n > 0 && known[kind] == 0 {
				side.NewKinds = append(side.NewKinds, kind)
				c.Regressions = append(c.Regressions, fmt.Sprintf("%s has a new kind of anomaly: %d %s (%s).", side.Letter, n, kind, side.causesOf(kind)))
			}
		}
		if side.Verdict == checkers.Inconclusive {
			verdict = checkers.Inconclusive
		}
	}
	if len(c.Regressions) > 0 {
		verdict = checkers.Fail
	}
	c.Verdict = &verdict
}

func (s Side) causesOf(kind checkers.Kind) string {
	var causes []string
	for _, finding := range s.summary.Findings {
		if finding.Kind == kind {
			causes = append(causes, string(finding.Cause)+finding.Place())
		}
	}
	return strings.Join(causes, ", ")
}

// Name is what the run is called.
func (s Side) Name() string { return cmp.Or(s.Scenario, s.Run, "a stored history") }

// Headline is the comparison in a word or two.
func (c Comparison) Headline() string {
	switch {
	case c.Verdict == nil:
		return words.Count(len(c.Sides), "run") + " compared"
	case *c.Verdict == checkers.Pass:
		return "No regression"
	case *c.Verdict == checkers.Fail:
		return "Regression"
	default:
		return "Inconclusive"
	}
}

// Reasons says what the comparison comes to, the weightiest first.
func (c Comparison) Reasons() []string {
	switch {
	case c.Verdict == nil:
		letters := map[checkers.Verdict][]string{}
		for _, side := range c.Sides {
			letters[side.Verdict] = append(letters[side.Verdict], side.Letter)
		}
		var parts []string
		for i, verdict := range checkers.Verdicts() {
			if len(letters[verdict]) > 0 {
				parts = append(parts, []string{"kept by ", "broken by ", "left open by "}[i]+strings.Join(letters[verdict], ", "))
			}
		}
		return []string{fmt.Sprintf("The %s guarantee was %s.", c.Guarantee, strings.Join(parts, " and "))}
	case *c.Verdict == checkers.Pass:
		return []string{"No run has a worse verdict than the baseline, or a new kind of anomaly."}
	case *c.Verdict == checkers.Fail:
		return c.Regressions
	default:
		return []string{"A run is inconclusive, so it may hide a new kind of anomaly."}
	}
}

// SaveComparison writes a comparison as JSON and as a page.
func (f Folder) SaveComparison(c Comparison) error {
	return errors.Join(
		f.Create(ComparisonFile, func(w io.Writer) error { return WriteJSON(w, c) }),
		f.Create(ComparisonPageFile, func(w io.Writer) error { return c.WritePage(w, f) }),
	)
}
