package simulator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const lease = 10 * time.Second

// fixture is a queue and its dead-letter queue. Messages are written as their
// bodies, whose first letter is the group.
type fixture struct {
	*Queue
	t    testing.TB
	dead *Queue
}

func newFixture(t testing.TB, o Options, c Config) fixture {
	b, err := New(o)
	expect(t, err, nil)
	c.Lease = lease
	c.DeadLetters, err = b.CreateQueue("dead", Config{Lease: lease})
	expect(t, err, nil)
	q, err := b.CreateQueue("q", c)
	expect(t, err, nil)
	return fixture{q, t, c.DeadLetters}
}

// inBubble runs a test on a fake clock.
func inBubble(t *testing.T, c Config, test func(*testing.T, fixture)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, Options{}, c)) })
}

func expect(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (f fixture) put(bodies string) (all []Sent) {
	f.t.Helper()
	for body := range strings.FieldsSeq(bodies) {
		sent, err := f.Send(Message{Body: []byte(body), Group: body[:1], DeduplicationID: body})
		expect(f.t, err, nil)
		all = append(all, sent...)
	}
	return all
}

type source interface {
	TryReceive(ReceiveOptions) ([]Delivery, error)
}

func (f fixture) get(from source) []Delivery {
	f.t.Helper()
	got, err := from.TryReceive(ReceiveOptions{})
	expect(f.t, err, nil)
	return got
}

func bodies(deliveries []Delivery) string {
	var all []string
	for _, d := range deliveries {
		all = append(all, string(d.Body))
	}
	return strings.Join(all, " ")
}

func TestQueuesAreNamed(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f fixture) {
		existing, err := f.b.CreateQueue("q", Config{})
		expect(t, err, ErrQueueExists)
		equal(t, existing, f.Queue)
		equal(t, fmt.Sprint(f.b.QueueNames()), "[dead q]")

		go func() {
			time.Sleep(time.Second)
			_ = f.b.DeleteQueue("q") // the receive below shows whether it worked
		}()
		_, err = f.Receive(t.Context(), ReceiveOptions{})
		expect(t, err, ErrNoQueue)
		_, err = f.Send(Message{})
		expect(t, err, ErrNoQueue)
		_, err = f.b.Queue("q")
		expect(t, err, ErrNoQueue)
		expect(t, f.b.DeleteQueue("q"), ErrNoQueue)
	})
}

func TestBlockedReceivesWakeExactlyOnTime(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f fixture) {
		start := time.Now()
		receiveAt := func(want time.Duration, o ReceiveOptions) Delivery {
			t.Helper()
			got, err := f.Receive(t.Context(), o)
			expect(t, err, nil)
			equal(t, time.Since(start), want)
			return got[0]
		}
		_, err := f.Send(Message{Delay: time.Second})
		expect(t, err, nil)
		receiveAt(time.Second, ReceiveOptions{})
		receiveAt(time.Second+lease, ReceiveOptions{Lease: new(time.Minute)})
		d := receiveAt(time.Second+lease+time.Minute, ReceiveOptions{})

		// A lease that is shortened while a receive waits moves the alarm up.
		start = time.Now()
		time.AfterFunc(time.Second, func() { _, _ = f.Extend(d.Token, time.Second) })
		equal(t, receiveAt(2*time.Second, ReceiveOptions{}).Deliveries, 4)
	})
}

func TestWaitersAreServedOldestFirst(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f fixture) {
		impatient, cancel := context.WithCancel(t.Context())
		got := make([]string, 4)
		for i, ctx := range []context.Context{t.Context(), impatient, t.Context(), t.Context()} {
			go func() {
				deliveries, err := f.Receive(ctx, ReceiveOptions{})
				got[i] = fmt.Sprint(bodies(deliveries), " ", err)
			}()
			synctest.Wait()
		}
		cancel()
		f.put("a b c")
		equal(t, bodies(f.get(f)), "")
		synctest.Wait()
		equal(t, strings.Join(got, ", "), "a <nil>,  context canceled, b <nil>, c <nil>")
		equal(t, f.b.watchers, 0)
	})
}

func TestTokensTellStaleFromInvalid(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f fixture) {
		f.put("a")
		first := f.get(f)[0].Token
		forged := first
		forged[11]++
		expect(t, f.Ack(forged), ErrInvalidToken)
		expect(t, f.Ack(Token{}), ErrInvalidToken)
		expect(t, f.dead.Ack(first), ErrInvalidToken)

		time.Sleep(lease - time.Nanosecond)
		equal(t, f.Counts(), Counts{Leased: 1})
		time.Sleep(time.Nanosecond)
		equal(t, f.Ack(first), ErrLeaseLost)
		second := f.get(f)[0].Token
		equal(t, f.Ack(first), ErrLeaseLost)
		expect(t, f.Ack(second), nil)
		expect(t, f.Ack(second), ErrMessageGone)
	})
}

func TestAnAttemptRepeatsWhileItsLeasesLast(t *testing.T) {
	inBubble(t, Config{Ordering: Groups}, func(t *testing.T, f fixture) {
		f.put("a1 a2 b1")
		retry := func() []Delivery {
			got, err := f.TryReceive(ReceiveOptions{Max: 2, AttemptID: "x"})
			expect(t, err, nil)
			return got
		}
		first := retry()
		time.Sleep(lease - time.Nanosecond)
		again := retry()
		equal(t, bodies(again), "a1 a2")
		equal(t, again[1].Token, first[1].Token)
		time.Sleep(lease - time.Nanosecond)
		expect(t, f.Ack(first[0].Token), nil)
		equal(t, bodies(retry()), "b1")
	})
}

func TestDeduplicationMemoryIsBoundedByTheWindow(t *testing.T) {
	inBubble(t, Config{DeduplicationWindow: time.Minute}, func(t *testing.T, f fixture) {
		for i := range 1000 {
			f.put(strconv.Itoa(i))
			time.Sleep(time.Second)
		}
		equal(t, len(f.sends.values), 60)
		equal(t, len(f.sends.byAge), 60)
	})
}

func TestANameCoolsDown(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, f fixture) {
		expect(t, f.b.DeleteQueue("q"), nil)
		time.Sleep(time.Minute - time.Nanosecond)
		_, err := f.b.CreateQueue("q", Config{NameCooldown: time.Minute})
		expect(t, err, ErrDeletedRecently)
		time.Sleep(time.Nanosecond)
		_, err = f.b.CreateQueue("q", Config{NameCooldown: time.Minute})
		expect(t, err, nil)
		equal(t, len(f.b.deleted.values), 0)
	})
}

func TestAFullBrokerRefusesUntilThereIsRoom(t *testing.T) {
	f := newFixture(t, Options{Capacity: 2*queueOverhead + 2*(messageOverhead+1)}, Config{})
	f.put("a")
	_, err := f.Send(Message{}, Message{})
	expect(t, err, ErrFull)
	_, err = f.Send(Message{MetaSize: 2})
	expect(t, err, ErrFull)
	_, err = f.b.CreateQueue("another", Config{})
	expect(t, err, ErrFull)
	equal(t, f.Counts(), Counts{Ready: 1})

	expect(t, f.Ack(f.get(f)[0].Token), nil)
	f.put("b c")
	expect(t, f.b.DeleteQueue("q"), nil)
	equal(t, f.b.used, queueOverhead)
}

func TestStaleCountsNeverClear(t *testing.T) {
	f := newFixture(t, Options{StaleCounts: true}, Config{})
	equal(t, f.Counts(), Counts{})
	f.put("a")
	expect(t, f.Ack(f.get(f)[0].Token), nil)
	equal(t, f.Counts(), Counts{Ready: 1})
	equal(t, len(f.Peek(0, 1)), 0)
	equal(t, f.dead.Counts(), Counts{})
}

func TestARingOfDeadLetterQueuesComesToRest(t *testing.T) {
	inBubble(t, Config{MaxDeliveries: 1, MoveOnReceive: true}, func(t *testing.T, f fixture) {
		f.dead.Configure(Config{Lease: lease, MaxDeliveries: 1, MoveOnReceive: true, DeadLetters: f.Queue})
		f.put("a")
		expect(t, f.Release(f.get(f)[0].Token), nil)
		equal(t, bodies(f.get(f)), "")
		d := f.get(f.dead)[0]
		equal(t, d.Deliveries, 2)
		equal(t, *d.Dead, DeadLetter{"q", ReasonMaxDeliveries, d.Dead.Description})
	})
}

func TestWithoutADeadLetterQueueMessagesStay(t *testing.T) {
	inBubble(t, Config{MaxDeliveries: 1}, func(t *testing.T, f fixture) {
		expect(t, f.b.DeleteQueue("dead"), nil)
		f.put("a")
		d := f.get(f)[0]
		expect(t, f.DeadLetter(d.Token, "why", ""), ErrNoDeadLetterQueue)
		expect(t, f.Release(d.Token), nil)
		equal(t, bodies(f.get(f)), "a")
	})
}

func TestSessionsBlockAndWake(t *testing.T) {
	inBubble(t, Config{Ordering: Sessions}, func(t *testing.T, f fixture) {
		_, err := f.TryReceive(ReceiveOptions{})
		expect(t, err, ErrSessionRequired)
		_, err = f.dead.AcceptNextSession(t.Context())
		expect(t, err, ErrNoSessions)
		_, err = f.Send(Message{Group: "a"}, Message{})
		expect(t, err, ErrNoGroup)

		time.AfterFunc(time.Second, func() { f.put("a1 b1") })
		time.AfterFunc(2*time.Second, func() { f.put("a2") })
		s, err := f.AcceptNextSession(t.Context())
		expect(t, err, nil)
		equal(t, s.LockedUntil(), time.Now().Add(lease))
		for _, want := range []string{"a1", "a2"} {
			got, err := s.Receive(t.Context(), ReceiveOptions{Max: 5})
			expect(t, err, nil)
			equal(t, bodies(got), want)
		}
		equal(t, len(s.Peek(0, 5)), 2)
		equal(t, s.Peek(2, 5)[0].Sequence, 3)

		until, err := s.Renew()
		expect(t, err, nil)
		_, err = s.Receive(t.Context(), ReceiveOptions{})
		expect(t, err, ErrSessionLost)
		equal(t, time.Now(), until)

		s, err = f.AcceptSession("a")
		expect(t, err, nil)
		<-s.Done() // with nobody blocked in the broker
		equal(t, time.Since(until), lease)

		s, err = f.AcceptSession("empty")
		expect(t, err, nil)
		expect(t, f.b.DeleteQueue("q"), nil)
		_, err = s.Renew()
		expect(t, err, ErrSessionLost)
		equal(t, f.b.watchers+len(f.b.timers), 0)
	})
}

func TestCompetingConsumersGetEachMessageOnceInOrder(t *testing.T) {
	inBubble(t, Config{Ordering: Groups}, func(t *testing.T, f fixture) {
		const groups, each = 5, 200
		seen := map[string]*[]int64{} // a group's lease is all that guards its slice
		for g := range groups {
			seen[strconv.Itoa(g)] = new([]int64)
		}
		for range 4 {
			go func() {
				for {
					got, err := f.Receive(t.Context(), ReceiveOptions{Max: 3})
					if err != nil {
						return
					}
					for _, d := range got {
						*seen[d.Group] = append(*seen[d.Group], d.Sequence)
						if err := f.Ack(d.Token); err != nil {
							t.Error(err)
						}
					}
				}
			}()
		}
		for i := range groups * each {
			f.put(strconv.Itoa(i % groups))
		}
		synctest.Wait()
		for _, sequences := range seen {
			equal(t, len(*sequences), each)
			equal(t, slices.IsSorted(*sequences), true)
		}
	})
}

// BenchmarkBacklog shows how the cost of one message grows with the queue.
func BenchmarkBacklog(b *testing.B) {
	for _, size := range []int{1_000, 1_000_000} {
		b.Run(fmt.Sprintf("messages=%d/groups=%d", size, size/10), func(b *testing.B) {
			f := newFixture(b, Options{}, Config{Ordering: Groups, TTL: time.Hour})
			for i := range size {
				_, err := f.Send(Message{Group: strconv.Itoa(i % (size / 10))})
				expect(b, err, nil)
			}
			for b.Loop() {
				got, _ := f.TryReceive(ReceiveOptions{})
				_, err := f.Send(got[0].Message)
				if err := errors.Join(err, f.Ack(got[0].Token)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
