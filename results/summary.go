package results

import (
	"encoding/json"
	"io"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
)

// SummaryVersion is the format of summary.json.
const SummaryVersion = 1

// Summary is a judged history and what it was made against.
type Summary struct {
	Version  int            `json:"version"`
	Run      string         `json:"run,omitempty"`
	Scenario string         `json:"scenario,omitempty"`
	Seed     uint64         `json:"seed"`
	Started  time.Time      `json:"started,omitzero"`
	Broker   string         `json:"broker,omitempty"`
	Server   history.Server `json:"server"`
	checkers.Result
	// Sweep has the cases of a consumer's test, and is nil for any other run.
	Sweep *sweep.Report `json:"sweep,omitempty"`
	// Folder is where the run is stored, if it is.
	Folder Folder `json:"folder,omitempty"`

	// Path is where the history was read from.
	Path string `json:"-"`

	// The rest comes from the scenario, where there is one.

	Description string       `json:"description,omitempty"`
	Expected    *Expectation `json:"expected,omitempty"`
	// Settings is the resolved scenario, as YAML.
	Settings string `json:"-"`
}

// Expectation is what a scenario said would happen, and whether it did.
type Expectation struct {
	Verdict checkers.Verdict `json:"verdict"`
	Why     string           `json:"why,omitempty"`
	Fix     string           `json:"fix,omitempty"`
	// Surprises lists the ways in which the run differed.
	Surprises []string `json:"surprises,omitempty"`
}

// Summarise joins a judgement with the header of the history that it came from.
func Summarise(header history.Header, judged judge.Judgement) Summary {
	return Summary{
		Version: SummaryVersion, Run: header.Run, Scenario: header.Scenario, Seed: header.Seed,
		Started: header.Started, Broker: header.Broker, Server: header.Server, Result: judged.Result, Sweep: judged.Sweep,
	}
}

// WriteJSON writes a value as indented JSON.
func WriteJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
