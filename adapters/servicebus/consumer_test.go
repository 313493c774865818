package servicebus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// Messages trickle in between and during receives, which is when the SDK would
// give some back unseen and let later ones overtake them.
func TestSessionsKeepOrderUnderATrickle(t *testing.T) {
	for _, auto := range []bool{false, true} {
		t.Run(fmt.Sprint("auto=", auto), func(t *testing.T) {
			const groups, each = 3, 100
			r := newRig(t, adapters.Settings{adapters.Type: "sessions", adapters.Lease: longLease, adapters.AutoAck: auto})
			var sending sync.WaitGroup
			defer sending.Wait()
			for _, group := range []string{"a", "b", "c"} {
				p := r.producer(r.at)
				sending.Go(func() {
					for batch := range slices.Chunk(messages(group, each), 2) {
						if err := p.Send(r.ctx, batch)[0]; err != nil {
							t.Error(err)
						}
						time.Sleep(8 * time.Millisecond)
					}
				})
			}
			c, last := r.consumer(r.at), map[byte]string{}
			for n := 0; n < groups*each; {
				got := r.next(c, 10)
				for _, d := range got {
					if body := string(d.Body); body <= last[body[0]] || d.Count != 1 {
						t.Fatalf("delivery %d of %s came after %s", d.Count, body, last[body[0]])
					}
					last[d.Body[0]] = string(d.Body)
				}
				time.Sleep(time.Duration(n%7) * time.Millisecond)
				if n += len(got); !auto {
					r.ok(c.Ack(r.ctx, got)...)
				}
			}
		})
	}
}

func TestBusySessionDoesNotStarveAnother(t *testing.T) {
	r := newRig(t, adapters.Settings{adapters.Type: "sessions", adapters.Lease: longLease})
	p, c := r.producer(r.at), r.consumer(r.at)
	r.ok(p.Send(r.ctx, append(messages("a", 3), messages("b", 1)...))...)
	for {
		got := r.next(c, 1)
		if got[0].Body[0] == 'b' {
			return
		}
		r.ok(c.Ack(r.ctx, got)...)
		r.ok(p.Send(r.ctx, messages("a", 1))...)
		time.Sleep(10 * time.Millisecond)
	}
}

// Each pause would take the lock to its end if the next Receive let it age.
func TestSessionDeliveryHasMostOfALease(t *testing.T) {
	const lease = time.Second
	r := newRig(t, adapters.Settings{adapters.Type: "sessions", adapters.Lease: lease, adapters.AutoAck: true})
	r.send(messages("a", 5))
	c := r.consumer(r.at)
	for range 5 {
		asked := time.Now()
		if age := asked.Sub(r.next(c, 1)[0].Since); age > lease/4 {
			t.Errorf("the lock was %v old when the receive began", age)
		}
		time.Sleep(lease / 3)
	}
}

func TestStopHandsOverWhatAnInterruptedReceiveLeft(t *testing.T) {
	for _, kind := range []string{"standard", "sessions"} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, adapters.Settings{adapters.Type: kind, adapters.Lease: longLease, adapters.AutoAck: true})
			r.send(messages("g", 3))
			// The caller gives up while the first message is on the wire.
			ctx, giveUp := context.WithCancel(r.ctx)
			defer giveUp()
			gaveUp := make(chan struct{})
			c := r.consumer(r.proxy(nil, func(frame amqp10.Frame, fromBroker bool) []amqp10.Frame {
				if m, err := amqp10.ParseMessage(frame.Payload); fromBroker && err == nil && len(m.Data) > 0 {
					giveUp()
					<-gaveUp
				}
				return []amqp10.Frame{frame}
			}))
			early, err := c.Receive(ctx, 3, time.Minute)
			close(gaveUp)
			if err == nil || len(early) > 0 {
				t.Fatalf("the interrupted receive gave %v, %v", early, err)
			}
			got, err := c.(adapters.Stopper).Stop(r.ctx)
			r.ok(err)
			left, err := r.admin(r.at).Backlog(r.ctx)
			if r.ok(err); len(got) == 0 || len(got)+left.Messages != 3 {
				t.Errorf("of 3 messages, Stop gave %d and the queue has %d", len(got), left.Messages)
			}
		})
	}
}

func TestBacklogWithoutAManagementAPI(t *testing.T) {
	// A session that is held counts as one message.
	for kind, whileHeld := range map[string]int{"standard": 5, "sessions": 1 + 3} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t, adapters.Settings{adapters.Type: kind, adapters.Lease: longLease})
			at := r.at
			at.Provisioned, at.AdminURL = true, nil
			admin := r.admin(at)
			expect := func(want adapters.Backlog) {
				t.Helper()
				if got, err := admin.Backlog(r.ctx); err != nil || got != want {
					t.Errorf("got %+v, %v; want %+v", got, err, want)
				}
			}
			r.ok(admin.Create(r.ctx), admin.Delete(r.ctx))
			expect(adapters.Backlog{})
			r.send(append(messages("a", 3), messages("b", 3)...))
			expect(adapters.Backlog{Messages: 6})

			c := r.consumer(at)
			held := append(r.next(c, 1), r.next(c, 1)...)
			r.ok(c.(adapters.Rejecter).Reject(r.ctx, held[:1])...)
			expect(adapters.Backlog{Messages: whileHeld, Dead: 1})

			dead, err := r.queue.Consumer(r.ctx, at, adapters.DeadLetterQueue)
			r.ok(err)
			defer dead.Close()
			if reason := r.next(dead, 1)[0].DeadReason; reason != "rejected" {
				t.Errorf("the dead letter's reason is %q", reason)
			}
		})
	}
}

// BenchmarkSendReceiveComplete runs two producers, two consumers and the
// simulator in one process. Batches of one are the baseline.
func BenchmarkSendReceiveComplete(b *testing.B) {
	for _, kind := range []string{"standard", "sessions"} {
		for _, size := range []int{1, 10, 100} {
			b.Run(fmt.Sprintf("%s/batch=%d", kind, size), func(b *testing.B) {
				r := newRig(b, adapters.Settings{adapters.Type: kind, adapters.Lease: longLease})
				b.ReportMetric(r.messagesPerSecond(b, size), "msgs/s")
			})
		}
	}
}

func (r *rig) messagesPerSecond(b *testing.B, size int) float64 {
	producers := []adapters.Producer{r.producer(r.at), r.producer(r.at)}
	consumers := []adapters.Consumer{r.consumer(r.at), r.consumer(r.at)}
	total := int64((b.N + size - 1) / size * size)
	var claimed, completed atomic.Int64
	b.ResetTimer()
	group, ctx := errgroup.WithContext(r.ctx)
	for i, p := range producers {
		batch := messages(fmt.Sprint(i), size)
		for j := range batch {
			batch[j].Body = make([]byte, 128)
		}
		group.Go(func() (err error) {
			for err == nil && claimed.Add(int64(size)) <= total {
				err = p.Send(ctx, batch)[0]
			}
			return err
		})
	}
	for _, c := range consumers {
		group.Go(func() error {
			for completed.Load() < total {
				got, err := c.Receive(ctx, size, 10*time.Millisecond)
				if err := errors.Join(append(c.Ack(ctx, got), err)...); err != nil {
					return err
				}
				completed.Add(int64(len(got)))
			}
			return nil
		})
	}
	r.ok(group.Wait())
	b.StopTimer()
	return float64(total) / b.Elapsed().Seconds()
}
