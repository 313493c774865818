package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// SuiteVersion is the format of suite.json and index.json.
const SuiteVersion = 1

// Status says how a run went, measured by what was expected of it.
type Status string

// Statuses.
const (
	// Held means that the run came out as expected.
	Held Status = "held"
	// Surprise means that it passed or failed, but not as expected.
	Surprise Status = "surprise"
	// Undecided means that it could not be made, or was inconclusive against
	// the expectation.
	Undecided Status = "undecided"
	// NotRun means that the suite ended before the run did.
	NotRun Status = "not-run"
)

// gravity orders the statuses, the gravest first.
func (s Status) gravity() int { return slices.Index([]Status{Surprise, Undecided, NotRun, Held}, s) }

// Words is the status as a sentence has it.
func (s Status) Words() string { return strings.ReplaceAll(string(s), "-", " ") }

// Shard is one of Count parts of a suite, numbered from 1.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// MostShards bounds [Shard.Count].
const MostShards = 10_000

// Valid says whether there is such a shard.
func (s Shard) Valid() bool { return 1 <= s.Index && s.Index <= s.Count && s.Count <= MostShards }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Suite is the record of one shard of a suite, which may be the only one.
type Suite struct {
	Version int `json:"version"`
	// ID is a digest of the whole suite's plan, and so the same in all its shards.
	ID    string `json:"id"`
	Shard Shard  `json:"shard"`
	// Night is the date under which the suite counts in trends.
	Night   string    `json:"night"`
	Started time.Time `json:"started"`
	// Runtime is the one that was asked for.
	Runtime string `json:"runtime"`
	Tally
	Notes []string    `json:"notes,omitempty"`
	Cases []SuiteCase `json:"cases"`
}

// SuiteCase is one scenario under one choice of settings and one seed.
type SuiteCase struct {
	// Number is its place in the whole suite, from 1. A run outside a suite has none.
	Number   int    `json:"number,omitempty"`
	Scenario string `json:"scenario"`
	// Settings holds what a matrix set, as in "queue.lease=1s".
	Settings []string `json:"settings,omitempty"`
	Seed     uint64   `json:"seed"`
	Status   Status   `json:"status"`
	// Problems says why the status is not Held.
	Problems []string `json:"problems,omitempty"`
	// Digest is nil unless a run was made and judged.
	*Digest
	// Folder is where the run is stored. In a suite, it lies directly in the suite's own.
	Folder Folder `json:"folder,omitempty"`
	// Replay is the command that repeats a suite's run that did not hold.
	Replay string  `json:"replay,omitempty"`
	Shrunk *Shrunk `json:"shrunk,omitempty"`
}

// Digest is as much of a [Summary] as an index shows.
type Digest struct {
	Run       string            `json:"run,omitempty"`
	Started   time.Time         `json:"started,omitzero"`
	Duration  time.Duration     `json:"duration"`
	Broker    string            `json:"broker,omitempty"`
	Server    history.Server    `json:"server"`
	Guarantee history.Guarantee `json:"guarantee"`
	Verdict   checkers.Verdict  `json:"verdict"`
	// Verdicts holds the verdict by each guarantee that the run was judged against.
	Verdicts  Verdicts              `json:"verdicts"`
	Counts    checkers.Counts       `json:"counts"`
	Anomalies map[checkers.Kind]int `json:"anomalies,omitempty"`
	// Places names, for each kind, the destinations that show it, where a run has several.
	Places map[checkers.Kind][]string `json:"places,omitempty"`
	// P99 is the 99th percentile of the latency from end to end.
	P99 time.Duration `json:"p99,omitempty"`
	// Consumer says that the run tested a user's consumer, and not the broker.
	Consumer bool `json:"consumer,omitempty"`
}

func digestOf(s Summary) *Digest {
	var places map[checkers.Kind][]string
	for _, f := range s.Findings {
		if f.Destination != "" && !slices.Contains(places[f.Kind], f.Destination) {
			if places == nil {
				places = map[checkers.Kind][]string{}
			}
			places[f.Kind] = append(places[f.Kind], f.Destination)
		}
	}
	return &Digest{
		Places: places,
		Run:    s.Run, Started: s.Started, Duration: s.Duration, Broker: s.Broker, Server: s.Server, Guarantee: s.Guarantee,
		Verdict: s.Verdict, Verdicts: Verdicts{s.Guarantee: s.Verdict}, Counts: s.Counts, Anomalies: s.Anomalies, P99: s.Latency.EndToEnd.P99,
	}
}

// Verdicts is what one history comes to under several guarantees.
type Verdicts map[history.Guarantee]checkers.Verdict

// ShrunkFile holds, in the folder of a surprise, the scenario that it was shrunk to.
const ShrunkFile = "shrunk.yaml"

// Shrunk tells what came of shrinking a surprise.
type Shrunk struct {
	// Outcome says it in sentences, also where there is no smaller scenario.
	Outcome string `json:"outcome"`
	// Command runs the smaller scenario, if there is one.
	Command string `json:"command,omitempty"`
}

// Settle fills in a case from its run. A run with no expectation is expected to pass.
func (c *SuiteCase) Settle(s Summary) {
	c.Digest = digestOf(s)
	expected := cmp.Or(s.Expected, &Expectation{Verdict: checkers.Pass})
	switch {
	case s.Verdict == expected.Verdict && len(expected.Surprises) == 0:
		c.Status, c.Problems = Held, nil
	case s.Verdict == checkers.Inconclusive && expected.Verdict != checkers.Inconclusive:
		c.Status, c.Problems = Undecided, s.Reasons
	default:
		c.Status, c.Problems = Surprise, slices.Concat(expected.Surprises, s.Reasons[:min(len(s.Reasons), 1)])
	}
	c.place(s.Folder)
}

// place sets the case's folder, and the commands that name it.
func (c *SuiteCase) place(folder Folder) {
	c.Folder, c.Replay = folder, ""
	if c.Number > 0 && c.Status != Held && c.Digest != nil {
		c.Replay = "checker replay " + words.ShellWord(string(folder))
	}
	if c.Shrunk != nil && c.Shrunk.Command != "" {
		c.Shrunk.Command = ShrunkCommand(folder)
	}
}

// ShrunkCommand runs the [ShrunkFile] of a folder.
func ShrunkCommand(folder Folder) string {
	return "checker run " + words.ShellWord(folder.Path(ShrunkFile))
}

// Variant names the scenario with its settings.
func (c SuiteCase) Variant() string {
	return strings.Join(append([]string{cmp.Or(c.Scenario, "unnamed")}, c.Settings...), " ")
}

// Name tells the case from the others of its suite.
func (c SuiteCase) Name() string { return fmt.Sprintf("%s, seed %d", c.Variant(), c.Seed) }

// Found counts the anomalies in words, or is empty.
func (d *Digest) Found() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(d.Anomalies)) {
		parts = append(parts, fmt.Sprintf("%d %s%s", d.Anomalies[kind], kind, words.Aside(someOf(d.Places[kind], func(string) string { return "" }))))
	}
	return strings.Join(parts, ", ")
}

// Tally counts cases by their status.
type Tally struct {
	Held      int `json:"held"`
	Surprises int `json:"surprises"`
	Undecided int `json:"undecided"`
	NotRun    int `json:"not_run"`
}

// TallyOf counts cases.
func TallyOf(cases []SuiteCase) (t Tally) {
	for _, c := range cases {
		t.add(c.Status)
	}
	return t
}

func (t *Tally) add(status Status) {
	switch status {
	case Held:
		t.Held++
	case Surprise:
		t.Surprises++
	case NotRun:
		t.NotRun++
	default:
		t.Undecided++
	}
}

// Total is the number of cases.
func (t Tally) Total() int { return t.Held + t.Surprises + t.Undecided + t.NotRun }

// Gravest is the gravest status that was counted.
func (t Tally) Gravest() Status {
	switch {
	case t.Surprises > 0:
		return Surprise
	case t.Undecided > 0:
		return Undecided
	case t.NotRun > 0:
		return NotRun
	default:
		return Held
	}
}

// Sentence says the tally in words.
func (t Tally) Sentence() string {
	sentence := fmt.Sprintf("%d of %s came out as expected; %s, %d undecided", t.Held, words.Count(t.Total(), "run"), words.Count(t.Surprises, "surprise"), t.Undecided)
	if t.NotRun > 0 {
		sentence += fmt.Sprintf(", %d not run", t.NotRun)
	}
	return sentence + "."
}
