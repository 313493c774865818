package verify_test

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
	"github.com/oncecheck/oncecheck/internal/verify"
)

func atEndpoint(endpoint string, cases ...string) verify.Options {
	options := verify.Options{Cases: cases}
	options.Endpoint = endpoint
	return options
}

// prepare checks a file whose command is never run.
func prepare(t *testing.T, text, endpoint string) (*verify.Run, error) {
	t.Helper()
	spec, err := load(t, "command: [sleep, '1']\n"+text)
	if err != nil {
		t.Fatal(err)
	}
	return verify.Prepare(t.Context(), spec, atEndpoint(endpoint))
}

func TestTheSimulatorIsTheDefaultWhateverIsInstalled(t *testing.T) {
	for _, broker := range []string{"sqs", "servicebus"} {
		// A server that was looked for would be chosen, or named in a note.
		if run, err := prepare(t, "broker: "+broker, ""); err != nil || run.Host.Runtime != servers.Builtin || len(run.Notes) > 0 {
			t.Errorf("%s: got %+v, %v", broker, run, err)
		}
	}
}

func TestTheEmulatorsLimitsAreFollowed(t *testing.T) {
	const emulator, ourOwn = "amqp://127.0.0.1:1?admin-port=2", "amqp://127.0.0.1:1?admin-port=1"
	for text, want := range map[string]string{
		"instances: 5":                                 "one after another, since they share the 10 connections",
		"instances: 6":                                 "room for 5 instances",
		"instances: 4\neffects: {output: true}":        "room for 3 instances",
		"queue: {lease: 4s}":                           "queue.lease: Microsoft's emulator takes 5s or more",
		"queue: {max_deliveries: 11}":                  "queue.max_deliveries: Microsoft's emulator takes 1 to 10",
		"output: {lease: 1s}\neffects: {output: true}": "output.lease: Microsoft's emulator",
	} {
		var got string
		if run, err := prepare(t, "broker: servicebus\n"+text, emulator); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(run.Notes, " ")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
		if run, err := prepare(t, "broker: servicebus\n"+text, ourOwn); err != nil || len(run.Notes) > 0 {
			t.Errorf("%q on checker serve gives %+v, %v", text, run, err)
		}
	}
}

func TestAFixedNameServesEveryCaseOnAnExternalSQS(t *testing.T) {
	t.Parallel()
	sideBySide(t, 2, map[string][]sqsapi.Option{"deleted names are refused": nil, "they are not": {sqsapi.WithoutCooldowns()}},
		func(t *testing.T, options []sqsapi.Option) {
			mock := servicestest.MockSQS(t, simulator.Options{}, options...)
			spec := specFor(t, "forward", "queue: {name: orders, dead_letters: true}\noutput: {name: receipts}\neffects: {output: true, key: id}")
			expect(t, execute(t, spec, atEndpoint(mock.Endpoint, "none", "twin", "kill@after-publish")), "pass")
			if left := mock.QueueNames(); len(left) > 0 {
				t.Errorf("it left %q", left)
			}
		})
}
