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

// Create writes a new file in the folder. It never replaces one, and it leaves
// none behind that it could not finish.
func (f Folder) Create(file string, write func(io.Writer) error) error {
	out, err := os.OpenFile(f.Path(file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, out.Close()); err != nil {
		_ = os.Remove(out.Name())
	}
	return err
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
