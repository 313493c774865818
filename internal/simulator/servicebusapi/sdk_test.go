package servicebusapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

type sdkReceiver interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
}

func (r *rig) send(messages ...*azservicebus.Message) error {
	sender := must(r.client().NewSender("q", nil))
	if len(messages) == 1 {
		return sender.SendMessage(r.ctx, messages[0], nil)
	}
	batch := must(sender.NewMessageBatch(r.ctx, nil))
	for _, m := range messages {
		r.ok(batch.AddMessage(m, nil))
	}
	return sender.SendMessageBatch(r.ctx, batch, nil)
}

func (r *rig) receiver(options azservicebus.ReceiverOptions) *azservicebus.Receiver {
	return must(r.client().NewReceiverForQueue("q", &options))
}

// expect receives one message, and checks its body and delivery count.
func (r *rig) expect(from sdkReceiver, body string, count uint32) *azservicebus.ReceivedMessage {
	r.Helper()
	got, err := from.ReceiveMessages(r.ctx, 1, nil)
	r.ok(err)
	if len(got) != 1 {
		r.Fatalf("the link was lost while waiting for %q", body)
	}
	if m := got[0]; string(m.Body) != body || m.DeliveryCount != count {
		r.Fatalf("got delivery %d of %.20q, want delivery %d of %.20q", m.DeliveryCount, m.Body, count, body)
	}
	return got[0]
}

func (r *rig) expectError(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Fatalf("got %v, want an error with %q", err, want)
	}
}

func text(body string) *azservicebus.Message { return &azservicebus.Message{Body: []byte(body)} }

func inSession(session, body string) *azservicebus.Message {
	return &azservicebus.Message{SessionID: &session, Body: []byte(body)}
}

func TestSendAndComplete(t *testing.T) {
	r := newRig(t, Settings{})
	sent := &azservicebus.Message{
		Body: []byte("hello"), MessageID: new("id"), Subject: new("subject"), CorrelationID: new("correlation"),
		ContentType: new("text/plain"), ApplicationProperties: map[string]any{"n": int64(1), "s": "text"}, TimeToLive: new(time.Hour),
	}
	start := time.Now().Truncate(time.Millisecond)
	r.ok(r.send(sent))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	got := r.expect(receiver, "hello", 1)
	if diff := cmp.Diff(sent, got.Message()); diff != "" {
		t.Error(diff)
	}
	if *got.SequenceNumber != 1 || got.EnqueuedTime.Before(start) || got.LockedUntil.Before(start.Add(time.Minute)) {
		t.Errorf("sequence %d, enqueued %v, locked until %v", *got.SequenceNumber, got.EnqueuedTime, got.LockedUntil)
	}
	r.ok(receiver.CompleteMessage(r.ctx, got, nil))
	r.expectCounts(simulator.Counts{})
}

func TestBatchAndReceiveAndDelete(t *testing.T) {
	r := newRig(t, Settings{})
	r.ok(r.send(text("a"), text("b"), text("c")))
	receiver := r.receiver(azservicebus.ReceiverOptions{ReceiveMode: azservicebus.ReceiveModeReceiveAndDelete})
	r.expect(receiver, "a", 1)
	r.expect(receiver, "b", 1)
	r.expectCounts(simulator.Counts{Ready: 1})
}

func TestMessageOfSeveralFrames(t *testing.T) {
	r := newRig(t, Settings{})
	body := strings.Repeat("0123456789", 25_000)
	r.ok(r.send(text(body)))
	r.expect(r.receiver(azservicebus.ReceiverOptions{}), body, 1)
	if err := r.send(&azservicebus.Message{Body: bytes.Repeat([]byte("x"), maxMessageSize)}); !errors.Is(err, azservicebus.ErrMessageTooLarge) {
		t.Errorf("an oversized message gives %v", err)
	}
}

// More than one grant of credit, and than the SDK's session window.
func TestLongStream(t *testing.T) {
	r := newRig(t, Settings{})
	sender := must(r.client().NewSender("q", nil))
	for range sendCredit + 1 {
		r.ok(sender.SendMessage(r.ctx, text(""), nil))
	}
	r.fill(5000, 1)
	receiver := r.receiver(azservicebus.ReceiverOptions{ReceiveMode: azservicebus.ReceiveModeReceiveAndDelete})
	for next := int64(1); next <= 5000+sendCredit+1; {
		for _, m := range must(receiver.ReceiveMessages(r.ctx, 353, nil)) {
			if *m.SequenceNumber != next {
				t.Fatalf("got message %d, want %d", *m.SequenceNumber, next)
			}
			next++
		}
	}
}

func TestDeadLetters(t *testing.T) {
	r := newRig(t, Settings{MaxDeliveryCount: 2})
	r.ok(r.send(text("worn out"), text("poison")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	r.ok(receiver.AbandonMessage(r.ctx, r.expect(receiver, "worn out", 1), nil))
	r.ok(receiver.AbandonMessage(r.ctx, r.expect(receiver, "worn out", 2), nil))
	why := &azservicebus.DeadLetterOptions{Reason: new("bad"), ErrorDescription: new("very")}
	r.ok(receiver.DeadLetterMessage(r.ctx, r.expect(receiver, "poison", 1), why))

	dead := r.receiver(azservicebus.ReceiverOptions{SubQueue: azservicebus.SubQueueDeadLetter})
	first, second := r.expect(dead, "worn out", 3), r.expect(dead, "poison", 2)
	got := []string{*first.DeadLetterReason, *second.DeadLetterReason, *second.DeadLetterErrorDescription}
	if want := []string{"MaxDeliveryCountExceeded", "bad", "very"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	r.ok(dead.CompleteMessage(r.ctx, first, nil))
	r.expectError(dead.DeadLetterMessage(r.ctx, second, nil), "no dead-letter queue")
}

func TestRenew(t *testing.T) {
	r := newRig(t, Settings{})
	r.ok(r.send(text("a")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	m := r.expect(receiver, "a", 1)
	before := *m.LockedUntil
	time.Sleep(5 * time.Millisecond)
	if r.ok(receiver.RenewMessageLock(r.ctx, m, nil)); !m.LockedUntil.After(before) {
		t.Errorf("the lock ends at %v, as it did before", m.LockedUntil)
	}
}

func TestLockExpiry(t *testing.T) {
	r := newRig(t, Settings{LockDuration: "PT1S"})
	r.ok(r.send(text("a")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	stale := r.expect(receiver, "a", 1)
	r.expect(receiver, "a", 2)
	r.expectError(receiver.RenewMessageLock(r.ctx, stale, nil), "(locklost)")
	r.expectError(receiver.CompleteMessage(r.ctx, stale, nil), "(locklost)")
}

func TestSettleByLockToken(t *testing.T) {
	r := newRig(t, Settings{})
	r.ok(r.send(text("a"), text("b")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	// With nothing but a token, the SDK settles through $management.
	token := func(body string, count uint32) *azservicebus.ReceivedMessage {
		return &azservicebus.ReceivedMessage{LockToken: r.expect(receiver, body, count).LockToken}
	}
	r.ok(receiver.AbandonMessage(r.ctx, token("a", 1), nil))
	r.ok(receiver.DeadLetterMessage(r.ctx, token("a", 2), nil))
	last := token("b", 1)
	r.ok(receiver.CompleteMessage(r.ctx, last, nil))
	r.expectError(receiver.CompleteMessage(r.ctx, last, nil), "(locklost)")
	r.expectCounts(simulator.Counts{})
}

func TestALockOutlastsItsLinkAndItsConnection(t *testing.T) {
	r := newRig(t, Settings{LockDuration: "PT5M"})
	r.ok(r.send(text("a"), text("b")))
	client := r.client()
	first := must(client.NewReceiverForQueue("q", nil))
	a := r.expect(first, "a", 1)
	r.ok(first.Close(r.ctx))
	b := r.expect(must(client.NewReceiverForQueue("q", nil)), "b", 1)
	r.ok(client.Close(r.ctx))
	r.expectCounts(simulator.Counts{Leased: 2})

	elsewhere := r.receiver(azservicebus.ReceiverOptions{})
	r.ok(elsewhere.RenewMessageLock(r.ctx, a, nil))
	r.ok(elsewhere.CompleteMessage(r.ctx, a, nil))
	r.ok(elsewhere.AbandonMessage(r.ctx, b, nil))
	r.expect(elsewhere, "b", 2)
	r.expectCounts(simulator.Counts{Leased: 1})
}

func TestAClosedConnectionsLockRunsOut(t *testing.T) {
	r := newRig(t, Settings{LockDuration: "PT1S"})
	r.ok(r.send(text("a")))
	client := r.client()
	until := *r.expect(must(client.NewReceiverForQueue("q", nil)), "a", 1).LockedUntil
	r.ok(client.Close(r.ctx))
	r.expect(r.receiver(azservicebus.ReceiverOptions{}), "a", 2)
	if early := time.Until(until); early > 0 {
		t.Errorf("the message came back %v early", early)
	}
}

func TestDuplicateDetection(t *testing.T) {
	for detect, want := range map[bool]int{true: 2, false: 3} {
		t.Run(fmt.Sprint(detect), func(t *testing.T) {
			r := newRig(t, Settings{RequiresDuplicateDetection: detect})
			for _, id := range []string{"a", "b", "a"} {
				r.ok(r.send(&azservicebus.Message{MessageID: &id}))
			}
			r.expectCounts(simulator.Counts{Ready: want})
		})
	}
}

func TestPeekShowsLockedAndScheduledMessages(t *testing.T) {
	r := newRig(t, Settings{})
	later := &azservicebus.Message{Body: []byte("c"), ScheduledEnqueueTime: new(time.Now().Add(time.Hour))}
	r.ok(r.send(text("a"), text("b"), later))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	r.expect(receiver, "a", 1)
	for _, want := range []string{"ab", "c", ""} {
		var got string
		for _, m := range must(receiver.PeekMessages(r.ctx, 2, nil)) {
			got += string(m.Body)
		}
		if got != want {
			t.Errorf("peeked at %q, want %q", got, want)
		}
	}
	r.expectCounts(simulator.Counts{Ready: 1, Leased: 1, Delayed: 1})
}

func TestSessions(t *testing.T) {
	r := newRig(t, Settings{RequiresSession: true})
	r.expectError(r.send(text("no session")), "amqp:not-allowed")
	_, err := r.receiver(azservicebus.ReceiverOptions{}).ReceiveMessages(r.ctx, 1, nil)
	r.expectError(err, "amqp:not-allowed")
	r.ok(r.send(inSession("x", "x1"), inSession("y", "y1"), inSession("x", "x2")))

	client := r.client()
	if got := must(client.NewListSessionsForQueuePager("q", nil).NextPage(r.ctx)).Sessions; !slices.Equal(got, []string{"x", "y"}) {
		t.Errorf("the sessions are %q", got)
	}
	x := must(client.AcceptNextSessionForQueue(r.ctx, "q", nil))
	if left := time.Until(x.LockedUntil()); x.SessionID() != "x" || left <= 0 || left > time.Minute {
		t.Fatalf("got session %q for %v", x.SessionID(), left)
	}
	_, err = client.AcceptSessionForQueue(r.ctx, "q", "x", nil)
	r.expectError(err, "session-cannot-be-locked")
	if n := len(must(x.PeekMessages(r.ctx, 10, nil))); n != 2 {
		t.Errorf("peeked at %d messages of the session, want 2", n)
	}

	r.ok(x.AbandonMessage(r.ctx, r.expect(x, "x1", 1), nil))
	r.ok(x.CompleteMessage(r.ctx, r.expect(x, "x1", 2), nil))
	r.ok(x.RenewSessionLock(r.ctx, nil))
	r.expect(x, "x2", 1)
	r.ok(x.Close(r.ctx))
	r.expect(must(client.AcceptSessionForQueue(r.ctx, "q", "x", nil)), "x2", 1)
	r.expect(must(client.AcceptNextSessionForQueue(r.ctx, "q", nil)), "y1", 1)
}

func TestMissingQueue(t *testing.T) {
	r := newRig(t, Settings{})
	r.expectError(must(r.client().NewSender("other", nil)).SendMessage(r.ctx, text("a"), nil), "amqp:not-found")

	r.ok(r.send(text("a")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	r.expect(receiver, "a", 1)
	r.ok(deleteQueue(r.broker, "q"))
	_, err := receiver.ReceiveMessages(r.ctx, 1, nil)
	r.expectError(err, "amqp:not-found")
}
