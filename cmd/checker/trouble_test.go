//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/results"
)

// failing is a scenario whose every run has something to report and to shrink.
const failing = "broker: sqs\nruntimes: [builtin]\nseed: 1\nqueue: {lease: 1s}\nserver: {bugs: [invents]}" + lightLoad

// openFolder makes a folder with an awkward name, which any user can read.
func openFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "mes données d'été")
	must(t, os.Mkdir(dir, 0o755))
	must(t, os.Chmod(filepath.Dir(filepath.Dir(dir)), 0o755))
	return dir
}

func writeScenario(t *testing.T, text string) string {
	file := filepath.Join(openFolder(t), "scénario 1.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o644))
	return file
}

// limitFileSize makes the disk seem full once a file has so many 512-byte blocks.
func limitFileSize(cmd *exec.Cmd, blocks int) {
	cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, blocks), "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
}

// dropPrivileges has permissions apply to the command even in a test run by root.
func dropPrivileges(cmd *exec.Cmd) {
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		cmd.Path = "/proc/self/exe" // The program's folder is private.
	}
}

func TestTroubleWithTheOutputIsAClearErrorAndSparesEarlierRuns(t *testing.T) {
	t.Parallel()
	file, earlier := writeScenario(t, failing), filepath.Join(openFolder(t), "run nº 1")
	cmd, output := checker(t, "run", file, "--out", earlier)
	expectExit(t, cmd, failed, output)
	before := contents(t, results.Folder(earlier))

	troubles := map[string]struct {
		// arrange returns the folder for the results.
		arrange func(*testing.T, *exec.Cmd) string
		want    status
		says    string
	}{
		"a full disk": {func(_ *testing.T, cmd *exec.Cmd) string {
			limitFileSize(cmd, 0)
			return "out"
		}, inconclusive, "file too large"},
		"a read-only folder": {func(t *testing.T, cmd *exec.Cmd) string {
			dropPrivileges(cmd)
			cmd.Dir = openFolder(t)
			must(t, os.Chmod(cmd.Dir, 0o555))
			return "out"
		}, inconclusive, "permission denied"},
		"an earlier run's folder": {func(*testing.T, *exec.Cmd) string { return earlier }, badUsage, "never overwritten"},
		"a closed pipe": {func(t *testing.T, cmd *exec.Cmd) string {
			reader, writer, err := os.Pipe()
			must(t, err)
			reader.Close()
			t.Cleanup(func() { writer.Close() })
			cmd.Stdout = writer
			return "out"
		}, inconclusive, "broken pipe"},
	}
	var running sync.WaitGroup
	for _, args := range [][]string{
		{"run", file}, {"check", earlier}, {"replay", earlier}, {"shrink", earlier, "--trials", "1", "--budget", "1s"},
	} {
		for name, trouble := range troubles {
			running.Go(func() {
				t.Run(args[0]+" with "+name, func(t *testing.T) {
					cmd, output := checker(t, args...)
					out := trouble.arrange(t, cmd)
					cmd.Args = append(cmd.Args, "--out", out)
					expectExit(t, cmd, trouble.want, output)
					if !strings.Contains(output.String(), trouble.says) {
						t.Errorf("it does not say %q:\n%s", trouble.says, output)
					}
				})
			})
		}
	}
	running.Wait()
	if contents(t, results.Folder(earlier)) != before {
		t.Error("the earlier run has changed")
	}
}

func TestDiskThatFillsEndsTheRunWithAHistoryThatProvesNothing(t *testing.T) {
	t.Parallel()
	cmd, output := checker(t, "run", writeScenario(t, "broker: sqs\nduration: 1h"), "--runtime", "builtin", "--out", "run")
	limitFileSize(cmd, 16)
	expectExit(t, cmd, inconclusive, output)
	if !strings.Contains(output.String(), results.HistoryFile+": file too large") {
		t.Errorf("it does not name the file and the cause:\n%s", output)
	}
	summary, err := results.Judge(filepath.Join(cmd.Dir, "run"), "")
	if err != nil || summary.Verdict != checkers.Inconclusive || summary.Counts.Lost > 0 {
		t.Errorf("%v with %+v, %v", summary.Verdict, summary.Counts, err)
	}
}

// runFour runs a correct scenario four times at once in one folder, under the
// seeds 0 to 3, and returns each seed's exit status.
func runFour(t *testing.T, dir string, flags ...string) (statuses [4]status, output string) {
	file := writeScenario(t, "broker: sqs\nqueue: {lease: 1s}"+lightLoad)
	var cmds [4]*exec.Cmd
	var outputs [4]*bytes.Buffer
	for seed := range cmds {
		cmds[seed], outputs[seed] = checker(t, append([]string{"run", file, "--runtime", "builtin", "--seed", fmt.Sprint(seed)}, flags...)...)
		cmds[seed].Dir = dir
		must(t, cmds[seed].Start())
	}
	for seed, cmd := range cmds {
		_ = cmd.Wait()
		statuses[seed] = status(cmd.ProcessState.ExitCode())
	}
	return statuses, fmt.Sprint(outputs)
}

func TestFourRunsAtOnceKeepToThemselves(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	statuses, output := runFour(t, dir)
	folders, _ := filepath.Glob(filepath.Join(dir, results.DefaultRoot, "*", results.HistoryFile))
	if statuses != [4]status{} || len(folders) != 4 {
		t.Errorf("they end in %v and leave %q:\n%s", statuses, folders, output)
	}
}

func TestOneOfTheRunsThatRaceForAFolderGetsAllOfIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	statuses, output := runFour(t, dir, "--out", "run")
	if !slices.Equal(slices.Sorted(slices.Values(statuses[:])), []status{passed, badUsage, badUsage, badUsage}) {
		t.Fatalf("they end in %v:\n%s", statuses, output)
	}
	folder := filepath.Join(dir, "run")
	stored, _, err := runner.Recall(results.Folder(folder))
	must(t, err)
	source, err := results.Open(folder)
	must(t, err)
	if winner := uint64(slices.Index(statuses[:], passed)); *stored.Seed != winner || source.Header().Seed != winner {
		t.Errorf("seed %d won, but the scenario has %d and the history %d", winner, *stored.Seed, source.Header().Seed)
	}
}
