package verify

import (
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/results"
)

// Judge checks the history of a sweep, which was read from path, against a
// guarantee or else its own.
func Judge(source history.Source, path string, guarantee history.Guarantee) (results.Verification, error) {
	result, report, err := sweep.Check(source, guarantee)
	v := results.Verification{Summary: results.Summarise(source.Header(), result), Sweep: report}
	v.Source = path
	return v, err
}

// Recall returns the spec that repeats a stored test.
func Recall(folder results.Folder) (Spec, error) {
	spec, err := Load(folder.Path(results.ScenarioFile))
	if err != nil {
		return spec, err
	}
	err = spec.restoreSecrets()
	return spec, err
}
