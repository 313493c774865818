package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	system "github.com/shirou/gopsutil/v4/process"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

const (
	balances = "database: {kind: sqlite, schema: 'CREATE TABLE balances (id PRIMARY KEY, amount)'}\n"
	repeated = "fail repeated-on-redelivery"
)

func TestACorrectConsumerPassesTheWholeSweep(t *testing.T) {
	t.Parallel()
	v := execute(t, specFor(t, "key", "queue: {type: fifo}\nsweep: {late: 1s, chaos: 1s}"), onSimulator())
	expect(t, v, "pass")
	if passed := v.Sweep.Count(sweep.Passed); passed < 30 {
		t.Errorf("only %d cases were reached\n%s", passed, v.Text())
	}
	expectNoProcess(t, v)
}

func TestHabitsAreFoundAndNamed(t *testing.T) {
	t.Parallel()
	type row struct{ habits, file, cases, want string }
	sideBySide(t, 8, map[string]row{
		"overlap":             {"", "", "stall@before-post*", "fail overlapping-deliveries"},
		"at-least-once":       {"", "guarantee: at-least-once", "kill@before-ack", "pass repeated-on-redelivery"},
		"ack first":           {"key ack-first", "", "kill@before-post*", "fail acknowledged-before-effect"},
		"swallowed":           {"key swallow", "", "partial-batch@effect", "fail failure-swallowed"},
		"stuck":               {"key hang", "sweep: {patience: 3s}", "fail@before-post*", "fail no-progress"},
		"used up":             {"key", "queue: {dead_letters: true, max_deliveries: 1, lease: 5s}", "fail@before-post*", "pass deliveries-used-up"},
		"dead-lettered":       {"key gives-up", "queue: {dead_letters: true, max_deliveries: 3}", "fail@before-post*", "fail given-up"},
		"deaf beside a rival": {"key hang", "instances: 2\nsweep: {patience: 3s}", "fail@before-post*", "fail no-progress"},
		"no keep-alive":       {"key no-keep-alive", "sweep: {patience: 3s}", "half-open", "fail no-progress"},
		"reordered":           {"key carry-on", "queue: {type: fifo, lease: 5s}", "fail@before-post*", "fail processed-out-of-order"},
		"group lock":          {"key release", "queue: {type: fifo, lease: 5s}\nserver: {bugs: breaks-group-lock}", "fail@before-post*", "fail " + string(sweep.CauseBrokenGroupLock)},
		"releases":            {"key release", "queue: {type: fifo, lease: 5s}", "fail@before-post*", "pass"},
		"child":               {"wrapper", "", "kill-child@after-post*", repeated},
		"counter":             {"sqlite", balances + "effects: {sql: 'SELECT id, amount FROM balances', each: 2.5}", "kill@before-ack", repeated},
		"sum":                 {"sqlite", balances + "effects: {sql: 'SELECT sum(amount) FROM balances', total: true, each: 2.5}", "kill@before-ack", repeated},
		"command":             {"file", "setup: touch $STATE_DIR/done\neffects: {command: cat $STATE_DIR/done}", "kill@before-ack", repeated},
		"command's sum":       {"file", "effects: {command: 'wc -l <$STATE_DIR/done', total: true}", "kill@before-ack", repeated},
		"output":              {"forward", "effects: {output: true}", "kill@after-publish", repeated},
		"output by key":       {"forward", "effects: {output: true, key: id}", "kill@after-publish", "pass"},
		"number":              {"", `message: {body: '{"order": {{number}}}'}`, "resend", "fail repeated-on-resend"},
		"own lease":           {"key long-lease", "", "kill@before-ack", "pass"},
		"slow":                {"key slow", "", "twin", "pass"},
		"fixed name":          {"key", "queue: {name: orders}\ninstances: 2", "twin", "pass"},
		"silent for ever":     {"key", "sweep: {silent: true, patience: 3s}", "half-open", "fail no-progress"},
		"replicas":            {"", "server: {replicas: {count: 4}}\nqueue: {lease: 1m}\ninstances: 4", "none", "fail repeated-without-fault"},
		"varying path":        {"key swallow varying-path", "", "fail@before-post", "fail failure-swallowed"},
		"two paths":           {"key two-paths", "effects: [{http: true, path: /effects}, {http: true, path: /*/mail}]", "kill@before-ack", "pass"},
		"own group":           {"own-group memory", "", "kill@before-ack", repeated},
		"key by content":      {"forward", "effects: {output: true, key: customer}", "twin", "fail twin-dropped"},
		"never acks":          {"key no-ack", "sweep: {patience: 3s}", "none", "fail no-progress"},
	}, func(t *testing.T, r row) {
		expect(t, execute(t, specFor(t, r.habits, r.file), onSimulator(r.cases)), r.want)
	})
}

func TestFailFastStopsTheSweep(t *testing.T) {
	t.Parallel()
	options := onSimulator()
	options.FailFast = true
	v := execute(t, specFor(t, "", "sweep: {late: 1h, parallel: 3}"), options)
	if v.Verdict != checkers.Fail || v.Sweep.Count(sweep.NotRun) == 0 || v.Sweep.Count(sweep.Undecided) > 0 {
		t.Error(v.Text())
	}
	expectNoProcess(t, v)
}

func TestABrokenLinkIsNamed(t *testing.T) {
	t.Parallel()
	type row struct{ habits, file, want string }
	sideBySide(t, 8, map[string]row{
		"exits":          {"", "command: echo no config; exit 7", "ended (exit status 7) before it connected|no config"},
		"never connects": {"", "command: setsid sleep 600 & sleep 600\nsweep: {start: 1s}", "did not connect to the broker within 1s|QUEUE_URL"},
		"other queue":    {"", "env: {QUEUE_URL: '${AWS_ENDPOINT_URL}/1/other'}", "connected to the broker, but ended (exit status 1) before it received"},
		"no id":          {"anonymous stray", "sweep: {settle: 200ms}", "none holds the message's id|tried to reach payments.invalid"},
		"two paths":      {"key two-paths", "", "posted to both /effects/mail and /effects"},
		"no effect":      {"file", "sweep: {settle: 200ms}", "nothing was posted to EFFECT_URL"},
		"bad query":      {"sqlite", balances + "effects: {sql: SELECT id FROM nowhere}\nsweep: {settle: 200ms}", "no such table: nowhere"},
		"query writes":   {"sqlite", balances + "effects: {sql: DELETE FROM balances RETURNING id}\nsweep: {settle: 200ms}", "readonly"},
		"wrong amount":   {"sqlite", balances + "effects: {sql: 'SELECT id, amount FROM balances', each: 0.5}", `3 messages counted as 15|Set "each"`},
		"set-up":         {"", "setup: echo no migrations >&2; false", "set-up command 1 of 1 failed|no migrations"},
	}, func(t *testing.T, r row) {
		v := execute(t, specFor(t, r.habits, r.file), onSimulator())
		for want := range strings.SplitSeq(r.want, "|") {
			if v.Verdict != checkers.Inconclusive || !strings.Contains(v.Text(), want) {
				t.Errorf("want an inconclusive run that says %q, got\n%s", want, v.Text())
			}
		}
		expectNoProcess(t, v)
	})
}

func TestAnUnrulyConsumerGetsAVerdict(t *testing.T) {
	t.Parallel()
	v := execute(t, specFor(t, "key deaf flood", "sweep: {grace: 200ms}"), onSimulator("sigterm@before-ack"))
	expect(t, v, "pass")
	log, err := os.ReadFile(v.Folder.Path(filepath.Join(results.LogsDir, "sigterm-before-ack.log")))
	if err != nil || len(log) > 256<<10 || !strings.Contains(string(log), "bytes of output left out") {
		t.Errorf("the log has %d bytes: %v", len(log), err)
	}
	if !strings.Contains(v.Text(), "did not always end within 200ms of SIGTERM") {
		t.Error(v.Text())
	}
	expectNoProcess(t, v)
}

func TestSIGTERMGetsPastAShell(t *testing.T) {
	t.Parallel()
	v := execute(t, specFor(t, "", "sweep: {grace: 1m}\ncommand: cd . && "+os.Args[0]+" consume listens key; exit 1"), onSimulator("sigterm@before-ack"))
	expect(t, v, "pass")
	if log, err := os.ReadFile(v.Folder.Path(filepath.Join(results.LogsDir, "sigterm-before-ack.log"))); !strings.Contains(string(log), "heard SIGTERM") {
		t.Errorf("the consumer printed %q: %v", log, err)
	}
}

func TestAnExistingDatabaseHasToBeNamedEachTime(t *testing.T) {
	t.Parallel()
	options := onSimulator("twin", "none")
	options.ExistingDatabase = filepath.Join(t.TempDir(), "mine.db")
	if err := makeBalances(t, options.ExistingDatabase); err != nil {
		t.Fatal(err)
	}
	v := execute(t, specFor(t, "sqlite", "queue: {lease: 1m}\neffects: {sql: 'SELECT sum(amount) FROM balances', total: true, each: 2.5}"), options)
	expect(t, v, "pass")
	if !strings.Contains(v.Text(), "one after another") || !strings.Contains(v.Repeat(v.Sweep.Cases[0]), "--existing-database") {
		t.Error(v.Text())
	}
	if _, err := try(t, specFor(t, "sqlite", "setup: rm $DATABASE_PATH"), options); err == nil || !strings.Contains(err.Error(), "could wipe yours") {
		t.Errorf("set-up commands give %v", err)
	}
	spec, err := verify.Recall(v.Folder)
	if err == nil {
		_, err = try(t, spec, onSimulator())
	}
	if err == nil || !strings.Contains(err.Error(), "--existing-database") {
		t.Errorf("a replay without the flag gives %v", err)
	}
}

func expectNoProcess(t *testing.T, v results.Verification) {
	t.Helper()
	ours := func(pid int32) bool {
		env, _ := (&system.Process{Pid: pid}).Environ()
		return slices.Contains(env, "ONCECHECK_RUN="+v.Run)
	}
	// A process that has been killed takes a moment to go.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		pids, err := system.Pids()
		i := slices.IndexFunc(pids, ours)
		if err == nil && i < 0 {
			return
		}
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("a process of the run is still there: %v", err)
		}
	}
}
