//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/results"
)

// startUnderFault starts a long run whose server is paused with messages in its
// queue, and returns once the history shows that.
func startUnderFault(t *testing.T, cmd *exec.Cmd, broker string) (folder results.Folder) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "long.yaml"), []byte("broker: "+broker+`
duration: 1h
consumers: {processing: 200ms}
nemesis: {faults: [{kind: pause, at: 1s, for: 50m}]}
`), 0o600))
	folder = results.Folder(filepath.Join(cmd.Dir, "run"))
	cmd.Args = append(cmd.Args, "long.yaml", "--out", string(folder))
	must(t, cmd.Start())
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if summary, err := results.Judge(string(folder), ""); err == nil && len(summary.Faults) > 0 {
			return folder
		}
	}
	t.Fatal("the fault never showed in the history")
	return folder
}

func expectUndecided(t *testing.T, folder results.Folder) results.Summary {
	t.Helper()
	summary, err := results.Judge(string(folder), "")
	must(t, err)
	if summary.Verdict != checkers.Inconclusive || summary.Counts.Lost > 0 || summary.Counts.Undecided == 0 {
		t.Errorf("%v with %+v, want inconclusive with undecided messages", summary.Verdict, summary.Counts)
	}
	return summary
}

func TestInterruptHealsKeepsTheHistoryAndExits3(t *testing.T) {
	t.Parallel()
	cmd, output := checker(t, "run", "--runtime", "builtin")
	folder := startUnderFault(t, cmd, "sqs")
	must(t, cmd.Process.Signal(syscall.SIGINT))
	expectExit(t, cmd, inconclusive, output)
	if summary := expectUndecided(t, folder); !summary.Faults[0].Healed {
		t.Error("the fault was not healed")
	}
	if _, err := os.Stat(folder.Path(results.ReportFile)); err != nil || !strings.Contains(output.String(), "interrupted") {
		t.Errorf("report: %v; output:\n%s", err, output)
	}
}

func TestKilledRunLeavesAHistoryThatProvesNothing(t *testing.T) {
	t.Parallel()
	cmd, _ := checker(t, "run", "--runtime", "builtin")
	folder := startUnderFault(t, cmd, "sqs")
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	expectUndecided(t, folder)
}

func TestClosedOutputPipeIsAnErrorButLosesNothing(t *testing.T) {
	t.Parallel()
	cmd, output := checker(t, "run", "sqs-bug-invents", "--duration", "1s", "--out", "run")
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	reader.Close()
	cmd.Stdout = writer
	expectExit(t, cmd, inconclusive, output)
	if _, err := os.Stat(filepath.Join(cmd.Dir, "run", results.ReportFile)); err != nil || !strings.Contains(output.String(), "write the output") {
		t.Errorf("report: %v; output:\n%s", err, output)
	}
}
