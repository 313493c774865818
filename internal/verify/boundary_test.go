//go:build linux

package verify_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/results"
)

func listen(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func expectInconclusive(t *testing.T, v results.Verification, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if v.Verdict != checkers.Inconclusive || !strings.Contains(v.Text(), want) {
			t.Errorf("want an inconclusive run that says %q, got\n%s", want, v.Text())
		}
	}
}

func TestAnUndeclaredServerIsRefusedAndNamed(t *testing.T) {
	t.Parallel()
	type row struct {
		file             string
		noFence, reaches bool
		passes           bool
	}
	const consumer = "env: {TELEMETRY: 'ADDRESS'}\n"
	sideBySide(t, 8, map[string]row{
		"by the consumer": {file: consumer},
		"by a set-up":     {file: "setup: LEDGER_ADDRESS=ADDRESS SELF list-store || true"},
		"by an observer":  {file: "effects: [{http: true}, {command: 'LEDGER_ADDRESS=ADDRESS SELF list-store'}]\nsweep: {settle: 200ms}"},
		"ignored":         {file: consumer + "ignore: ['ADDRESS']", passes: true},
		"without a fence": {file: consumer, noFence: true, reaches: true, passes: true},
	}, func(t *testing.T, r row) {
		mock := listen(t)
		options := onSimulator("twin")
		options.NoFence = r.noFence
		v := execute(t, specFor(t, "key", strings.NewReplacer("ADDRESS'", mock.Addr().String()+"'", "=ADDRESS", "="+mock.Addr().String(), "SELF", os.Args[0]).Replace(r.file)), options)
		if named := fmt.Sprint("localhost:", mock.Addr().(*net.TCPAddr).Port); r.passes {
			expect(t, v, "pass")
		} else {
			expectInconclusive(t, v, "tried to reach "+named, `stores: [{name: store, address: "`+named, `ignore: ["`+named)
		}
		_ = mock.SetDeadline(time.Now().Add(10 * time.Millisecond))
		if _, err := mock.Accept(); (err == nil) != r.reaches {
			t.Errorf("waiting for a connection to the mock gives %v", err)
		}
	})
}

func TestAContainerCannotBeFenced(t *testing.T) {
	t.Parallel()
	_, err := try(t, specFor(t, "key", "setup: docker compose up -d"), onSimulator())
	if err == nil || !strings.Contains(err.Error(), "setup[0]: this starts a container") || !strings.Contains(err.Error(), "--no-fence") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAndDeclaredStoresHaveSteps(t *testing.T) {
	t.Parallel()
	ledger := "effects: {command: SELF list-store}\nstores: {name: ledger, address: '127.0.0.1:${PORT}'}\n" +
		"setup: SELF serve-store & until SELF list-store; do sleep 0.05; done"
	type row struct{ habits, file, cases, want string }
	sideBySide(t, 8, map[string]row{
		"SQLite": {
			"sqlite-mark-first", "database: {kind: sqlite, schema: 'CREATE TABLE inbox (id PRIMARY KEY); CREATE TABLE payments (id)'}\neffects: {sql: SELECT id FROM payments}",
			"kill@after-commit-on-consumer-db", "fail skipped-on-redelivery",
		},
		"file":           {"file", "effects: {command: cat $STATE_DIR/done}", "fail@before-write*", "pass"},
		"store":          {"store-mark-first", ledger, "kill@after-ledger-mark", "fail skipped-on-redelivery"},
		"store, at once": {"store-at-once", ledger, "*@*-ledger-both", "pass"},
	}, func(t *testing.T, r row) {
		expect(t, execute(t, specFor(t, r.habits, strings.ReplaceAll(r.file, "SELF", os.Args[0])), onSimulator(r.cases)), r.want)
	})
}

func TestAnEffectThatNoStepMakesCannotPass(t *testing.T) {
	t.Parallel()
	spec := specFor(t, "outside", "env: {OUTSIDE: '"+filepath.Join(t.TempDir(), "paid")+"'}\neffects: {name: paid, command: cat $OUTSIDE}")
	expectInconclusive(t, execute(t, spec, onSimulator("twin")), `The effect "paid" is made by no step`, "STATE_DIR")

	spec = specFor(t, "jobs-for-a-relay", "setup: "+os.Args[0]+" relay &")
	expectInconclusive(t, execute(t, spec, onSimulator("twin")), "a set-up command left running")

	options := onSimulator("twin")
	options.NoFence = true
	spec = specFor(t, "sqlite", balances+"effects: {sql: SELECT id FROM balances}")
	expectInconclusive(t, execute(t, spec, options), "seen only by the fence")
}

func TestAStoreThatIsThereAlreadyIsTheUsers(t *testing.T) {
	t.Parallel()
	mine := listen(t)
	go serveStore(mine)
	file := fmt.Sprintf("stores: {name: ledger, address: '%s'}\neffects: {command: %s list-store}", mine.Addr(), os.Args[0])
	options := onSimulator("twin", "kill@before-ack")
	if _, err := try(t, specFor(t, "store-at-once", file), options); err == nil || !strings.Contains(err.Error(), "--existing-store ledger") {
		t.Errorf("without the flag: %v", err)
	}
	options.ExistingStores = []string{"ledger"}
	v := execute(t, specFor(t, "store-at-once", file), options)
	if expect(t, v, "pass"); !strings.Contains(v.Text(), "one after another") || !strings.HasSuffix(v.Repeat(v.Sweep.Cases[0]), "--existing-store ledger") {
		t.Error(v.Text())
	}
}
