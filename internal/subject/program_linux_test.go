package subject_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

func TestASetUpCommandsDaemonLivesUntilItIsStopped(t *testing.T) {
	closed := fence.New()
	defer closed.Close()
	for _, f := range []*fence.Fence{nil, closed} {
		dir := t.TempDir()
		program := subject.Program{Argv: []string{"sh", "-c", "setsid env -i sleep 600 & echo $! >pid"}, Env: os.Environ(), Dir: dir, Fence: f}
		running := func() bool {
			text, _ := os.ReadFile(filepath.Join(dir, "pid"))
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			if err != nil {
				t.Fatal(err)
			}
			return syscall.Kill(pid, 0) == nil
		}
		var output subject.Output
		stop, err := program.RunSetup(t.Context(), &output)
		if err != nil || !running() {
			t.Errorf("the daemon did not live on: %v", err)
		}
		if stop(); running() {
			t.Error("the daemon outlived its case")
		}
		if err := program.Run(t.Context(), &output, &output); err != nil || running() {
			t.Errorf("an observer's daemon lived on: %v", err)
		}
	}
}
