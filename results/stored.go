package results

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/history/jepsen"
)

// Open opens the history of a run folder, or a history file: Jepsen's if its
// name ends in .edn, and otherwise ours.
func Open(path string) (history.Reader, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = Folder(path).Path(HistoryFile)
	}
	if strings.EqualFold(filepath.Ext(path), ".edn") {
		return jepsen.Open(path)
	}
	return history.Open(path)
}

// Judge checks a stored history against a guarantee, or against its own.
func Judge(path string, guarantee history.Guarantee) (Summary, error) {
	source, err := Open(path)
	if err != nil {
		return Summary{}, err
	}
	judged, err := judge.Check(source, guarantee)
	summary := Summarise(source.Header(), judged)
	summary.Path = path
	return summary, err
}
