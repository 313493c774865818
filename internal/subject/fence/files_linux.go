package fence

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// fileCall describes a system call that may change a file.
type fileCall struct {
	kind StepKind
	// file finds the file, and target a rename's new name.
	file, target locator
	when         rule
	// opens says that the path is followed by open's flags and mode, and creates
	// that a missing file is made.
	opens, creates bool
}

// locator says which arguments name a file.
type locator struct {
	// Each is an argument's index plus one, or 0 for none. With both, the descriptor is a folder's.
	descriptor, path int
}

func descriptorIn(arg int) locator { return locator{descriptor: arg + 1} }
func pathIn(arg int) locator       { return locator{path: arg + 1} }
func pathAt(arg int) locator       { return locator{arg + 1, arg + 2} }

// find returns the absolute path, or something else if this is no file.
func (l locator) find(c *call) string {
	if l.path == 0 {
		path, _ := os.Readlink(c.descriptor(c.args[l.descriptor-1]))
		if strings.HasSuffix(path, " (deleted)") {
			return ""
		}
		return path
	}
	folder := int32(unix.AT_FDCWD)
	if l.descriptor != 0 {
		folder = int32(c.args[l.descriptor-1])
	}
	raw, _ := c.read(c.args[l.path-1], unix.PathMax)
	if path, _, _ := bytes.Cut(raw, []byte{0}); len(path) > 0 {
		return c.absolute(folder, string(path))
	}
	return ""
}

const changingFlags = unix.O_CREAT | unix.O_TRUNC

var (
	outputs = []uint32{1, 2}
	// A filter cannot tell a file from a socket, so every write is looked at: a
	// program may append to a file that it opened long before. Standard output and
	// error, which can be floods, are spared, and their redirection is the step.
	writing     = fileCall{kind: Write, file: descriptorIn(0), when: choose(0, outputs, allow, notify)}
	redirection = fileCall{kind: Write, file: descriptorIn(0), when: choose(1, outputs, notify, allow)}

	fileCalls = func() map[uint32]fileCall {
		calls := map[uint32]fileCall{
			unix.SYS_WRITE: writing, unix.SYS_WRITEV: writing, unix.SYS_SENDFILE: writing,
			unix.SYS_PWRITE64: writing, unix.SYS_PWRITEV: writing, unix.SYS_PWRITEV2: writing,
			unix.SYS_DUP3:            redirection,
			unix.SYS_COPY_FILE_RANGE: {kind: Write, file: descriptorIn(2), when: choose(2, outputs, allow, notify)},
			unix.SYS_FSYNC:           {kind: Sync, file: descriptorIn(0)},
			unix.SYS_FDATASYNC:       {kind: Sync, file: descriptorIn(0)},
			unix.SYS_FTRUNCATE:       {kind: Truncate, file: descriptorIn(0)},
			unix.SYS_TRUNCATE:        {kind: Truncate, file: pathIn(0)},
			unix.SYS_OPENAT:          {kind: Create, file: pathAt(0), opens: true, when: anyBit(2, changingFlags)},
			unix.SYS_MKDIRAT:         {kind: Create, file: pathAt(0)},
			unix.SYS_LINKAT:          {kind: Create, file: pathAt(2)},
			unix.SYS_SYMLINKAT:       {kind: Create, file: pathAt(1)},
			unix.SYS_RENAMEAT2:       {kind: Rename, file: pathAt(0), target: pathAt(2)},
			unix.SYS_UNLINKAT:        {kind: Remove, file: pathAt(0)},
			unix.SYS_FCNTL: {kind: Transaction, file: descriptorIn(0),
				when: choose(1, []uint32{unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_SETLK, unix.F_OFD_SETLKW}, notify, allow)},
		}
		maps.Copy(calls, olderFileCalls)
		return calls
	}()
)

// fileWatch finds the steps among one program's calls.
type fileWatch struct {
	Files

	mu sync.Mutex
	// temporary holds the files that were made as mkstemp makes them, with random names.
	temporary map[string]bool
	sqlite    sqliteWatch
}

func newFileWatch(files Files) *fileWatch {
	return &fileWatch{Files: files, temporary: map[string]bool{}, sqlite: newSQLiteWatch()}
}

// stepOf returns the step that a call is, if any, and what to do if it is made to fail.
func (w *fileWatch) stepOf(c *call) (_ *Step, failed func()) {
	described := fileCalls[c.number]
	file := described.file.find(c)
	path := file
	if described.kind == Rename {
		path = described.target.find(c)
	}
	database, suffix := splitSQLitePath(path)
	if !w.watches(file) && !w.watches(path) && !w.watches(database) {
		return nil, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if described.kind == Transaction || w.sqlite.knows(database) {
		step, undo := w.sqlite.stepOf(c, described.kind, database, suffix)
		if step != nil {
			step.Name = string(step.Kind) + " " + w.nameOf(database)
		}
		return step, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			undo()
		}
	}
	kind := w.kindOf(c, described, file)
	if kind == "" {
		return nil, nil
	}
	name := string(kind) + " " + w.nameOf(file)
	if kind == Rename && (w.temporary[file] || !w.watches(file)) {
		name = string(kind) + " " + temporaryFile + " to " + w.nameOf(path)
	}
	return &Step{Name: name, Kind: kind, Path: path}, func() {}
}

// kindOf returns what a call does to a plain file or a folder, or "" if it changes nothing.
func (w *fileWatch) kindOf(c *call, described fileCall, file string) StepKind {
	info, err := os.Lstat(file)
	exists := err == nil
	if described.opens {
		const private, exclusive = 0o600, unix.O_CREAT | unix.O_EXCL
		flags, mode := c.args[described.file.path], c.args[described.file.path+1]
		if !exists && flags&exclusive == exclusive && mode&0o777 == private {
			w.temporary[file] = true
		}
		if described.creates = flags&unix.O_CREAT != 0; flags&unix.O_TRUNC != 0 && flags&unix.O_EXCL == 0 {
			described.kind = Truncate
		} else if !described.creates {
			return ""
		}
	}
	switch {
	case !exists && (described.creates || described.kind == Create):
		return Create
	case !exists, described.kind == Create:
		return ""
	case described.kind == Rename, described.kind == Remove, info.Mode().IsRegular():
		return described.kind
	}
	return ""
}

func within(path, root string) bool {
	rest, ok := strings.CutPrefix(path, root)
	return ok && (rest == "" || rest[0] == '/')
}

func (w *fileWatch) watches(path string) bool {
	holds := func(root string) bool { return within(path, root) }
	return slices.ContainsFunc(w.Paths, holds) && !slices.ContainsFunc(w.Except, holds)
}

const temporaryFile = "a temporary file"

// varying matches what differs between messages in a file's name: a UUID, a word
// with a run of digits or with several, or a number alone.
var varying = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z]*(\d[a-z]*){2,}|\b\d\b|\b[0-9a-f]{8,}\b`)

func (w *fileWatch) nameOf(path string) string {
	if w.temporary[path] {
		return temporaryFile
	}
	name := filepath.Base(path)
	for _, root := range w.Paths {
		if rest, ok := strings.CutPrefix(path, root+"/"); ok {
			name = rest
			break
		}
	}
	return varying.ReplaceAllString(name, "*")
}
