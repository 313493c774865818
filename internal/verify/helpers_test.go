package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

// load reads a file with this text.
func load(t *testing.T, text string) (verify.Spec, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "verify.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return verify.Load(file)
}

// specFor describes the test binary as a consumer with some habits.
func specFor(t *testing.T, habits, text string) verify.Spec {
	t.Helper()
	spec, err := load(t, "broker: sqs\n"+text)
	if err != nil {
		t.Fatal(err)
	}
	if spec.Command == nil {
		spec.UseCommand(append([]string{os.Args[0], "consume"}, strings.Fields(habits)...))
	}
	return spec
}

func onSimulator(cases ...string) verify.Options {
	options := verify.Options{Cases: cases, LongWait: 5 * time.Second}
	options.Runtime = servers.Builtin
	return options
}

func try(t *testing.T, spec verify.Spec, options verify.Options) (results.Verification, error) {
	t.Helper()
	run, err := verify.Prepare(t.Context(), spec, options)
	if err != nil {
		return results.Verification{}, err
	}
	return run.Execute(t.Context(), results.Folder(t.TempDir()))
}

func execute(t *testing.T, spec verify.Spec, options verify.Options) results.Verification {
	t.Helper()
	v, err := try(t, spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// expect checks the verdict and the causes, as in "fail twin-dropped".
func expect(t *testing.T, v results.Verification, want string) {
	t.Helper()
	var causes []string
	for _, finding := range v.Findings {
		causes = append(causes, string(finding.Cause))
	}
	slices.Sort(causes)
	got := strings.Join(append([]string{v.Verdict.String()}, causes...), " ")
	if got != want || v.Sweep.Count(sweep.Undecided) > 0 {
		t.Errorf("got %q, want %q\n%s", got, want, v.Text())
	}
}

// sideBySide runs subtests that mostly wait, without the limit on parallel tests.
func sideBySide[C any](t *testing.T, limit int, cases map[string]C, test func(*testing.T, C)) {
	t.Helper()
	var running sync.WaitGroup
	slots := make(chan struct{}, limit)
	for name, c := range cases {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, func(t *testing.T) { test(t, c) })
		})
	}
	running.Wait()
}
