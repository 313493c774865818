package suite_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

// brief is a small scenario. Its fault waits for a message to have come all the
// way, so that there is traffic however slow the machine.
const brief = `
broker: sqs
duration: 1s
queue: {lease: 1s}
producers: {count: 1, rate: 5, timeout: 1m}
consumers: {count: 1, timeout: 1m}
nemesis: {faults: [{kind: cut, at: 0s, on: ack-reply}]}
`

func briefSuite(t *testing.T, seeds int, matrix ...string) suite.Suite {
	t.Helper()
	base, err := scenario.Parse("brief", []byte(brief))
	must(t, err)
	s := suite.Suite{
		Scenarios: []scenario.Scenario{base}, Seeds: seeds, Where: servers.Where{Runtime: servers.Builtin}, Parallel: 8,
		Night: "2027-01-02", Folder: results.Folder(t.TempDir()),
	}
	for _, text := range matrix {
		axis, err := scenario.ParseAxis(text)
		must(t, err)
		s.Matrix = append(s.Matrix, axis)
	}
	return s
}

func run(t *testing.T, s suite.Suite) results.Suite {
	t.Helper()
	record, err := s.Run(t.Context())
	must(t, err)
	return record
}

func outcomes(cases []results.SuiteCase) (lines []string) {
	for _, c := range cases {
		lines = append(lines, c.Name()+": "+string(c.Status))
	}
	return lines
}

func TestFourShardsMergedHoldTheCasesOfOneWholeRun(t *testing.T) {
	t.Parallel()
	dirs := make([]string, 5)
	var running sync.WaitGroup
	for i := range dirs {
		s := briefSuite(t, 3, "consumers.ack=after,before")
		if dirs[i] = string(s.Folder); i > 0 {
			s.Shard = results.Shard{Index: i, Count: 4}
		}
		running.Go(func() {
			if _, err := s.Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	indexOf := func(dirs ...string) results.Index {
		stored, err := results.Collect(dirs)
		must(t, err)
		return stored.Index("")
	}
	whole, merged := indexOf(dirs[0]), indexOf(dirs[1:]...)
	if diff := cmp.Diff(outcomes(whole.Cases), outcomes(merged.Cases)); diff != "" || len(merged.Gaps) > 0 {
		t.Errorf("%q; cases (-whole +merged):\n%s", merged.Gaps, diff)
	}
	if want := (results.Tally{Held: 3, Surprises: 3}); merged.Tally != want {
		t.Errorf("got %q, want %+v", outcomes(merged.Cases), want)
	}
	if gaps := indexOf(dirs[1], dirs[2], dirs[4]).Gaps; len(gaps) != 1 || !strings.Contains(gaps[0], "missing 1 shard: 3/4") {
		t.Errorf("without the third shard: %q", gaps)
	}
}

func TestInterruptedSuiteGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	s := briefSuite(t, 3)
	s.Parallel = 1
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	second := s
	s.Report = func(text string) {
		if !strings.HasPrefix(text, "held") {
			return
		}
		if _, err := second.Run(ctx); err == nil || !strings.Contains(err.Error(), "another suite is running") {
			t.Errorf("a second suite in the same folder: %v", err)
		}
		interrupt()
	}
	first, err := s.Run(ctx)
	must(t, err)
	if first.Tally != (results.Tally{Held: 1, NotRun: 2}) || results.IndexOfShard(first).Verdict() != checkers.Inconclusive {
		t.Fatalf("after the interrupt: %q", outcomes(first.Cases))
	}

	other := second
	other.Seeds++
	if _, err := other.Run(t.Context()); !errors.Is(err, results.ErrFolderInUse) {
		t.Errorf("another suite in the same folder: %v", err)
	}
	second.Parallel = 2
	if resumed := run(t, second); resumed.Tally != (results.Tally{Held: 3}) || resumed.Cases[0].Run != first.Cases[0].Run {
		t.Errorf("after resuming: %q, beginning with run %s in place of %s", outcomes(resumed.Cases), resumed.Cases[0].Run, first.Cases[0].Run)
	}
	if _, err := second.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "finished") {
		t.Errorf("a finished suite once more: %v", err)
	}
}

func TestBudgetPassesOverWhatCannotFitAndNamesIt(t *testing.T) {
	t.Parallel()
	s := briefSuite(t, 1, "duration=1s,2h")
	s.Budget = time.Hour
	index := results.IndexOfShard(run(t, s))
	if index.Tally != (results.Tally{Held: 1, NotRun: 1}) || index.Verdict() != checkers.Inconclusive || !strings.Contains(index.Text(), "Not run: brief duration=2h, seed 1") {
		t.Error(index.Text())
	}
}

// The drain waits out the lease, so the run is inconclusive when it is cut short.
func TestRunThatTheBudgetCutsShortNeverHolds(t *testing.T) {
	t.Parallel()
	s := briefSuite(t, 1, "queue.lease=1h", "expect.verdict=inconclusive")
	s.Budget = 2 * time.Second
	if c := run(t, s).Cases[0]; c.Status != results.NotRun || !strings.Contains(c.Problems[0], "budget") {
		t.Error(c.Text())
	}
}

func TestSurpriseIsShrunkOnceAndComesWithItsCommands(t *testing.T) {
	t.Parallel()
	// The runs lose messages, which half of them expect; none reorders any.
	s := briefSuite(t, 2, "consumers.ack=before", "expect={verdict: pass},{verdict: fail, anomalies: [lost, reordered]}")
	s.Shrink = true
	cases := run(t, s).Cases
	for i, want := range []string{"was shrunk to 1 fault", "seed 1 has the same cause", "nothing to shrink", "nothing to shrink"} {
		if c := cases[i]; c.Status != results.Surprise || !strings.Contains(c.Text(), want) || c.Replay != "checker replay "+words.ShellWord(string(c.Folder)) {
			t.Errorf("want %q in:\n%s", want, c.Text())
		}
	}
	if text, err := os.ReadFile(cases[0].Folder.Path(results.ShrunkFile)); err != nil || !strings.Contains(string(text), "name: brief-shrunk") {
		t.Errorf("the smaller scenario: %v\n%s", err, text)
	}
}
