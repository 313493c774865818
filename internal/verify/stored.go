package verify

import "github.com/oncecheck/oncecheck/results"

// Recall returns the spec that repeats a stored test, with its own command unless
// one is given.
func Recall(folder results.Folder, command ...string) (Spec, error) {
	spec, err := Load(folder.Path(results.ScenarioFile))
	if err != nil {
		return spec, err
	}
	if len(command) > 0 {
		spec.Command, spec.CommandGiven = command, true
	}
	err = spec.restoreSecrets()
	return spec, err
}
