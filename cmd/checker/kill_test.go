//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/results"
)

// lightLoad is the part of a scenario that keeps a run short, cheap and patient
// with a busy machine.
const lightLoad = `
duration: 2s
producers: {count: 1, rate: 20, timeout: 1m}
consumers: {count: 1, processing: 100ms, timeout: 1m}
`

// A phase of a run begins when the run prints its mark, and lasts about so long.
// Kills are timed from these, so that all are hit however slow the machine is.
type phase struct {
	mark  string
	lasts time.Duration
}

// victim is a set-up whose runs are killed.
type victim struct {
	scenario string
	flags    []string
	phases   []phase
	// lossy says that the server drops messages, so that a failure may be true.
	lossy bool
	// scratch is the runs' temporary folder.
	scratch string
}

func TestKillAtRandomInstants(t *testing.T) {
	t.Parallel()
	const queue = "broker: sqs\nqueue: {lease: 1s}\n"
	load, drain := phase{"Server:", 2 * time.Second}, phase{"draining", 2200 * time.Millisecond}
	phases := []phase{{"Running", 20 * time.Millisecond}, load, load, drain, drain}
	var both sync.WaitGroup
	for name, v := range map[string]victim{
		"correct": {scenario: queue + "nemesis: {faults: [{kind: cut}, {kind: crash, for: 200ms}]}"},
		"lossy":   {scenario: queue + "server: {bugs: [drops-send]}", lossy: true},
	} {
		v.flags, v.phases, v.scratch = []string{"--runtime", "builtin"}, phases, t.TempDir()
		both.Go(func() { t.Run(name, func(t *testing.T) { v.killRuns(t, 10, 10) }) })
	}
	both.Wait()
}

// killRuns kills n runs, so many at a time. Then one more must end as usual and
// leave nothing of theirs in the temporary folder.
func (v victim) killRuns(t *testing.T, n, atOnce int) {
	var running sync.WaitGroup
	for first := range atOnce {
		running.Go(func() {
			for i := first; i < n; i += atOnce {
				in := v.phases[i%len(v.phases)]
				after := rand.N(in.lasts)
				t.Run(fmt.Sprint(after, " after ", in.mark), func(t *testing.T) { v.killRun(t, in.mark, after) })
			}
		})
	}
	running.Wait()
	eventually(t, "no process is left", func() bool { return processesUsing(v.scratch) == 0 })

	next, output := v.command(t)
	_ = next.Run()
	if !strings.Contains(output.String(), "Report:") {
		t.Errorf("the next run made no report:\n%s", output)
	}
	if left, err := os.ReadDir(v.scratch); err != nil || len(left) > 0 {
		t.Errorf("the next run left %v, %v", left, err)
	}
}

func (v victim) command(t *testing.T) (*exec.Cmd, *bytes.Buffer) {
	cmd, output := checker(t, append([]string{"run", "victim.yaml", "--seed", "1", "--out", "run"}, v.flags...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+v.scratch)
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "victim.yaml"), []byte(v.scenario+lightLoad), 0o600))
	return cmd, output
}

func (v victim) killRun(t *testing.T, mark string, after time.Duration) {
	cmd, _ := v.command(t)
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	must(t, err)
	defer log.Close()
	said := func(words string) bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), words)
	}
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	// A run that is starved of processor time may not get to print every stage.
	eventually(t, "the run prints "+mark, func() bool { return said(mark) || said("Report:") })
	time.Sleep(after)
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()

	source, err := results.Open(filepath.Join(cmd.Dir, "run", results.HistoryFile))
	if err != nil && !said("Server:") {
		return // It had yet to begin its history.
	}
	must(t, err)
	result, err := judge.Check(source, "")
	must(t, err)
	var drained, ended bool
	must(t, source.Scan(func(events []history.Event) error {
		for _, e := range events {
			drained = drained || e.Op == history.Drain && e.Phase == history.OK
			ended = ended || e.Op == history.End
		}
		return nil
	}))
	t.Logf("%v with %+v", result.Verdict, result.Counts)
	c := result.Counts
	falsePass := result.Verdict == checkers.Pass && (!ended || c.Delivered-c.Recovered < c.Acknowledged)
	falseAlarm := result.Verdict == checkers.Fail && !v.lossy || c.Lost > 0 && !drained
	if falsePass || falseAlarm {
		t.Errorf("drained: %t, ended: %t, but %q", drained, ended, result.Reasons)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// processesUsing counts the processes whose environment names a folder.
func processesUsing(dir string) (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, []byte(dir)) {
			count++
		}
	}
	return count
}
