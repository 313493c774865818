package results

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/words"
)

// LogsDir is the folder of a run that holds what the consumer printed.
const LogsDir = "consumer-logs"

// Verification is the summary of a consumer's test. Its counts of lost and
// duplicated are of effects.
type Verification struct {
	Summary
	// Command is the consumer's.
	Command []string `json:"command,omitempty"`
	// Output holds the last lines of a consumer that could not be made to work.
	Output []string `json:"output,omitempty"`
	// ExistingDatabase says that a replay has to name the database again.
	ExistingDatabase bool `json:"existing_database,omitempty"`
	// Flags are the others that a replay has to be given again.
	Flags []string `json:"flags,omitempty"`
}

// SaveVerification writes the summary and the report of a consumer's test.
func (f Folder) SaveVerification(v Verification) error {
	if err := f.Create(SummaryFile, func(w io.Writer) error { return WriteJSON(w, v) }); err != nil {
		return err
	}
	return f.Create(ReportFile, func(w io.Writer) error { return WriteVerification(w, v) })
}

// PutLog keeps what the consumer printed in a case.
func (f Folder) PutLog(caseName, text string) error {
	if err := os.MkdirAll(f.Path(LogsDir), 0o755); err != nil {
		return err
	}
	return f.Put(filepath.Join(LogsDir, strings.ReplaceAll(caseName, "@", "-")+".log"), []byte(text))
}

// Repeat returns the command that runs one case again.
func (v Verification) Repeat(c sweep.Case) string {
	run := string(v.Folder)
	if v.Settings == "" {
		run = v.Path
	}
	name := c.Name
	if plain := strings.Replace(name, "@", "", 1); words.ShellWord(plain) != plain {
		name = words.ShellWord(name)
	}
	command := "checker replay " + words.ShellWord(run) + " --case " + name
	if v.Server.Runtime == "external" {
		command += " --endpoint URL"
	}
	if v.ExistingDatabase {
		command += " --existing-database DATABASE"
	}
	for _, flag := range v.Flags {
		command += " " + words.ShellWord(flag)
	}
	return command
}

// grid lays the cases out as steps by faults.
type grid struct {
	Faults []string
	Rows   []gridRow
	// Others are the cases that strike no one step.
	Others []sweep.Case
}

// gridRow has a cell for each fault, which is nil where that was not planned.
type gridRow struct {
	Step  string
	Cells []*sweep.Case
}

func gridOf(cases []sweep.Case) (g grid) {
	for _, c := range cases {
		if c.Step == "" {
			g.Others = append(g.Others, c)
		} else if !slices.Contains(g.Faults, c.Fault) {
			g.Faults = append(g.Faults, c.Fault)
		}
	}
	for _, c := range cases {
		if c.Step == "" {
			continue
		}
		// Long statements can read alike, but the names of their cases differ.
		column := slices.Index(g.Faults, c.Fault)
		row := slices.IndexFunc(g.Rows, func(r gridRow) bool {
			return slices.ContainsFunc(r.Cells, func(cell *sweep.Case) bool { return cell != nil && placeOf(*cell) == placeOf(c) })
		})
		if row < 0 {
			row, g.Rows = len(g.Rows), append(g.Rows, gridRow{Step: c.Step, Cells: make([]*sweep.Case, len(g.Faults))})
		}
		g.Rows[row].Cells[column] = &c
	}
	return g
}

func placeOf(c sweep.Case) string { return strings.TrimPrefix(c.Name, c.Fault) }

// OutcomeInWords says how a case ended, in a word or a few.
func OutcomeInWords(c sweep.Case) string {
	switch c.Outcome {
	case sweep.Passed:
		return "ok"
	case sweep.Unreached:
		return "not reached"
	case sweep.NotRun:
		return "not run"
	case sweep.Undecided:
		return "undecided"
	}
	var kinds []string
	for _, a := range c.Anomalies {
		if a.Fails && !slices.Contains(kinds, string(a.Kind)) {
			kinds = append(kinds, string(a.Kind))
		}
	}
	return strings.Join(kinds, ", ")
}
