//go:build integration

package examples_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/verify"
)

// installedWith returns a path relative to the real place of one of the launchers
// that scripts/install-servers.sh writes.
func installedWith(t *testing.T, launcher, relative string) string {
	t.Helper()
	path, err := exec.LookPath(launcher)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		t.Fatalf("%v: run make servers, and put .tools/bin on PATH", err)
	}
	return filepath.Join(filepath.Dir(path), relative)
}

// thirdParties runs consumers that are made of other people's packages.
func (b bench) thirdParties(t *testing.T, cases ...string) {
	for name, c := range map[string]struct{ broker, program, file string }{
		"sqs-consumer":   {"sqs", "node", "node/sqs.js"},
		"javascript-sdk": {"servicebus", "node", "node/servicebus.js"},
		"boto3":          {"sqs", installedWith(t, "celery", "python3"), "python/consumer.py"},
	} {
		t.Run("third-party/"+name, func(t *testing.T) {
			t.Parallel()
			spec := verify.Defaults()
			spec.Broker, spec.Env = c.broker, map[string]string{"NODE_PATH": installedWith(t, "node", "../../node/node_modules")}
			spec.UseCommand([]string{c.program, c.file})
			v := b.verify(t, spec, verify.Options{Cases: cases})
			// A step that went round the proxies would not have been learned.
			struck := slices.ContainsFunc(v.Sweep.Cases, func(c sweep.Case) bool { return c.Name == "cut@before-ack" && c.Outcome == sweep.Passed })
			if v.Verdict != checkers.Pass || !struck {
				t.Error(v.Text())
			}
		})
	}

	columns := []string{"kill@before-ack", "kill@before-post-effects", "kill-child@before-post-effects"}
	for acks, want := range map[string][]int{"early": {2, 0, 0}, "late": {2, 1, 0}, "reject": {2, 1, 1}} {
		t.Run("third-party/celery/"+acks, func(t *testing.T) {
			t.Parallel()
			spec := load(t, "celery/verify.yaml")
			spec.PassEnv, spec.Env["ACKS"], spec.Env["PATH"] = nil, acks, installedWith(t, "celery", ".")+":${PATH}"
			v := b.verify(t, spec, verify.Options{Cases: columns, LongWait: 15 * time.Second}) // Celery takes 5 s to miss a child.
			got := []int{-1, -1, -1}
			for _, c := range v.Sweep.Cases {
				got[slices.Index(columns, c.Name)] = effectsIn(c)
			}
			if !slices.Equal(got, want) {
				t.Errorf("the effects are %v, want %v\n%s", got, want, v.Text())
			}
		})
	}
}

// effectsIn returns how many effects the struck message had, or -1.
func effectsIn(c sweep.Case) int {
	switch {
	case c.Outcome == sweep.Passed:
		return 1
	case len(c.Anomalies) != 1:
		return -1
	case c.Anomalies[0].Kind == checkers.Duplicated:
		return 1 + c.Anomalies[0].Count
	case c.Anomalies[0].Kind == checkers.Lost:
		return 1 - c.Anomalies[0].Count
	}
	return -1
}
