package suite

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/version"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

// MostCases bounds a suite, over all its shards.
const MostCases = 100_000

// variant is a scenario under one row of the matrix.
type variant struct {
	scenario.Scenario
	settings []string
	// text is the scenario as YAML.
	text string
}

func (v variant) firstSeed() uint64 { return *cmp.Or(v.Seed, new(uint64(1))) }

// plan is the cases of one shard, in the order of their numbers.
type plan struct {
	record   results.Suite
	variants []variant
	seeds    int
}

// variantOf returns the place in variants of a case's scenario, and roundOf
// that of its seed among the scenario's seeds.
func (p plan) variantOf(c results.SuiteCase) int { return (c.Number - 1) / p.seeds }
func (p plan) roundOf(c results.SuiteCase) int   { return (c.Number - 1) % p.seeds }

// longerFirst orders cases by the length of their load.
func (p plan) longerFirst(a, b results.SuiteCase) int {
	return cmp.Compare(p.variants[p.variantOf(b)].Duration, p.variants[p.variantOf(a)].Duration)
}

// plan depends on the suite alone, and on no clock, chance, machine or order of
// arguments. That is how shards agree on their seeds and their shares.
func (s Suite) plan() (plan, error) {
	variants, err := s.cross()
	if err != nil {
		return plan{}, err
	}
	p := plan{variants: variants, seeds: s.Seeds}
	runtime := cmp.Or(s.Where.Runtime, servers.Auto)
	digest := sha256.New()
	fmt.Fprintln(digest, version.String(), runtime, s.Seeds)
	var all []results.SuiteCase
	for _, v := range variants {
		fmt.Fprintf(digest, "%q %q\n", v.settings, v.text)
		for round := range s.Seeds {
			all = append(all, results.SuiteCase{
				Number: len(all) + 1, Scenario: v.Name, Settings: v.settings, Seed: v.firstSeed() + uint64(round),
				Status: results.NotRun, Problems: []string{"the suite was stopped before this run ended"},
			})
		}
	}

	// Dealing the cases like cards, the longest first, leaves any two shards
	// within one case, and the time of one case, of each other.
	shard := cmp.Or(s.Shard, results.Shard{Index: 1, Count: 1})
	slices.SortStableFunc(all, p.longerFirst)
	cases := []results.SuiteCase{}
	for i := shard.Index - 1; i < len(all); i += shard.Count {
		cases = append(cases, all[i])
	}
	slices.SortFunc(cases, func(a, b results.SuiteCase) int { return a.Number - b.Number })

	now := time.Now().UTC()
	p.record = results.Suite{
		Version: results.SuiteVersion, ID: fmt.Sprintf("%x", digest.Sum(nil)[:6]), Shard: shard, Night: cmp.Or(s.Night, now.Format(time.DateOnly)),
		Started: now, Runtime: string(runtime), Tally: results.TallyOf(cases), Cases: cases,
	}
	return p, nil
}

// cross puts each scenario, in the order of their names, under each row of the matrix.
func (s Suite) cross() ([]variant, error) {
	rows, err := s.matrixRows()
	if err != nil {
		return nil, err
	}
	// With no settings, each has just one variant.
	bases := make([]variant, len(s.Scenarios))
	for i, sc := range s.Scenarios {
		if bases[i], err = vary(sc, nil); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(bases, func(a, b variant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.text, b.text)) })
	var variants []variant
	for _, base := range bases {
		for _, row := range rows {
			v, err := vary(base.Scenario, row)
			if err != nil {
				return nil, err
			}
			variants = append(variants, v)
		}
	}
	return variants, nil
}

func vary(base scenario.Scenario, row []scenario.Setting) (v variant, err error) {
	for _, setting := range row {
		v.settings = append(v.settings, setting.String())
	}
	if v.Scenario, err = base.With(row...); err != nil {
		return v, mistakeIn(base.Name, v.settings, err)
	}
	text, err := v.YAML()
	v.text = string(text)
	return v, err
}

// matrixRows returns every way to take one setting from each axis.
func (s Suite) matrixRows() ([][]scenario.Setting, error) {
	axes := slices.SortedFunc(slices.Values(s.Matrix), func(a, b []scenario.Setting) int { return cmp.Compare(a[0].Key, b[0].Key) })
	size := len(s.Scenarios) * s.Seeds
	for i, axis := range axes {
		if i > 0 && axis[0].Key == axes[i-1][0].Key {
			return nil, &scenario.Error{Key: axis[0].Key, Problem: "the matrix has this key twice; list its values together"}
		}
		size = min(size, MostCases+1) * len(axis)
	}
	if size > MostCases {
		return nil, &scenario.Error{Problem: fmt.Sprintf("the scenarios, settings and seeds come to more than the limit of %d cases", MostCases)}
	}
	rows := [][]scenario.Setting{nil}
	for _, axis := range axes {
		var longer [][]scenario.Setting
		for _, row := range rows {
			for _, setting := range axis {
				longer = append(longer, append(slices.Clip(row), setting))
			}
		}
		rows = longer
	}
	return rows, nil
}

// validate finds mistakes in the scenarios of all shards before any is run. A
// server that this machine lacks is no mistake: its cases come out undecided.
func (p plan) validate(ctx context.Context, where servers.Where) error {
	for i, v := range p.variants {
		if i > 0 && v.text == p.variants[i-1].text {
			continue
		}
		if _, err := runner.Prepare(ctx, v.Scenario, where); err != nil && !errors.As(err, new(*servers.AbsentError)) {
			return mistakeIn(v.Name, v.settings, err)
		}
	}
	return nil
}

func mistakeIn(name string, settings []string, err error) error {
	if len(settings) > 0 {
		name, err = name+" with "+strings.Join(settings, " "), scenario.Unplaced(err)
	}
	return fmt.Errorf("in the suite's scenario %s: %w", words.Printable(name), err)
}
