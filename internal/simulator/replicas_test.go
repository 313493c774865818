package simulator

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

const testLag = time.Second

func withReplicas(t *testing.T, r Replicas, test func(*testing.T, fixture)) {
	r.Lag = testLag
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, Options{Replicas: &r}, Config{LateAcks: true})) })
}

// askAll receives so often that every replica in scope is asked.
func (f fixture) askAll() (all []Delivery) {
	for range 100 {
		all = append(all, f.get(f.Queue)...)
	}
	return all
}

func TestEachReplicaInScopeGivesOneLeaseUntilItHears(t *testing.T) {
	for scope := 1; scope <= 4; scope++ {
		withReplicas(t, Replicas{Scope: scope}, func(t *testing.T, f fixture) {
			f.put("a")
			first := f.get(f.Queue)
			time.Sleep(testLag - 1)
			equal(t, len(first)+len(f.askAll()), scope)

			f.put("b")
			equal(t, bodies(f.get(f.Queue)), "b")
			time.Sleep(testLag + time.Millisecond)
			equal(t, bodies(f.askAll()), "")
		})
	}
}

func TestDeletedMessageCountsUntilEveryReplicaKnows(t *testing.T) {
	withReplicas(t, Replicas{Count: 2}, func(t *testing.T, f fixture) {
		f.put("a")
		expect(t, f.Ack(f.get(f.Queue)[0].Token), nil)
		again := f.askAll()
		equal(t, bodies(again), "a")
		_, err := f.Extend(again[0].Token, lease)
		expect(t, err, nil)
		equal(t, f.Counts(), Counts{Leased: 1})
		equal(t, f.b.Converged(), false)

		time.Sleep(testLag + time.Millisecond)
		equal(t, f.Counts(), Counts{})
		equal(t, f.b.Converged(), true)
		expect(t, f.Ack(again[0].Token), ErrMessageGone)
	})
}

func TestImpairedLinksHoldNewsBack(t *testing.T) {
	for _, delay := range []time.Duration{0, 5 * testLag} {
		withReplicas(t, Replicas{Count: 2}, func(t *testing.T, f fixture) {
			there, back := f.b.ImpairLink(0, 1, delay), f.b.ImpairLink(1, 0, delay)
			f.put("a")
			f.get(f.Queue)
			time.Sleep(5 * testLag)
			equal(t, bodies(f.askAll()), "a")
			equal(t, there()+back(), 2)
			equal(t, f.b.Converged(), false)
			time.Sleep(testLag + delay)
			equal(t, f.b.Converged(), true)
		})
	}
}

func TestBusyLinkIsSlower(t *testing.T) {
	withReplicas(t, Replicas{Count: 2}, func(t *testing.T, f fixture) {
		const n = 1000
		_, err := f.Send(make([]Message, n)...)
		expect(t, err, nil)
		_, err = f.TryReceive(ReceiveOptions{Max: n})
		expect(t, err, nil)
		time.Sleep(testLag + (n-10)*transmitTime - 1)
		equal(t, len(f.askAll()), 10)
	})
}

func TestWaitingReceivesRaceForOneMessage(t *testing.T) {
	withReplicas(t, Replicas{}, func(t *testing.T, f fixture) {
		ctx, cancel := context.WithTimeout(t.Context(), lease/2)
		defer cancel()
		got := make(chan string, 2)
		for range cap(got) {
			go func() {
				taken, _ := f.Receive(ctx, ReceiveOptions{})
				got <- bodies(taken)
			}()
		}
		synctest.Wait()
		f.put("a")
		synctest.Wait()
		equal(t, len(got), 1)
		equal(t, <-got+<-got, "aa")
		_, err := f.Receive(ctx, ReceiveOptions{})
		for err == nil {
			_, err = f.Receive(ctx, ReceiveOptions{})
		}
		expect(t, err, context.DeadlineExceeded)
	})
}

// Whatever consumers and links do, each message is acknowledged or still to be
// had, and a count of zero means that nothing more comes and nothing is kept.
func TestReplicasLoseNothing(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			f := newFixture(t, Options{Replicas: &Replicas{Count: 3, Lag: testLag}, Seed: rapid.Uint64().Draw(rt, "seed")}, Config{LateAcks: true})
			owed := map[uint64]bool{}
			var held []Delivery
			var heals []func() int
			ack := func(d Delivery) {
				if f.Ack(d.Token) == nil {
					delete(owed, d.ID)
				}
			}
			for range 100 {
				switch action := rapid.IntRange(0, 7).Draw(rt, "action"); {
				case action == 0:
					owed[f.put("m")[0].ID] = true
				case action == 1:
					time.Sleep(someSeconds(rt, "pause", 1, 4, 11))
				case action == 2:
					from := rapid.IntRange(0, 2).Draw(rt, "from")
					heals = append(heals, f.b.ImpairLink(from, (from+1)%3, someSeconds(rt, "delay", 0, 3)))
				case action == 3 && len(heals) > 0:
					heals[0]()
					heals = heals[1:]
				case action == 4 && len(held) > 0:
					ack(rapid.SampledFrom(held).Draw(rt, "ack"))
				case action == 5 && len(held) > 0:
					_, _ = f.Extend(rapid.SampledFrom(held).Draw(rt, "extend").Token, someSeconds(rt, "by", 0, 2, 20)) // it may be too late
				default:
					empty := f.Counts() == Counts{}
					taken := f.get(f.Queue)
					same(rt, "delivered from an empty queue", empty && len(taken) > 0, false)
					held = append(held, taken...)
				}
			}
			for _, heal := range heals {
				heal()
			}
			time.Sleep(time.Hour)
			rest, err := f.TryReceive(ReceiveOptions{Max: 100})
			same(rt, "error", err, nil)
			for _, d := range rest {
				ack(d)
			}
			time.Sleep(time.Hour)
			same(rt, "never acknowledged", owed, map[uint64]bool{})
			same(rt, "counts", f.Counts(), Counts{})
			same(rt, "kept", len(f.beliefs.claims)+len(f.b.timers)+len(f.beliefs.free[0]), 0)
		})
	})
}
