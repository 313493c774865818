package process

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

// daemon leaves its parent, its session and its environment, and prints its id.
const daemon = `(setsid env -i sh -c 'echo $$; exec sleep 600 >/dev/null' &) | head -n 1; `

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startDaemon starts a script that begins with a daemon, whose id it returns.
func startDaemon(t *testing.T, rest string, options TreeOptions) (*Tree, int) {
	t.Helper()
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	tree, err := StartTree(Command{Argv: []string{"sh", "-c", daemon + rest}, Env: os.Environ(), Output: writer}, options)
	writer.Close()
	must(t, err)
	t.Cleanup(tree.Kill)
	var pid int
	_, err = fmt.Fscan(reader, &pid)
	must(t, err)
	return tree, pid
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never %s", what)
		}
	}
}

func TestADaemonEndsWithItsProgram(t *testing.T) {
	tree, pid := startDaemon(t, "exit 7", TreeOptions{})
	<-tree.Ended()
	if exit := tree.Wait(); exit.String() != "exit status 7" || exit.Success() || !gone(pid) {
		t.Errorf("%v; the daemon is gone: %t", exit, gone(pid))
	}
}

func TestAKeptDaemonLivesUntilItIsKilled(t *testing.T) {
	tree, pid := startDaemon(t, "true", TreeOptions{KeepDaemons: true})
	exit := tree.Wait()
	time.Sleep(100 * time.Millisecond)
	if !exit.Success() || gone(pid) {
		t.Fatalf("%v; the daemon is gone: %t", exit, gone(pid))
	}
	if tree.Kill(); !gone(pid) {
		t.Error("the daemon is still there")
	}
}

func TestADaemonIsFrozenThawedAndKilled(t *testing.T) {
	tree, pid := startDaemon(t, "exec sleep 600", TreeOptions{})
	stopped := func(pid int) bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return strings.Contains(string(stat), ") T ")
	}
	tree.Freeze()
	eventually(t, "frozen", func() bool { return stopped(pid) && stopped(tree.Leader) })
	tree.Thaw()
	eventually(t, "thawed", func() bool { return !stopped(pid) && !stopped(tree.Leader) })
	tree.Freeze()
	if tree.Kill(); !gone(pid) || tree.Wait().String() != "signal: killed" {
		t.Errorf("%v; the daemon is gone: %t", tree.Wait(), gone(pid))
	}
}

func TestADaemonEndsWhenWeAreKilled(t *testing.T) {
	if os.Getenv("BE_KILLED") != "" {
		_, pid := startDaemon(t, "true", TreeOptions{KeepDaemons: true})
		fmt.Println(pid)
		time.Sleep(time.Minute)
		return
	}
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), "BE_KILLED=1")
	output, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	var pid int
	_, err = fmt.Fscan(bufio.NewReader(output), &pid)
	must(t, owner.Process.Kill())
	_ = owner.Wait()
	must(t, err)
	eventually(t, "gone", func() bool { return gone(pid) })
}

func TestAMissingFolderIsNamed(t *testing.T) {
	_, err := StartTree(Command{Argv: []string{"true"}, Dir: "/no/such/folder"}, TreeOptions{})
	if err == nil || !strings.Contains(err.Error(), "/no/such/folder") {
		t.Errorf("got %v", err)
	}
}

func TestReadOnlyFoldersAreRemoved(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) {
		dir, outside := filepath.Join(t.TempDir(), "home"), t.TempDir()
		must(t, os.MkdirAll(filepath.Join(dir, "a/b/c"), 0o700))
		must(t, os.Symlink(outside, filepath.Join(dir, "a/link")))
		must(t, os.Chmod(outside, 0o500))
		must(t, os.Chmod(filepath.Join(dir, "a/b"), 0))
		must(t, os.Chmod(filepath.Join(dir, "a"), 0o500))
		must(t, RemoveFolder(dir))
		if _, err := os.Stat(dir); err == nil {
			t.Error("the folder is still there")
		}
		if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o500 {
			t.Errorf("a link was followed: %v", err)
		}
	})
}
