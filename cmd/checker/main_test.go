package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"checker": main, "consumer": consume})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/scripts",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "field": field},
	})
}

// exits STATUS COMMAND... runs a command and checks its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec does not wrap it.
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// field FILE PATH VALUE checks one value of a file that is nothing but JSON.
func field(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], ".") {
		if list, ok := value.([]any); ok {
			index, err := strconv.Atoi(key)
			ts.Check(err)
			value = list[index]
		} else if value = value.(map[string]any)[key]; value == nil {
			ts.Fatalf("%s has no %s", args[0], args[1])
		}
	}
	if got := fmt.Sprint(value); (got == args[2]) == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

// checker prepares the program to be run in a folder of its own.
func checker(t *testing.T, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	cmd, output := exec.CommandContext(t.Context(), "checker", args...), new(bytes.Buffer)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = t.TempDir(), output, output, os.Environ()
	return cmd, output
}

// expectExit runs a command, or waits for one that was started.
func expectExit(t *testing.T, cmd *exec.Cmd, want status, output *bytes.Buffer) {
	t.Helper()
	if cmd.Process == nil {
		must(t, cmd.Start())
	}
	_ = cmd.Wait()
	if got := cmd.ProcessState.ExitCode(); got != int(want) {
		t.Fatalf("%s: exit status %d, want %d\n%s", cmd, got, want, output)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
