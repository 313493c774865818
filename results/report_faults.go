package results

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
)

// The report lists so many; summary.json has them all.
const (
	mostFaultKinds = 16
	mostFaults     = 200
	mostOutages    = 20
	mostNames      = 6
)

// faultIndex holds the faults in order of start, by kind and by id.
type faultIndex struct {
	all   []*checkers.Fault
	kinds []*faultKind
	byID  map[int]*checkers.Fault
}

// faultKind sums up the faults of one kind.
type faultKind struct {
	Name string
	// Missed counts those that hit nothing.
	Hits, Missed, Unhealed int
	faults                 []*checkers.Fault
	recoveries             []time.Duration
}

func indexFaults(faults []checkers.Fault) faultIndex {
	index := faultIndex{byID: make(map[int]*checkers.Fault, len(faults))}
	byName := map[string]*faultKind{}
	for i := range faults {
		f := &faults[i]
		index.all, index.byID[f.ID] = append(index.all, f), f
		name := f.Kind
		if byName[name] == nil && len(byName) >= mostFaultKinds {
			name = "other kinds"
		}
		if byName[name] == nil {
			byName[name] = &faultKind{Name: words.Clip(longestName, name)}
			index.kinds = append(index.kinds, byName[name])
		}
		byName[name].add(f)
	}
	for _, kind := range index.kinds {
		slices.Sort(kind.recoveries)
	}
	return index
}

func (k *faultKind) add(f *checkers.Fault) {
	k.faults = append(k.faults, f)
	if k.Hits += f.Hits; f.Hits == 0 {
		k.Missed++
	}
	if !f.Healed {
		k.Unhealed++
	}
	if f.Recovery != nil {
		k.recoveries = append(k.recoveries, *f.Recovery)
	}
}

// Count is the number of faults.
func (k *faultKind) Count() int { return len(k.faults) }

// Recovery is a percentile of the recovery times that are known.
func (k *faultKind) Recovery(percent int) string {
	if len(k.recoveries) == 0 {
		return "–"
	}
	return lasting(k.recoveries[(len(k.recoveries)-1)*percent/100])
}

// spansOf tells when faults were in force: for good, if they were not healed.
func spansOf(faults []*checkers.Fault) []checkers.Span {
	spans := make([]checkers.Span, len(faults))
	for i, f := range faults {
		if spans[i] = f.Span; !f.Healed {
			spans[i].End = math.MaxInt64
		}
	}
	return spans
}

type faultTables struct {
	Kinds  []*faultKind
	Listed []faultView
}

// tables lists every fault, or of too many those that matter most: the ones
// that were not healed, that the stories show, and that were slowest to get over.
func (index faultIndex) tables(findings []checkers.Finding) faultTables {
	told := map[int]bool{}
	for _, finding := range findings {
		for _, story := range finding.Examples {
			for _, f := range index.during(story) {
				told[f.ID] = true
			}
		}
	}
	const storied, unhealed = 1 << 61, 1 << 62
	listed := heaviest(index.all, mostFaults, func(f *checkers.Fault) time.Duration {
		switch {
		case !f.Healed:
			return unhealed
		case told[f.ID]:
			return storied
		case f.Recovery != nil:
			return *f.Recovery
		default:
			return 0
		}
	})
	tables := faultTables{Kinds: index.kinds}
	for _, f := range listed {
		tables.Listed = append(tables.Listed, faultView{f})
	}
	return tables
}

// LongestOutages lists every outage, or of too many the longest.
func (r report) LongestOutages() []outageView {
	var views []outageView
	length := func(o checkers.Outage) time.Duration { return o.End - o.Start }
	for _, outage := range heaviest(r.Outages, mostOutages, length) {
		views = append(views, outageView{outage, length(outage)})
	}
	return views
}

type outageView struct {
	checkers.Outage
	Length time.Duration
}

// heaviest keeps the n items of most weight, in their order.
func heaviest[T any](items []T, n int, weight func(T) time.Duration) []T {
	if len(items) <= n {
		return items
	}
	weights, order := make([]time.Duration, len(items)), make([]int, len(items))
	for i, item := range items {
		weights[i], order[i] = weight(item), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	slices.Sort(order[:n])
	kept := make([]T, n)
	for i := range kept {
		kept[i] = items[order[i]]
	}
	return kept
}

// faultView puts a fault into words.
type faultView struct{ *checkers.Fault }

// Name is its kind and its number.
func (f faultView) Name() string { return words.Clip(longestName, f.Kind) + " #" + strconv.Itoa(f.ID) }

// Length is how long it lasted.
func (f faultView) Length() time.Duration { return f.End - f.Start }

// Ending says when it was healed.
func (f faultView) Ending() string {
	if !f.Healed {
		return "never healed"
	}
	return "until " + words.Seconds(f.End)
}

// Target names whom it could touch.
func (f faultView) Target() string {
	return cmp.Or(someOf(f.Clients, func(string) string { return "" }), "every client")
}

// Manner gives its direction and its settings.
func (f faultView) Manner() string {
	direction := strings.Replace(f.Direction, "-", " the ", 1)
	if direction == "both" {
		direction = "both ways"
	}
	return words.Clip(2*longestName, strings.Trim(direction+", "+f.Detail, ", "))
}

// Victims divides its hits by client or node.
func (f faultView) Victims() string {
	return someOf(slices.Sorted(maps.Keys(f.Hit)), func(name string) string { return " × " + words.Number(f.Hit[name]) })
}

// someOf lists the first few names, each with its suffix, and counts the rest.
func someOf(names []string, suffix func(name string) string) string {
	var shown []string
	for _, name := range names[:min(len(names), mostNames)] {
		shown = append(shown, words.Clip(longestName, name)+suffix(name))
	}
	list := strings.Join(shown, ", ")
	if rest := len(names) - len(shown); rest > 0 {
		list += " and " + words.Number(rest) + " more"
	}
	return list
}
