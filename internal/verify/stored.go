package verify

import "github.com/oncecheck/oncecheck/results"

// Recall returns the spec that repeats a stored test.
func Recall(folder results.Folder) (Spec, error) {
	spec, err := Load(folder.Path(results.ScenarioFile))
	if err != nil {
		return spec, err
	}
	err = spec.restoreSecrets()
	return spec, err
}
