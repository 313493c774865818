package verify_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

// These consumers get the real long wait, which each must cut short by evidence.
func TestASlowRetryIsWaitedFor(t *testing.T) {
	t.Parallel()
	type row struct{ habits, file, cases, want string }
	sideBySide(t, 8, map[string]row{
		"durable":             {"jobs", "sweep: {patience: 1s}", "fail@before-post*", "pass"},
		"under a new key":     {"jobs new-key", "", "fail@after-post*", "fail repeated-on-redelivery"},
		"beside a redelivery": {"retry-too", "", "fail@before-post*", "fail repeated-on-redelivery"},
		"after a failed ack":  {"key redo-after-ack", "", "fail@before-ack", "fail repeated-on-redelivery"},
		"back-off":            {"key back-off", "sweep: {patience: 1s}", "fail@before-post*", "pass"},
		"own timeout":         {"key no-keep-alive timeout", "", "half-open", "pass"},
	}, func(t *testing.T, r row) {
		options := onSimulator(r.cases)
		options.LongWait = 0
		v := execute(t, specFor(t, r.habits, r.file), options)
		if expect(t, v, r.want); v.Duration >= verify.LongWait || len(v.Advisories) > 0 {
			t.Errorf("it took %v\n%s", v.Duration, v.Text())
		}
	})
}

func TestASuspicionIsToldBeforeItConvicts(t *testing.T) {
	t.Parallel()
	options := onSimulator("kill@before-post*")
	options.LongWait = 10 * time.Second
	run, err := verify.Prepare(t.Context(), specFor(t, "key ack-first", "sweep: {patience: 1s}"), options)
	if err != nil {
		t.Fatal(err)
	}
	var told []string
	run.OnWait = func(_, why string) { told = append(told, why) }
	run.OnCase = func(c sweep.Case) { told = append(told, string(c.Outcome)) }
	v, err := run.Execute(t.Context(), results.Folder(t.TempDir()))
	if err != nil || len(told) != 2 || !strings.Contains(told[0], "looks lost") || told[1] != "fail" || v.Duration < options.LongWait {
		t.Errorf("after %v it told %q: %v", v.Duration, told, err)
	}
}

func TestKeepAliveAloneGetsAnAdvisory(t *testing.T) {
	t.Parallel()
	sideBySide(t, 2, map[string]bool{"plain": false, "strict": true}, func(t *testing.T, strict bool) {
		options := onSimulator("half-open")
		options.Strict, options.LongWait = strict, 0
		v := execute(t, specFor(t, "key", ""), options)
		expect(t, v, map[bool]string{false: "pass", true: "fail"}[strict])
		if len(v.Advisories) != 1 || v.Advisories[0].Kind != sweep.NoTimeout || !slices.Equal(v.Advisories[0].Cases, []string{"half-open"}) {
			t.Error(v.Text())
		}
	})
}

func TestWhatIsLeftOutIsInTheVerdictLine(t *testing.T) {
	t.Parallel()
	options := onSimulator("twin")
	options.Quick = true
	v := execute(t, specFor(t, "key", "sweep: {skip: stall}"), options)
	const want = "PASS (exactly-once; left out: all cases but twin; stall (sweep.skip); half-open and the watch for late retries (--quick))"
	if !strings.Contains(v.Text(), want) || !strings.Contains(v.Reasons[0], "--quick") {
		t.Error(v.Text())
	}
}

func TestAnInstanceThatOnlyReceivesIsStuck(t *testing.T) {
	t.Parallel()
	expect(t, execute(t, specFor(t, "key second-is-idle", "instances: 2\nsweep: {patience: 6s}"), onSimulator("twin")), "fail no-progress")
}

func TestAWatchThatIsCutShortDecidesNothing(t *testing.T) {
	t.Parallel()
	options := onSimulator("kill@after-post*", "fail@before-post*")
	options.LongWait = 0
	v := execute(t, specFor(t, "", ""), options)
	if v.Sweep.Count(sweep.Failed) != 1 || v.Sweep.Count(sweep.Undecided) != 1 {
		t.Error(v.Text())
	}
}

func TestARivalThatNeedsTheStalledOnesLockStartsFirst(t *testing.T) {
	t.Parallel()
	file := "database: {kind: sqlite, schema: 'CREATE TABLE payments (id PRIMARY KEY)'}\neffects: {sql: SELECT id FROM payments}"
	expect(t, execute(t, specFor(t, "migrates", file), onSimulator("stall@before-commit*")), "pass")
}

func TestAStallWithoutARivalProvesNothing(t *testing.T) {
	t.Parallel()
	v := execute(t, specFor(t, "key alone", ""), onSimulator("twin", "stall@before-ack"))
	if v.Verdict != checkers.Inconclusive || !strings.Contains(v.Text(), "c2, never connected") {
		t.Error(v.Text())
	}
}
