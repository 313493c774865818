package fence

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
)

// SeesFiles says whether [Fence.WatchFiles] works on this system.
const SeesFiles = false

// mechanism runs programs under sandbox-exec, and reads their refusals from the
// system's log. A profile is fixed when its program starts, and cannot tell whose
// a listening socket is: the programs' own servers have to be allowed by address.
type mechanism struct {
	mu  sync.Mutex
	tag string
	log *process.Tree
	// marks gets a value for each mark of ours that comes back from the log.
	marks chan struct{}
}

func (f *Fence) start(c process.Command, options process.TreeOptions) (*process.Tree, error) {
	tag, err := f.mechanism.followLog(f)
	if err != nil {
		return nil, fmt.Errorf("read the sandbox's refusals with log stream: %w", err)
	}
	var allowed []address
	f.mu.Lock()
	for branch := f; branch != nil; branch = branch.parent {
		allowed = append(allowed, branch.allowed...)
	}
	f.mu.Unlock()
	c.Argv = append([]string{"/usr/bin/sandbox-exec", "-p", sandboxProfile(allowed, tag)}, c.Argv...)
	return process.StartTree(c, options)
}

// followLog starts to read the log, once, and returns the tag to look for.
func (m *mechanism) followLog(f *Fence) (tag string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		return m.tag, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer writer.Close()
	tag, marks := "oncecheck-"+rand.Text(), make(chan struct{}, 1)
	argv := []string{"/usr/bin/log", "stream", "--style", "ndjson", "--predicate", `eventMessage CONTAINS "` + tag + `"`}
	log, err := process.StartTree(process.Command{Argv: argv, Env: []string{}, Output: writer}, process.TreeOptions{})
	if err != nil {
		reader.Close()
		return "", err
	}
	go func() {
		defer reader.Close()
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			var entry struct{ EventMessage string }
			if json.Unmarshal(lines.Bytes(), &entry) != nil {
				continue // The first line repeats the predicate.
			}
			if r, ok := parseDenial(entry.EventMessage); ok {
				f.refuse(r, place{})
			} else if strings.Contains(entry.EventMessage, tag+"-mark") {
				select {
				case marks <- struct{}{}:
				default:
				}
			}
		}
	}()
	m.tag, m.log, m.marks = tag, log, marks
	if !m.catchUp() {
		log.Kill()
		m.log = nil
		return "", errors.New("it shows nothing, as for a user who is no administrator")
	}
	return tag, nil
}

// catchUp has the sandbox log a denial of ours, and waits until that comes back.
func (m *mechanism) catchUp() bool {
	select {
	case <-m.marks:
	default:
	}
	profile := `(version 1)(allow default)(deny file-read-data (literal "/private/etc/hosts") (with message "` + m.tag + `-mark"))`
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		_ = exec.Command("/usr/bin/sandbox-exec", "-p", profile, "/bin/cat", "/private/etc/hosts").Run() // It is meant to fail.
		select {
		case <-m.marks:
			return true
		case <-m.log.Ended():
			return false
		case <-time.After(250 * time.Millisecond):
		}
	}
	return false
}

func (m *mechanism) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		m.catchUp()
	}
}

func (m *mechanism) close() {
	m.flush()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.log != nil {
		m.log.Kill()
		m.log = nil
	}
}
