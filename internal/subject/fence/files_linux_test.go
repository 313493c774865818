package fence

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

// watcher notes the steps in a folder.
type watcher struct {
	*Fence
	dir string

	mu    sync.Mutex
	names []string
	// at, if set, is called at each step.
	at func(name string) syscall.Errno
}

func watch(t *testing.T) *watcher {
	w := &watcher{Fence: newFence(t), dir: t.TempDir()}
	w.WatchFiles(Files{Paths: []string{w.dir}, Except: []string{filepath.Join(w.dir, "home")}, OnStep: func(s Step) syscall.Errno {
		if s.After {
			s.Name = "after " + s.Name
		}
		w.mu.Lock()
		w.names = append(w.names, s.Name)
		at := w.at
		w.mu.Unlock()
		if at == nil {
			return 0
		}
		return at(s.Name)
	}})
	return w
}

// begin forgets the steps so far, and sets what happens at the next ones.
func (w *watcher) begin(at func(name string) syscall.Errno) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names, w.at = nil, at
}

// holdAt holds the first step of a name, until release.
func (w *watcher) holdAt(t *testing.T, step string) (await, release func()) {
	reached, released := make(chan struct{}, 100), make(chan struct{})
	w.begin(func(name string) syscall.Errno {
		if name == step {
			reached <- struct{}{}
			<-released
		}
		return 0
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return func() {
		select {
		case <-reached:
		case <-time.After(patience):
			t.Fatalf("never came to the %s", step)
		}
	}, release
}

func (w *watcher) expect(t *testing.T, want ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if diff := cmp.Diff(want, w.names); diff != "" {
		t.Errorf("steps (-want +got):\n%s", diff)
	}
	w.names = nil
}

const (
	begin       = "write transaction on consumer.db"
	commit      = "commit on consumer.db"
	afterCommit = "after " + commit
)

// showsTransactions checks the steps of a program's SQLite, in each journal mode.
func showsTransactions(t *testing.T, argv []string) {
	for _, mode := range []string{"delete", "truncate", "wal"} {
		t.Run(mode, func(t *testing.T) {
			w := watch(t)
			open := func() *puppet {
				w.begin(nil)
				p := startPuppet(t, w.Fence, argv, plain)
				p.do("open", filepath.Join(w.dir, "consumer.db"))
				p.do("sql PRAGMA busy_timeout = 30000")
				p.do("sql PRAGMA journal_mode =", mode)
				p.do("sql CREATE TABLE IF NOT EXISTS inbox (id PRIMARY KEY)")
				w.begin(nil)
				return p
			}
			p := open()
			p.do("sql INSERT INTO inbox VALUES (1)")
			w.expect(t, begin, commit, afterCommit)
			p.do("sql SELECT * FROM inbox")
			p.do("sql INSERT OR IGNORE INTO inbox VALUES (1)")
			w.expect(t, begin)

			w.begin(func(name string) syscall.Errno { return map[string]syscall.Errno{commit: syscall.ENOSPC}[name] })
			if answer := p.try("sql INSERT INTO inbox VALUES (2)"); !strings.Contains(answer, "full") {
				t.Errorf("a failed commit gives %q", answer)
			}
			w.expect(t, begin, commit)

			// A rival that finds the database busy tries many times, in one step.
			rival := open()
			p.do("sql BEGIN IMMEDIATE")
			await, release := w.holdAt(t, begin)
			rival.order("sql INSERT INTO inbox VALUES (2)")
			await()
			release()
			time.Sleep(50 * time.Millisecond)
			p.do("sql ROLLBACK")
			if answer := rival.answer(); answer != "ok" {
				t.Error(answer)
			}
			w.expect(t, begin, commit, afterCommit)

			for id, step := range map[string]string{"3": begin, "4": commit, "5": afterCommit} {
				await, release := w.holdAt(t, step)
				p.order("sql INSERT INTO inbox VALUES (" + id + ")")
				await()
				p.Kill()
				release()
				p = open()
				if stored := strings.Contains(p.try("sql INSERT INTO inbox VALUES ("+id+")"), "UNIQUE"); stored != (step == afterCommit) {
					t.Errorf("killed at %q, the row is there: %t", step, stored)
				}
			}
		})
	}
}

func TestGosSQLiteShowsItsTransactions(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) { showsTransactions(t, goProgram()) })
}

func TestAShellsChangesAreSteps(t *testing.T) {
	w := watch(t)
	script := `mkdir home seen; echo a >home/cache; echo a >>done; echo b >>done; cat done >/dev/null; rm -f absent; : >done
		touch seen/8c0e5c1e-7b0a-4c59-9f5e-abcdefabcdef seen/order-1000000007.json; t=$(mktemp -p .); mv $t marks; rm done`
	tree, err := w.Start(process.Command{Argv: []string{"sh", "-ec", script}, Env: os.Environ(), Dir: w.dir}, plain)
	must(t, err)
	if exit := tree.Wait(); !exit.Success() {
		t.Fatal(exit)
	}
	w.expect(t, "creation of seen", "creation of done", "write to done", "write to done", "truncation of done", "write to done",
		"creation of seen/*", "creation of seen/order-*.json", "creation of a temporary file", "rename of a temporary file to marks", "removal of done")
}

// The failure is told through a pipe, by a write that the filter already traps.
func TestAProgramThatCannotStartIsAnError(t *testing.T) {
	w := watch(t)
	missing := filepath.Join(w.dir, "missing")
	if _, err := w.Start(process.Command{Argv: []string{"true"}, Dir: missing}, plain); err == nil || !strings.Contains(err.Error(), missing) {
		t.Errorf("got %v", err)
	}
}

func TestAHeldCallCountsOnceAndHoldsNoOther(t *testing.T) {
	for name, options := range map[string]process.TreeOptions{"new kernel": plain, "old kernel": {Interruptible: true}} {
		t.Run(name, func(t *testing.T) {
			w := watch(t)
			from, to := filepath.Join(w.dir, "marks.tmp"), filepath.Join(w.dir, "marks")
			must(t, os.WriteFile(from, nil, 0o600))
			await, release := w.holdAt(t, "rename of marks.tmp")
			// The shell's own step waits for ours, and is under the same filter.
			beside := `(until [ -e "$0/home" ]; do sleep 0.01; done; mkdir "$0/beside"; echo done) & exec "$@"`
			p := startPuppet(t, w.Fence, append([]string{"sh", "-c", beside, w.dir}, goProgram()...), options)
			p.order("rename", from, to)
			await()
			must(t, os.Mkdir(filepath.Join(w.dir, "home"), 0o700))
			p.answer()
			p.Freeze()
			time.Sleep(20 * time.Millisecond)
			p.Thaw()
			time.Sleep(20 * time.Millisecond)
			if _, err := os.Stat(to); err == nil {
				t.Error("the call was not held")
			}
			p.Freeze()
			time.Sleep(20 * time.Millisecond)
			release()
			time.Sleep(20 * time.Millisecond)
			p.Thaw()
			if answer := p.answer(); answer != "ok" {
				t.Error(answer)
			}
			w.expect(t, "rename of marks.tmp", "creation of beside")
		})
	}
}
