package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
)

// Index is an overview of stored suites and runs. It judges the suites of one
// night; earlier nights, and runs outside any suite, are there to be seen.
type Index struct {
	Version int `json:"version"`
	// Night is empty if there is no suite and none was asked for.
	Night string `json:"night,omitempty"`
	Tally
	// Gaps says in sentences what should be here and is not.
	Gaps   []string      `json:"gaps,omitempty"`
	Notes  []string      `json:"notes,omitempty"`
	Suites []MergedSuite `json:"suites"`
	// Cases are those of the night's suites, in their order.
	Cases []SuiteCase `json:"cases"`
	// Runs were made outside any suite. The newest comes first.
	Runs   []SuiteCase `json:"runs"`
	Nights []Night     `json:"nights"`
}

// MergedSuite is the shards that share a plan and a night.
type MergedSuite struct {
	ID      string `json:"id"`
	Runtime string `json:"runtime"`
	Shards  int    `json:"shards"`
	// Missing numbers the shards that were not found.
	Missing []int `json:"missing,omitempty"`
	Tally
}

// Night counts the runs of one date.
type Night struct {
	Date string `json:"date"`
	Tally
	MissingShards int `json:"missing_shards,omitempty"`
	cases         []SuiteCase
}

// IndexOfShard is the index of one shard alone, which misses no other.
func IndexOfShard(s Suite) Index {
	tally := TallyOf(s.Cases)
	index := Index{
		Version: SuiteVersion, Night: s.Night, Tally: tally, Notes: s.Notes, Cases: s.Cases,
		Suites: []MergedSuite{{ID: s.ID, Runtime: s.Runtime, Shards: s.Shard.Count, Tally: tally}},
	}
	if s.Shard.Count > 1 {
		index.Notes = append(slices.Clip(s.Notes), fmt.Sprintf("This is shard %v alone; checker report merges it with the others.", s.Shard))
	}
	return index
}

// Index merges the shards of a night, or of the latest if it is empty.
func (st Stored) Index(night string) Index {
	byNight := map[string][]Suite{}
	latest := ""
	for _, s := range st.Suites {
		byNight[s.Night], latest = append(byNight[s.Night], s), max(latest, s.Night)
	}
	index := mergeNight(byNight[cmp.Or(night, latest)])
	index.Version, index.Night, index.Nights = SuiteVersion, cmp.Or(night, latest), nightsOf(byNight, st.Runs)
	index.Runs = append([]SuiteCase{}, st.Runs...)
	slices.SortStableFunc(index.Runs, func(a, b SuiteCase) int { return b.Started.Compare(a.Started) })
	if len(index.Gaps) > 1 {
		index.Notes = append(index.Notes, "Shards belong together only if they had the same scenarios, settings, seeds, runtime, night and release of Oncecheck.")
	}
	if night != "" && len(index.Suites) == 0 {
		index.Gaps = append(index.Gaps, "No suite of "+night+" was found.")
	}
	index.Gaps = append(index.Gaps, st.Unreadable...)
	return index
}

// mergeNight joins the shards of one night by their plans.
func mergeNight(shards []Suite) Index {
	plans := map[string][]Suite{}
	for _, s := range shards {
		plan := fmt.Sprint(s.Runtime, " ", s.ID, " ", s.Shard.Count)
		plans[plan] = append(plans[plan], s)
	}
	index := Index{Suites: []MergedSuite{}, Cases: []SuiteCase{}}
	for _, plan := range slices.Sorted(maps.Keys(plans)) {
		index.merge(plans[plan])
	}
	index.Tally = TallyOf(index.Cases)
	return index
}

// merge adds the shards of one plan. One that was run twice counts twice, so
// that a second try cannot hide what the first found.
func (x *Index) merge(shards []Suite) {
	merged := MergedSuite{ID: shards[0].ID, Runtime: shards[0].Runtime, Shards: shards[0].Shard.Count}
	var cases []SuiteCase
	found := map[int]bool{}
	for _, s := range shards {
		found[s.Shard.Index] = true
		cases, x.Notes = append(cases, s.Cases...), append(x.Notes, s.Notes...)
	}
	slices.SortStableFunc(cases, func(a, b SuiteCase) int { return cmp.Compare(a.Number, b.Number) })
	merged.Tally = TallyOf(cases)
	var names []string
	for i := 1; i <= merged.Shards; i++ {
		if !found[i] {
			merged.Missing, names = append(merged.Missing, i), append(names, Shard{i, merged.Shards}.String())
		}
	}
	if len(names) > 0 {
		x.Gaps = append(x.Gaps, fmt.Sprintf("The %s is missing %s: %s.", merged.Name(), words.Count(len(names), "shard"), words.Clip(1000, strings.Join(names, ", "))))
	}
	x.Suites, x.Cases = append(x.Suites, merged), append(x.Cases, cases...)
}

// Name tells the suite from others of its night.
func (s MergedSuite) Name() string { return "suite " + s.ID + " (" + s.Runtime + ")" }

// Verdict is a pass only if nothing is missing and every case of the night held.
func (x Index) Verdict() checkers.Verdict {
	switch {
	case x.Surprises > 0:
		return checkers.Fail
	case x.Gravest() == Held && len(x.Gaps) == 0:
		return checkers.Pass
	default:
		return checkers.Inconclusive
	}
}

func nightsOf(suites map[string][]Suite, runs []SuiteCase) []Night {
	byDate := map[string]Night{}
	for date, shards := range suites {
		merged := mergeNight(shards)
		night := Night{cases: merged.Cases}
		for _, s := range merged.Suites {
			night.MissingShards += len(s.Missing)
		}
		byDate[date] = night
	}
	for _, run := range runs {
		if date := run.Started.UTC().Format(time.DateOnly); !run.Started.IsZero() {
			night := byDate[date]
			night.cases = append(night.cases, run)
			byDate[date] = night
		}
	}
	nights := []Night{}
	for _, date := range slices.Sorted(maps.Keys(byDate)) {
		night := byDate[date]
		night.Date, night.Tally = date, TallyOf(night.cases)
		nights = append(nights, night)
	}
	return nights
}

// Headline is the index in a word or two.
func (x Index) Headline() string {
	switch {
	case x.Verdict() == checkers.Fail:
		return counted(x.Surprises, "surprise")
	case x.Verdict() == checkers.Inconclusive:
		return "Incomplete"
	case len(x.Suites) == 0:
		return counted(len(x.Runs), "stored run")
	default:
		return "As expected"
	}
}

// Sentence counts the night's cases or, with no suite, the other runs.
func (x Index) Sentence() string {
	if len(x.Suites) > 0 || len(x.Runs) == 0 {
		return x.Tally.Sentence()
	}
	verdicts := map[checkers.Verdict]int{}
	for _, run := range x.Runs {
		verdicts[run.Verdict]++
	}
	return words.Number(verdicts[checkers.Pass]) + " passed, " + words.Number(verdicts[checkers.Fail]) + " failed, " + words.Number(verdicts[checkers.Inconclusive]) + " inconclusive."
}

// Troubles lists the cases that were begun and did not hold, the gravest first.
func (x Index) Troubles() []SuiteCase {
	return gravestFirst(slices.DeleteFunc(slices.Clone(x.Cases), func(c SuiteCase) bool { return c.Status == Held || c.Status == NotRun }))
}

func gravestFirst(cases []SuiteCase) []SuiteCase {
	slices.SortStableFunc(cases, func(a, b SuiteCase) int { return a.Status.gravity() - b.Status.gravity() })
	return cases
}

// Unrun names the cases that were not run, one line for each scenario and its settings.
func (x Index) Unrun() []string {
	var variants []string
	seeds := map[string][]uint64{}
	for _, c := range x.Cases {
		if variant := c.Variant(); c.Status == NotRun {
			if seeds[variant] == nil {
				variants = append(variants, variant)
			}
			seeds[variant] = append(seeds[variant], c.Seed)
		}
	}
	for i, variant := range variants {
		word := ", seeds "
		if len(seeds[variant]) == 1 {
			word = ", seed "
		}
		variants[i] += word + words.Clip(longestSentence, inRanges(seeds[variant]))
	}
	return variants
}

// inRanges writes numbers as in "1, 4–9".
func inRanges(numbers []uint64) string {
	var parts []string
	for from, to := 0, 0; from < len(numbers); from = to + 1 {
		for to = from; to+1 < len(numbers) && numbers[to+1] == numbers[to]+1; {
			to++
		}
		part := strconv.FormatUint(numbers[from], 10)
		if to > from {
			part += "–" + strconv.FormatUint(numbers[to], 10)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
