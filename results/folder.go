// Package results stores and presents what a run found: the run folder, the
// summary in JSON and in words, and the HTML report.
package results

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// DefaultRoot is where runs go unless the user names a folder.
const DefaultRoot = "results/runs"

// The files of a run folder.
const (
	HistoryFile  = "history.jsonl.zst"
	SummaryFile  = "summary.json"
	ReportFile   = "report.html"
	ScenarioFile = "scenario.yaml"
	ScheduleFile = "schedule.yaml"
)

// ErrFolderInUse says that a folder already holds something.
var ErrFolderInUse = errors.New("name a new or empty folder, since results are never overwritten")

// Folder is the directory that holds one run or suite.
type Folder string

// NewFolder creates a folder, or takes an empty one.
func NewFolder(dir string) (Folder, error) {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty: %w", dir, ErrFolderInUse)
	}
	if info, _ := os.Stat(dir); info != nil && !info.IsDir() {
		return "", fmt.Errorf("%s is a file: %w", dir, ErrFolderInUse)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = tryWriting(dir)
	}
	if err != nil {
		return "", fmt.Errorf("make the results folder: %w", err)
	}
	return Folder(dir), nil
}

// tryWriting finds a read-only folder before the work whose results it is to hold.
func tryWriting(dir string) error {
	probe, err := os.CreateTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Path returns the path of a file in the folder.
func (f Folder) Path(file string) string { return filepath.Join(string(f), file) }

// Create writes a new file in the folder. It never replaces one, and the file
// appears whole or not at all, even if this process is killed.
func (f Folder) Create(file string, write func(io.Writer) error) error {
	if err := checkAbsent(f.Path(file)); err != nil {
		return err
	}
	return writeWhole(f.Path(file), write, func(draft, path string) error {
		// Unlike a rename, a link fails if another run has got there first.
		if os.Link(draft, path) == nil {
			return nil
		}
		if err := checkAbsent(path); err != nil {
			return err
		}
		return os.Rename(draft, path) // Shared folders and memory sticks may have no links.
	})
}

// replace writes a file in the folder, so that a reader finds either all of the
// old one or all of the new.
func (f Folder) replace(file string, write func(io.Writer) error) error {
	return writeWhole(f.Path(file), write, os.Rename)
}

func checkAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	return nil
}

// writeWhole writes a draft beside path, and has publish put it in place.
func writeWhole(path string, write func(io.Writer) error, publish func(draft, path string) error) (err error) {
	draft := filepath.Join(filepath.Dir(path), ".draft-"+rand.Text())
	defer func() {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == draft {
			failure.Path = path // That is the one that the user knows of.
		}
	}()
	out, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	buffered := bufio.NewWriter(out)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, out.Close()); err != nil {
		return err
	}
	return publish(draft, path)
}

// Put is [Folder.Create] for content that is at hand.
func (f Folder) Put(file string, content []byte) error {
	return f.Create(file, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Save writes a summary and its report.
func (f Folder) Save(summary Summary) error {
	if err := f.Create(SummaryFile, func(w io.Writer) error { return WriteJSON(w, summary) }); err != nil {
		return err
	}
	return f.Create(ReportFile, func(w io.Writer) error { return WriteReport(w, summary) })
}

// FreshDir returns a path under [DefaultRoot] that no other run has. Such paths
// sort by time.
func FreshDir(name string) string {
	return filepath.Join(DefaultRoot, time.Now().Format("20060102-150405")+"-"+FileName(name)+"-"+RandomMark())
}

// RandomMark returns a few letters that tell apart folders of the same name.
func RandomMark() string { return strings.ToLower(rand.Text()[:4]) }

var unsafeInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

// FileName turns any name into one that is safe as part of a file's name.
func FileName(name string) string {
	const most = 60
	name = unsafeInFileName.ReplaceAllString(name, "-")
	return strings.ToValidUTF8(name[:min(len(name), most)], "")
}
