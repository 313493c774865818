package results

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
)

func TestAFileAppearsWholeOrNotAtAll(t *testing.T) {
	folder, long := Folder(t.TempDir()), strings.Repeat("x", 1<<20)
	failure := errors.New("cut short")
	for _, outcome := range []error{failure, nil} {
		err := folder.Create(SummaryFile, func(w io.Writer) error {
			_, _ = io.WriteString(w, long)
			// This is what a kill would leave.
			if _, err := os.Stat(folder.Path(SummaryFile)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("the file is there before it is whole: %v", err)
			}
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Fatalf("got %v, want %v", err, outcome)
		}
	}
	entries, _ := os.ReadDir(string(folder))
	if text, _ := os.ReadFile(folder.Path(SummaryFile)); string(text) != long || len(entries) != 1 {
		t.Errorf("the folder holds %v, and the file %d bytes", entries, len(text))
	}
}

func TestOfTwoWritersTheFirstToFinishKeepsTheFile(t *testing.T) {
	folder := Folder(t.TempDir())
	err := folder.Create(SummaryFile, func(io.Writer) error { return folder.Put(SummaryFile, []byte("first")) })
	if text, _ := os.ReadFile(folder.Path(SummaryFile)); !errors.Is(err, fs.ErrExist) || string(text) != "first" {
		t.Errorf("got %v, and the file holds %q", err, text)
	}
}

func TestARunWithoutASummaryIsNamed(t *testing.T) {
	for file, want := range map[string]checkers.Verdict{HistoryFile: checkers.Inconclusive, ScheduleFile: checkers.Inconclusive, ScenarioFile: checkers.Pass} {
		suite, run := Folder(t.TempDir()), Folder(t.TempDir())
		if err := errors.Join(suite.SaveSuite(madeUpShard("2027-01-01", wholeSuite, Held)), run.Put(file, nil)); err != nil {
			t.Fatal(err)
		}
		stored, err := Collect([]string{string(suite), string(run)})
		index := stored.Index("")
		if named := strings.Contains(index.Text(), string(run)+" has no summary.json"); err != nil || index.Verdict() != want || named == (want == checkers.Pass) {
			t.Errorf("with only %s: %v, %v\n%s", file, index.Verdict(), err, index.Text())
		}
	}
}
