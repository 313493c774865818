package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/oncecheck/oncecheck/internal/words"
)

// Stored is the suites and runs that some folders hold.
type Stored struct {
	Suites []Suite
	// Runs were made outside any suite.
	Runs []SuiteCase
	// Unreadable says in sentences what could not be read.
	Unreadable []string
}

// Collect searches folders, at any depth, for suites and runs. It reads one
// summary of each, and no history. What it finds twice, it takes once.
func Collect(dirs []string) (Stored, error) {
	c := collector{seen: map[string]bool{}}
	for _, dir := range dirs {
		if err := c.search(Folder(dir)); err != nil {
			return Stored{}, err
		}
	}
	for _, s := range c.Suites {
		for _, run := range s.Cases {
			if run.Digest != nil {
				c.seen[run.identity()+"in a suite"] = true
			}
		}
	}
	c.Runs = slices.DeleteFunc(c.Runs, func(run SuiteCase) bool { return c.seen[run.identity()+"in a suite"] })
	if len(c.Suites)+len(c.Runs)+len(c.Unreadable) == 0 {
		return Stored{}, fmt.Errorf("there is no %s or %s in %q", SuiteFile, SummaryFile, dirs)
	}
	return c.Stored, nil
}

type collector struct {
	Stored
	seen map[string]bool
}

// identity is the same for copies of one judgement of one run.
func (c SuiteCase) identity() string {
	return fmt.Sprintln(cmp.Or(c.Run, string(c.Folder)), c.Started, c.Guarantee)
}

func (c *collector) isNew(identity string) bool {
	seen := c.seen[identity]
	c.seen[identity] = true
	return !seen
}

// search fails only if the folder itself cannot be listed.
func (c *collector) search(folder Folder) error {
	entries, err := os.ReadDir(string(folder))
	if err != nil {
		return err
	}
	has := func(file string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == file })
	}
	if has(SuiteFile) {
		c.note(c.addSuite(folder))
		return nil
	}
	if has(SummaryFile) {
		if err := c.addRun(folder); !errors.Is(err, errHoldsRuns) {
			c.note(err)
			return nil
		}
	} else if has(HistoryFile) || has(ScheduleFile) {
		c.noteUnfinished(folder, has(HistoryFile))
	}
	for _, entry := range entries {
		if entry.IsDir() {
			c.note(c.search(Folder(folder.Path(entry.Name()))))
		}
	}
	return nil
}

var errHoldsRuns = errors.New("this is the summary of an experiment, whose runs are in the folders beside it")

func (c *collector) note(err error) {
	if err != nil {
		c.Unreadable = append(c.Unreadable, fmt.Sprintf("Could not read %v. Repair or remove it.", err))
	}
}

func (c *collector) noteUnfinished(folder Folder, hasHistory bool) {
	advice := "Remove the folder to leave it out."
	if hasHistory {
		advice = "To judge what it recorded, run: checker check " + words.ShellWord(string(folder)) + " --out NEW. Then remove the old folder."
	}
	c.Unreadable = append(c.Unreadable, fmt.Sprintf("The run in %s has no %s: it is still going, or it ended early. %s", folder, SummaryFile, advice))
}

func (c *collector) addSuite(folder Folder) error {
	s, err := folder.ReadSuite()
	if err == nil && c.isNew(fmt.Sprintln(s.ID, s.Shard, s.Started, s.Tally)) {
		c.Suites = append(c.Suites, s)
	}
	return err
}

func (c *collector) addRun(folder Folder) error {
	var s struct {
		Summary
		// Faults hides the summary's own, which can be long and are not shown.
		Faults json.RawMessage `json:"faults"`
		// Only the test of a consumer has a Sweep, and only an experiment has Steps.
		Sweep json.RawMessage `json:"sweep"`
		Steps json.RawMessage `json:"steps"`
	}
	if err := folder.readJSON(SummaryFile, &s); err != nil {
		return err
	}
	if s.Steps != nil {
		return errHoldsRuns
	}
	if s.Version != SummaryVersion || len(s.Reasons) == 0 {
		return errors.New(folder.Path(SummaryFile) + ": this is not a run's summary in a format that this release reads")
	}
	s.Folder = folder
	run := SuiteCase{Scenario: s.Scenario, Seed: s.Seed}
	run.Settle(s.Summary)
	if run.Consumer = s.Sweep != nil; c.isNew(run.identity()) {
		c.Runs = append(c.Runs, run)
	}
	return nil
}
