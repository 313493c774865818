package servicebus_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// These tests make the SDK do what it does not tell of.

func refusal(condition amqp10.Symbol) *amqp10.Rejected {
	return &amqp10.Rejected{Error: &amqp10.Error{Condition: condition}}
}

// A saboteur replaces the broker's next answer on the link to the queue with a
// detach, or with a refusal, or the one and then the other.
type saboteur struct {
	detach, refuse atomic.Bool
	condition      amqp10.Symbol

	channel uint16
	handle  uint32
	// detached is the channel on which the broker's own detach must not repeat ours.
	detached *uint16
}

func (s *saboteur) edit(frame amqp10.Frame, fromBroker bool) []amqp10.Frame {
	if !fromBroker {
		return []amqp10.Frame{frame}
	}
	switch body := frame.Body.(type) {
	case *amqp10.Attach:
		if target, _ := body.Target.(*amqp10.Target); body.Source != nil && body.Source.Address == "q" || target != nil && target.Address == "q" {
			s.channel, s.handle = frame.Channel, body.Handle
		}
	case *amqp10.Detach:
		if s.detached != nil && *s.detached == frame.Channel {
			s.detached = nil
			return nil
		}
	case *amqp10.End:
		if frame.Channel == s.channel {
			s.channel = 1<<16 - 1
		}
	case *amqp10.Disposition:
		switch {
		case frame.Channel != s.channel:
		case s.detach.Swap(false):
			s.detached = &frame.Channel
			frame.Body = &amqp10.Detach{Handle: s.handle, Closed: true, Error: refusal("amqp:link:detach-forced").Error}
		case s.refuse.Swap(false):
			body.State = refusal(s.condition)
		}
	}
	return []amqp10.Frame{frame}
}

func TestHiddenResendShowsAsTwoCopies(t *testing.T) {
	r := newRig(t, adapters.Settings{adapters.Lease: longLease})
	var s saboteur
	p := r.producer(r.proxy(nil, s.edit))
	s.detach.Store(true)
	r.expectOutcome(p.Send(r.ctx, messages("", 1)), history.OK)

	c := r.consumer(r.at)
	first, second := r.next(c, 1)[0], r.next(c, 1)[0]
	if first.Copy == 0 || second.Copy == 0 || first.Copy == second.Copy {
		t.Errorf("the copies are numbered %d and %d", first.Copy, second.Copy)
	}
}

func TestRefusedSendIsDefiniteOnlyWithoutAResend(t *testing.T) {
	r := newRig(t, adapters.Settings{})
	s := saboteur{condition: "amqp:resource-limit-exceeded"}
	p := r.producer(r.proxy(nil, s.edit))
	s.refuse.Store(true)
	r.expectOutcome(p.Send(r.ctx, messages("", 1)), history.Fail)

	s.detach.Store(true)
	s.refuse.Store(true)
	r.expectOutcome(p.Send(r.ctx, messages("", 1)), history.Unknown)
}

func TestOversizedMessageFailsAlone(t *testing.T) {
	r := newRig(t, adapters.Settings{})
	batch := messages("", 2)
	batch[0].Body = make([]byte, 300<<10)
	results := r.producer(r.at).Send(r.ctx, batch)
	r.expectOutcome(results[:1], history.Fail)
	r.expectOutcome(results[1:], history.OK)
}

// Left alone, the SDK would report success after its pause.
func TestRefusedSettlementIsNeverOK(t *testing.T) {
	r := newRig(t, adapters.Settings{adapters.Lease: longLease})
	r.send(messages("", 1))
	s := saboteur{condition: "com.microsoft:server-busy"}
	c := r.consumer(r.proxy(nil, s.edit))
	held := r.next(c, 1)
	s.refuse.Store(true)
	r.expectOutcome(c.Ack(r.ctx, held), history.Unknown)
	r.expectOutcome(c.Ack(r.ctx, held), history.Fail)
}

// The SDK repeats it through $management, which finds the lock gone.
func TestAppliedSettlementIsNeverAFailure(t *testing.T) {
	r := newRig(t, adapters.Settings{adapters.Lease: longLease})
	r.send(messages("", 1))
	var s saboteur
	c := r.consumer(r.proxy(nil, s.edit))
	held := r.next(c, 1)
	s.detach.Store(true)
	r.expectOutcome(c.Ack(r.ctx, held), history.Unknown)
	if _, err := c.Receive(r.ctx, 1, time.Minute); err == nil {
		t.Error("a lost link passes for an empty queue")
	}
}

func TestLateCallsFailForCertain(t *testing.T) {
	for _, kind := range []string{"standard", "sessions"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, adapters.Settings{adapters.Type: kind, adapters.Lease: time.Second})
			r.send(messages("g", 1))
			c := r.consumer(r.at)
			stale := r.next(c, 1)
			// Receiving must not keep an unsettled delivery's lock alive.
			if again := r.next(c, 1); again[0].Count <= stale[0].Count {
				t.Errorf("delivery %d came after delivery %d", again[0].Count, stale[0].Count)
			}
			r.expectOutcome(c.(adapters.Extender).Extend(r.ctx, stale), history.Fail)
			r.expectOutcome(c.Ack(r.ctx, stale), history.Fail)
		})
	}
}

func TestSinceCountsFromOpenCredit(t *testing.T) {
	r := newRig(t, adapters.Settings{adapters.AutoAck: true})
	c := r.consumer(r.at)
	_, err := c.Receive(r.ctx, 1, time.Millisecond)
	r.ok(err)
	between := time.Now()
	r.send(messages("", 2))
	if first := r.next(c, 1)[0]; first.Since.IsZero() || first.Since.After(between) {
		t.Errorf("a delivery on earlier credit has Since %v, after %v", first.Since, between)
	}
	if second := r.next(c, 1)[0]; second.Since.Before(between) {
		t.Errorf("a delivery on new credit has Since %v, before %v", second.Since, between)
	}
}
