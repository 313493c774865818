package runner

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/history/jepsen"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// Open opens the history of a run folder, or a history file: Jepsen's if its
// name ends in .edn, and otherwise ours.
func Open(path string) (history.Reader, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = results.Folder(path).Path(results.HistoryFile)
	}
	if strings.EqualFold(filepath.Ext(path), ".edn") {
		return jepsen.Open(path)
	}
	return history.Open(path)
}

// Judge checks a stored history against a guarantee, or against its own.
func Judge(path string, guarantee history.Guarantee) (results.Summary, error) {
	source, err := Open(path)
	if err != nil {
		return results.Summary{}, err
	}
	judged, err := judge.Check(source, guarantee)
	summary := results.Summarise(source.Header(), judged)
	summary.Path = path
	return summary, err
}

// Recall returns the scenario that repeats a stored run, with each fault pinned
// to its stored time and targets, and the runtime that the run used.
func Recall(folder results.Folder) (scenario.Scenario, servers.Runtime, error) {
	s, err := scenario.Load(folder.Path(results.ScenarioFile))
	if err != nil {
		return s, "", err
	}
	if s.Nemesis.Faults, err = scenario.LoadSchedule(folder.Path(results.ScheduleFile)); err != nil {
		return s, "", err
	}
	source, err := Open(string(folder))
	if err != nil {
		return s, "", err
	}
	return s, servers.Runtime(source.Header().Server.Runtime), nil
}
