package process

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// NewOwnerTag returns a unique mark for a folder or a container, from
// which a later run can tell whether the process that made them is gone.
func NewOwnerTag() string {
	return fmt.Sprintf("%s-%d-%s", pidScope(), os.Getpid(), strings.ToLower(rand.Text()[:12]))
}

// pidScope is the same for processes of one user that agree on what a process
// id means. A temporary folder or an engine may be shared with others.
var pidScope = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	sum := sha256.Sum256(fmt.Append(nil, host, namespace, os.Getuid()))
	return fmt.Sprintf("%x", sum[:6])
})

// Abandoned reports whether the process that made a tag is surely gone.
func Abandoned(tag string) bool {
	parts := strings.Split(tag, "-")
	if len(parts) != 3 || parts[0] != pidScope() {
		return false
	}
	pid, err := strconv.Atoi(parts[1])
	return err == nil && gone(pid)
}

// FolderPrefix begins the name of every folder that [NewFolder] makes.
const FolderPrefix = "oncecheck-data-"

// NewFolder makes a private temporary folder, which the caller removes. If the
// caller is killed first, [RemoveAbandonedFolders] in a later run does.
func NewFolder() (string, error) {
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), FolderPrefix+NewOwnerTag()))
	if err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o700)
}

// RemoveFolder removes a folder and all in it, read-only folders included, such
// as a module cache has. It follows no symbolic link.
func RemoveFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// A folder is visited before it is read. The second removal reports what fails here.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// RemoveAbandonedFolders removes the folders of runs that were killed. What it
// cannot remove is no reason to fail this run.
func RemoveAbandonedFolders() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if tag, ok := strings.CutPrefix(entry.Name(), FolderPrefix); ok && Abandoned(tag) {
			_ = RemoveFolder(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}
