package results

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The files of a suite's folder, beside its runs. An index has the last four.
const (
	SuiteFile = "suite.json"
	// journalFile holds the cases that have ended since suite.json was written,
	// one a line, so that a suite which is killed loses none.
	journalFile   = "journal.jsonl"
	IndexPageFile = "index.html"
	JUnitFile     = "junit.xml"
	MarkdownFile  = "summary.md"
	IndexFile     = "index.json"
)

// SaveSuite writes a suite's record, in place of any earlier one and its journal.
func (f Folder) SaveSuite(s Suite) error {
	if err := f.replace(SuiteFile, func(w io.Writer) error { return WriteJSON(w, s) }); err != nil {
		return err
	}
	if err := os.Remove(f.Path(journalFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SaveCase adds what has become of a case to the record of its suite.
func (f Folder) SaveCase(c SuiteCase) error {
	journal, err := os.OpenFile(f.Path(journalFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	end, err := journal.Seek(0, io.SeekEnd)
	if err == nil {
		if err = json.NewEncoder(journal).Encode(c); err != nil {
			// Half a line, as a full disk leaves it, would spoil any that came after it.
			_ = os.Truncate(journal.Name(), end)
		}
	}
	return errors.Join(err, journal.Close())
}

// ReadSuite reads a suite's record, finished or not, wherever it has been moved to.
func (f Folder) ReadSuite() (s Suite, err error) {
	if err := f.readJSON(SuiteFile, &s); err != nil {
		return s, err
	}
	_, badNight := time.Parse(time.DateOnly, s.Night)
	if s.Version != SuiteVersion || !s.Shard.Valid() || badNight != nil {
		return s, fmt.Errorf("%s: this is not a suite's record in format %d", f.Path(SuiteFile), SuiteVersion)
	}
	if err := f.readJournal(s.Cases); err != nil {
		return s, err
	}
	for i := range s.Cases {
		c := &s.Cases[i]
		if c.Status.gravity() < 0 || c.Number < 1 {
			return s, fmt.Errorf("%s: no case has the number %d and the status %q", f.Path(SuiteFile), c.Number, c.Status)
		}
		if c.Folder != "" {
			c.place(Folder(f.Path(filepath.Base(string(c.Folder)))))
		}
	}
	s.Tally = TallyOf(s.Cases)
	return s, nil
}

// readJournal brings cases, which are in the order of their numbers, up to date.
func (f Folder) readJournal(cases []SuiteCase) error {
	journal, err := os.Open(f.Path(journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer journal.Close()
	for decoder := json.NewDecoder(bufio.NewReader(journal)); ; {
		var c SuiteCase
		// A line that was cut off leaves its case as not run.
		if err := decoder.Decode(&c); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", journal.Name(), err)
		}
		if i, found := slices.BinarySearchFunc(cases, c.Number, func(c SuiteCase, number int) int { return c.Number - number }); found {
			cases[i] = c
		}
	}
}

func (f Folder) readJSON(file string, into any) error {
	text, err := os.ReadFile(f.Path(file))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", f.Path(file), err)
	}
	return nil
}

// SaveIndex writes an index for people, for test reporters and for a CI job's page.
func (f Folder) SaveIndex(index Index) error {
	return errors.Join(
		f.replace(IndexPageFile, func(w io.Writer) error { return index.WritePage(w, f) }),
		f.replace(JUnitFile, index.WriteJUnit),
		f.replace(MarkdownFile, index.WriteMarkdown),
	)
}
