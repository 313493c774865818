package runner

import (
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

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
	source, err := results.Open(string(folder))
	if err != nil {
		return s, "", err
	}
	return s, servers.Runtime(source.Header().Server.Runtime), nil
}
