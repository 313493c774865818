package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/results"
)

func TestKilledSuiteIsIncompleteUntilItIsResumed(t *testing.T) {
	t.Parallel()
	file, folder := filepath.Join(t.TempDir(), "brief.yaml"), results.Folder(t.TempDir())
	must(t, os.WriteFile(file, []byte(`
broker: sqs
queue: {lease: 1s}
producers: {count: 1, rate: 5, timeout: 1m}
consumers: {count: 1, timeout: 1m}
nemesis: {faults: [{kind: cut, at: 0s, on: ack-reply}]}`), 0o600))
	args := []string{"suite", file, "--runtime", "builtin", "--matrix", "duration=1s,1h", "--out", string(folder)}
	cmd, output := checker(t, args...)
	must(t, cmd.Start())
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if record, _ := folder.ReadSuite(); record.Held > 0 || time.Now().After(deadline) {
			break
		}
	}
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	t.Log(output)

	for _, args := range [][]string{{"report", string(folder)}, append(args, "--budget", "30m")} {
		cmd, output = checker(t, args...)
		expectExit(t, cmd, inconclusive, output)
		if text := output.String(); !strings.Contains(text, "1 of 2 runs came out") || !strings.Contains(text, "Not run: brief duration=1h") || strings.Contains(text, "held  ") {
			t.Errorf("%s printed:\n%s", args[0], text)
		}
	}
	if !strings.Contains(output.String(), "Resuming: 1 of 2 runs") {
		t.Errorf("the suite printed:\n%s", output)
	}
}
