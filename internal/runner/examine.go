package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/results"
)

// JudgeByEach returns what a judged history comes to under every guarantee.
func JudgeByEach(judged results.Summary) (results.Verdicts, error) {
	verdicts := results.Verdicts{judged.Guarantee: judged.Verdict}
	for _, guarantee := range history.Guarantees() {
		if guarantee != judged.Guarantee {
			other, err := results.Judge(judged.Path, guarantee)
			if err != nil {
				return verdicts, err
			}
			verdicts[guarantee] = other.Verdict
		}
	}
	return verdicts, nil
}

// Examine is [results.Judge], with all else that a comparison needs of a run.
func Examine(path string, guarantee history.Guarantee) (run results.ComparedRun, err error) {
	if run.Summary, err = results.Judge(path, guarantee); errors.As(err, new(*checkers.ContradictionError)) {
		return run, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return run, err
	}
	if run.Verdicts, err = JudgeByEach(run.Summary); err != nil {
		return run, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		run.Folder = results.Folder(path)
	}
	source, err := results.Open(path)
	if err != nil {
		return run, err
	}
	if run.Fates, err = judge.Fates(source); err != nil || run.Folder == "" || run.Sweep != nil {
		return run, err
	}
	if _, err := os.Stat(run.Folder.Path(results.ScenarioFile)); errors.Is(err, fs.ErrNotExist) {
		return run, nil
	}
	s, err := scenario.Load(run.Folder.Path(results.ScenarioFile))
	if err == nil {
		run.Keys, err = s.Keys()
	}
	return run, err
}
