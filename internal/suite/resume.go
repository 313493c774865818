package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

// lockFile is held by the process that runs the suite, and free once that has
// ended in whatever way.
const lockFile = ".lock"

// openFolder takes the suite's folder for this process, and takes up the record
// in it if there is one.
func (e *execution) openFolder() (unlock func(), err error) {
	if !e.has(lockFile) && !e.has(results.SuiteFile) {
		if _, err := results.NewFolder(string(e.Folder)); err != nil {
			return nil, err
		}
	}
	lock := flock.New(e.Folder.Path(lockFile), flock.SetPermissions(0o644))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("take the results folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another suite is running in %s: %w", e.Folder, results.ErrFolderInUse)
	}
	if e.has(results.SuiteFile) {
		err = e.resume()
	}
	if err == nil {
		err = e.Folder.SaveSuite(e.record)
	}
	unlock = func() { _ = lock.Unlock() }
	if err != nil {
		unlock()
	}
	return unlock, err
}

func (e *execution) has(file string) bool {
	_, err := os.Stat(e.Folder.Path(file))
	return err == nil
}

// resume refuses a suite that has ended: its old results would pass for new ones.
func (e *execution) resume() error {
	stored, err := e.Folder.ReadSuite()
	reopenUnmade(&stored)
	sameCase := func(a, b results.SuiteCase) bool { return a.Number == b.Number }
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", err, results.ErrFolderInUse)
	case stored.ID != e.record.ID || stored.Shard != e.record.Shard || !slices.EqualFunc(stored.Cases, e.record.Cases, sameCase):
		return fmt.Errorf("%s holds a suite with other scenarios, settings, seeds, runtime, shard or release: %w", e.Folder, results.ErrFolderInUse)
	case stored.NotRun == 0 && e.has(results.IndexPageFile) && (!e.Shrink || !slices.ContainsFunc(stored.Cases, awaitsShrinking)):
		return fmt.Errorf("%s holds this suite, finished: %w", e.Folder, results.ErrFolderInUse)
	}
	e.record = stored
	e.report("Resuming: %d of %s were made before\n", stored.Total()-stored.NotRun, words.Count(stored.Total(), "run"))
	// The index is written last, so a suite that lacks one has not finished.
	if err := os.Remove(e.Folder.Path(results.IndexPageFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// reopenUnmade has the runs made again that ended in an error, such as a full
// disk. One with a verdict stands, so that a second try can hide nothing.
func reopenUnmade(s *results.Suite) {
	for i := range s.Cases {
		if c := &s.Cases[i]; c.Status == results.Undecided && c.Digest == nil {
			s.Notes = append(s.Notes, fmt.Sprintf("An earlier try at %s could not be made: %s", c.Name(), strings.Join(c.Problems, "; ")))
			c.Status, c.Problems = results.NotRun, nil
		}
	}
	s.Tally = results.TallyOf(s.Cases)
}

// folderFor returns a new folder's path, beside whatever earlier tries left.
func (e *execution) folderFor(c results.SuiteCase) string {
	first := e.Folder.Path(fmt.Sprintf("%03d-%s-seed-%d", c.Number, results.FileName(c.Variant()), c.Seed))
	for dir, try := first, 2; ; dir, try = fmt.Sprint(first, "-try-", try), try+1 {
		if _, err := os.Lstat(dir); err != nil {
			return dir
		}
	}
}
