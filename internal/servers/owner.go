package servers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// newOwnerTag returns a unique mark for a server's folder or containers, from
// which a later run can tell whether the process that made them is gone.
func newOwnerTag() string { return fmt.Sprintf("%s-%d-%s", pidScope(), os.Getpid(), randomName()) }

// pidScope is the same for processes of one user that agree on what a process
// id means. A temporary folder or an engine may be shared with others.
var pidScope = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256(fmt.Append(nil, host, namespace, os.Getuid()))
	return fmt.Sprintf("%x", sum[:6])
})

// abandoned reports whether the process that made a tag is surely gone.
func abandoned(tag string) bool {
	parts := strings.Split(tag, "-")
	if len(parts) != 3 || parts[0] != pidScope() {
		return false
	}
	pid, err := strconv.Atoi(parts[1])
	return err == nil && processGone(pid)
}

const dataPrefix = "oncecheck-server-"

// dataDir makes a private folder that lasts until the server stops.
func (l *launch) dataDir() (string, error) {
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), dataPrefix+newOwnerTag()))
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("make the server's data folder: %w", err)
	}
	l.onStop(func() error { return os.RemoveAll(dir) })
	return dir, nil
}

// removeStaleData removes the data folders of runs that were killed. What it
// cannot remove is no reason to fail this run.
func removeStaleData() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if tag, ok := strings.CutPrefix(entry.Name(), dataPrefix); ok && abandoned(tag) {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}
