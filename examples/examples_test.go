//go:build integration

// The examples are the acceptance suite of checker verify.
package examples_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

type pattern struct {
	name, file string
	// cause is what a sweep must find, and exposedBy the few cases that suffice.
	cause     checkers.Cause
	exposedBy []string
}

var (
	broken = []pattern{
		{"no-deduplication", "database.yaml", sweep.CauseRepeatedOnRedelivery, []string{"kill@before-ack"}},
		{"ack-first", "database.yaml", sweep.CauseAcknowledgedEarly, []string{"kill@before-commit"}},
		{"memory", "database.yaml", sweep.CauseRepeatedOnRedelivery, []string{"kill@before-ack", "resend"}},
		{"check-then-act", "database.yaml", sweep.CauseOverlap, []string{"stall@before-insert*"}},
		{"mark-first", "database.yaml", sweep.CauseSkippedOnRedelivery, []string{"kill@after-insert-into-inbox"}},
		{"mark-last", "database.yaml", sweep.CauseRepeatedOnRedelivery, []string{"kill@after-insert-into-payments"}},
		{"broker-id", "database.yaml", sweep.CauseDeduplicatesBrokerID, []string{"kill@before-ack", "resend"}},
		{"short-memory", "database.yaml", sweep.CauseDeduplicationExpires, []string{"resend", "late-duplicate"}},
		{"content", "database.yaml", sweep.CauseTwinDropped, []string{"twin"}},
		{"commit-then-publish", "publishing.yaml", sweep.CausePublishedAfterCommit, []string{"kill@after-commit"}},
		{"publish-then-commit", "publishing.yaml", sweep.CausePublishedBeforeCommit, []string{"kill@before-commit"}},
		{"http", "", sweep.CauseRepeatedOnRedelivery, []string{"cut@after-post*"}},
	}
	correct = []pattern{{name: "inbox", file: "database.yaml"}, {name: "outbox", file: "publishing.yaml"}, {name: "http-idempotent"}}
	brokers = []string{"sqs", "rabbitmq", "servicebus"}
)

// shortWait outlasts every pause of the examples, and keeps CI short.
const shortWait = 10 * time.Second

// bench holds what the tests of one run share.
type bench struct{ consumers, rabbitMQ string }

func newBench(t *testing.T) bench {
	t.Helper()
	b := bench{consumers: filepath.Join(t.TempDir(), "consumers")}
	if output, err := exec.Command("go", "build", "-o", b.consumers, "./consumers").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	b.rabbitMQ = servicestest.Start(t, servers.Spec{Service: "rabbitmq", Runtime: servers.Native}).Nodes()[0].Endpoint().URL.String()
	return b
}

func (b bench) spec(t *testing.T, p pattern, broker string) verify.Spec {
	t.Helper()
	spec := verify.Defaults()
	if p.file != "" {
		spec = load(t, p.file)
	}
	spec.Broker = broker
	spec.UseCommand([]string{b.consumers, p.name})
	return spec
}

func load(t *testing.T, file string) verify.Spec {
	t.Helper()
	spec, err := verify.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func (b bench) verify(t *testing.T, spec verify.Spec, options verify.Options) results.Verification {
	t.Helper()
	if options.Runtime = servers.Builtin; spec.Broker == "rabbitmq" {
		options.Runtime, options.Endpoint = servers.External, b.rabbitMQ
	}
	run, err := verify.Prepare(t.Context(), spec, options)
	if err != nil {
		t.Fatal(err)
	}
	v, err := run.Execute(t.Context(), results.Folder(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// expect checks that a correct pattern passes, and that a broken one shows its cause.
func (p pattern) expect(t *testing.T, v results.Verification) {
	t.Helper()
	held := v.Verdict == checkers.Pass
	if p.cause != "" {
		held = v.Verdict == checkers.Fail && len(v.Sweep.With(checkers.Finding{Cause: p.cause})) > 0
	}
	if !held {
		t.Errorf("want %q\n%s", p.cause, v.Text())
	}
}

// TestExamples gives each broken pattern the cases that expose it, and each
// correct one the whole sweep, with the brokers taking turns.
func TestExamples(t *testing.T) {
	b := newBench(t)
	for i, p := range slices.Concat(correct, broken) {
		broker := brokers[i%len(brokers)]
		t.Run(p.name+"/"+broker, func(t *testing.T) {
			t.Parallel()
			p.expect(t, b.verify(t, b.spec(t, p, broker), verify.Options{Cases: p.exposedBy, LongWait: shortWait}))
		})
	}
	b.thirdParties(t, "kill@after-post*", "stall@before-post*", "cut@*ack")
}

// TestNightlyExamples gives every pattern the whole sweep on every broker. Run it
// with -count 10 for ten seeds.
func TestNightlyExamples(t *testing.T) {
	b := newBench(t)
	for _, p := range slices.Concat(correct, broken) {
		for _, broker := range brokers {
			t.Run(fmt.Sprint(map[bool]string{true: "correct", false: "broken"}[p.cause == ""], "/", p.name, "/", broker), func(t *testing.T) {
				t.Parallel()
				p.expect(t, b.verify(t, b.spec(t, p, broker), verify.Options{}))
			})
		}
	}
	b.thirdParties(t)
}
