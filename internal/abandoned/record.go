package abandoned

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/process"
)

// A record is a file that lists objects. Its name tells the server and the process.

// recordPrefix begins the path of each record of a server. Nothing secret goes into it.
func recordPrefix(at adapters.Endpoint) (string, error) {
	cache, err := os.UserCacheDir()
	server := sha256.Sum256(fmt.Appendln(nil, at.URL.Scheme, at.URL.Host, at.URL.Path))
	return filepath.Join(cache, "oncecheck", "claims", fmt.Sprintf("%x.", server[:8])), err
}

// writeRecord returns the file, or "" if none could be written.
func writeRecord(at adapters.Endpoint, objects []adapters.Object) string {
	prefix, err := recordPrefix(at)
	file := prefix + process.NewOwnerTag()
	if err != nil || len(objects) == 0 || os.MkdirAll(filepath.Dir(file), 0o700) != nil || store(file, objects) != nil {
		return ""
	}
	return file
}

func store(file string, objects []adapters.Object) error {
	text, err := json.Marshal(objects)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

func removeRecord(file string) { _ = os.Remove(file) } // The next run drops one that is left.

// shrinkRecord takes the objects that are gone out of a record.
func shrinkRecord(file string, objects []adapters.Object, gone map[adapters.Object]bool) {
	before := len(objects)
	if objects = slices.DeleteFunc(objects, func(o adapters.Object) bool { return gone[o] }); len(objects) == 0 {
		removeRecord(file)
	} else if len(objects) < before {
		_ = store(file, objects)
	}
}

// readRecords returns the records of processes that are surely gone, by file, and
// the objects of all others.
func readRecords(at adapters.Endpoint) (orphans map[string][]adapters.Object, live []adapters.Object) {
	prefix, err := recordPrefix(at)
	if err != nil {
		return nil, nil
	}
	orphans = map[string][]adapters.Object{}
	entries, _ := os.ReadDir(filepath.Dir(prefix)) // The first run has no folder.
	for _, entry := range entries {
		file := filepath.Join(filepath.Dir(prefix), entry.Name())
		owner, ours := strings.CutPrefix(file, prefix)
		if !ours {
			continue
		}
		var objects []adapters.Object
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &objects) != nil {
			continue // It is being written or removed.
		}
		if process.Abandoned(owner) {
			orphans[file] = objects
		} else {
			live = append(live, objects...)
		}
	}
	return orphans, live
}
