package wire_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// trial is one fault aimed at one operation of a real client.
type trial struct {
	kind nemesis.Kind
	on   wire.Point
	// told holds the client's result for each message of the operation, and
	// left the copies of each that the broker holds afterwards.
	told []string
	left []int
	// ends says that the client needs a new connection afterwards.
	ends bool
}

func told(results ...string) []string { return results }
func left(copies ...int) []int        { return copies }

// run runs the trials, which must cover all that the protocol declares. A cut
// stands for the point itself: what it leaves behind shows where it fell.
func (b *broker) run(t *testing.T, trials []trial) {
	t.Helper()
	var declared, tried []string
	for _, point := range b.protocol.Points {
		declared = append(declared, fmt.Sprint(nemesis.Cut, " at ", point))
	}
	for how, points := range b.protocol.Tamperings {
		for _, point := range points {
			declared = append(declared, fmt.Sprint(how, " at ", point))
		}
	}
	for _, trial := range trials {
		name := fmt.Sprint(trial.kind, " at ", trial.on)
		tried = append(tried, name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if trial.on == wire.Send || trial.on == wire.SendReply {
				trial.produce(b.newRig(t))
			} else {
				trial.consume(b.newRig(t))
			}
		})
	}
	slices.Sort(declared)
	if slices.Sort(tried); !slices.Equal(tried, declared) {
		t.Errorf("tried %q, but the protocol declares %q", tried, declared)
	}
}

func (trial trial) fault() nemesis.Fault { return nemesis.Fault{Kind: trial.kind, On: trial.on} }

func (trial trial) bodies() []string { return []string{"first", "second"}[:len(trial.told)] }

func (trial trial) produce(r *rig) {
	p := r.producer(r.proxied)
	r.must(r.send(p, "before")...)
	var results []error
	r.under(trial.fault(), func() { results = r.send(p, trial.bodies()...) })
	r.wantResults(results, trial.told)

	stored := []string{"before", "after"}
	for i, body := range trial.bodies() {
		stored = append(stored, slices.Repeat([]string{body}, trial.left[i])...)
		if trial.left[i] > 0 && adapters.OutcomeOf(results[i]) == history.Fail {
			r.t.Errorf("the client took %v for a definite refusal", results[i])
		}
	}
	if trial.ends {
		p = r.producer(r.proxied)
	}
	r.must(r.send(p, "after")...)
	r.wantStored(stored)
}

func (trial trial) consume(r *rig) {
	p, c := r.producer(r.direct), r.consumer(r.proxied)
	process := func(body string) {
		r.must(r.send(p, body)...)
		got, err := r.receive(c, 1)
		r.must(err)
		if string(got[0].Body) != body {
			r.t.Fatalf("received %q, want %q", got[0].Body, body)
		}
		r.must(c.Ack(r.ctx, got)...)
	}
	// An ack that nothing confirms could still be on its way when the fault is armed.
	if slices.Contains(r.protocol.Points, wire.AckReply) {
		process("before")
	}

	var results []error
	if trial.on == wire.Delivery {
		r.under(trial.fault(), func() {
			r.must(r.send(p, trial.bodies()...)...)
			got, err := r.receive(c, 1)
			if len(got) > 0 && trial.kind != nemesis.Detach {
				r.t.Error("the delivery got past the fault")
			} else if err == nil {
				// The news follows the delivery. An SDK that attaches again unseen
				// shows it by getting the one message a second time.
				if _, err = r.receive(c, 1); err == nil {
					err = errors.New("delivered again within the lease")
				}
			}
			results = []error{err}
		})
	} else {
		r.must(r.send(p, trial.bodies()...)...)
		got, err := r.receive(c, len(trial.told))
		r.must(err)
		r.under(trial.fault(), func() { results = c.Ack(r.ctx, got) })
	}
	r.wantResults(results, trial.told)

	if !trial.ends {
		process("after")
	}
	c.Close()
	var backlog adapters.Backlog
	for _, copies := range trial.left {
		backlog.Messages += copies
	}
	r.awaitBacklog(backlog)
}

// throttleOften refuses many sends on one connection, among enough others to use
// up any credit, and checks that exactly the others are stored.
func (b *broker) throttleOften(t *testing.T, others int) {
	t.Parallel()
	r := b.newRig(t)
	p := r.producer(r.proxied)
	var stored []string
	for i := range others {
		if i%20 == 0 {
			r.under(nemesis.Fault{Kind: nemesis.Throttle, On: wire.Send}, func() {
				r.wantResults(r.send(p, "refused"), told(anyError))
			})
		}
		body := fmt.Sprint(i)
		if i%500 == 1 {
			body += strings.Repeat("x", 150<<10) // It takes several frames.
		}
		r.must(r.send(p, body)...)
		stored = append(stored, body)
	}
	r.wantStored(stored)
}

func TestSQSOnSimulator(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "sqs", servers.Builtin, wire.SQS(), adapters.Settings{adapters.Lease: 5 * time.Minute})
	b.run(t, sqsTrials())
	t.Run("throttled often", func(t *testing.T) { b.throttleOften(t, 100) })
}

func sqsTrials() []trial {
	const throttled, internal = "RequestThrottled", "InternalError"
	return []trial{
		{nemesis.Cut, wire.Send, told(anyError), left(0), true},
		{nemesis.Cut, wire.SendReply, told(anyError), left(1), true},
		{nemesis.Cut, wire.Delivery, told(anyError), left(1), true},
		{nemesis.Cut, wire.Ack, told(anyError), left(1), true},
		{nemesis.Cut, wire.AckReply, told(anyError), left(0), true},
		{nemesis.Throttle, wire.Send, told(throttled, throttled), left(0, 0), false},
		{nemesis.Throttle, wire.Ack, told(throttled), left(1), false},
		{nemesis.ServerError, wire.Send, told(internal), left(0), false},
		{nemesis.ServerError, wire.SendReply, told(internal, internal), left(1, 1), false},
		{nemesis.ServerError, wire.Delivery, told(internal), left(1), false},
		{nemesis.ServerError, wire.Ack, told(internal, internal), left(1, 1), false},
		{nemesis.ServerError, wire.AckReply, told(internal), left(0), false},
		{nemesis.PartialBatch, wire.Send, told(success, internal), left(1, 0), false},
		{nemesis.PartialBatch, wire.Ack, told(success, internal), left(0, 1), false},
	}
}

func TestServiceBusOnSimulator(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "servicebus", servers.Builtin, wire.AMQP10(), adapters.Settings{adapters.Lease: 5 * time.Minute})
	b.run(t, []trial{
		{nemesis.Cut, wire.Send, told(anyError), left(0), true},
		{nemesis.Cut, wire.SendReply, told(anyError), left(1), true},
		{nemesis.Cut, wire.Delivery, told(anyError), left(1), true},
		{nemesis.Cut, wire.Ack, told(anyError), left(1), true},
		{nemesis.Cut, wire.AckReply, told(anyError), left(0), true},
		{nemesis.Throttle, wire.Send, told("com.microsoft:server-busy"), left(0), false},
		{nemesis.ServerError, wire.Send, told("amqp:internal-error"), left(0), false},
		{nemesis.ServerError, wire.SendReply, told("amqp:internal-error"), left(1), false},
		{nemesis.ServerError, wire.AckReply, told(anyError), left(0), false},
		// The SDK resends once, unseen.
		{nemesis.Detach, wire.Send, told(success), left(1), false},
		{nemesis.Detach, wire.SendReply, told(success), left(2), false},
		{nemesis.Detach, wire.Delivery, told(anyError), left(1), true},
		// It settles anew through $management, since the lock outlasts the link.
		{nemesis.Detach, wire.Ack, told(success), left(0), true},
		{nemesis.Detach, wire.AckReply, told("locklost"), left(0), true},
	})
	t.Run("throttled often", func(t *testing.T) { b.throttleOften(t, 1200) })
	t.Run("attached again after a detach", b.reattach)
}
