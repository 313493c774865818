package simulator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestUnknownBugIsRefused(t *testing.T) {
	_, err := New(Options{Bugs: []string{"corrupts", "explodes"}})
	if err == nil || !strings.Contains(err.Error(), `"explodes"`) || !strings.Contains(err.Error(), "drops-send") {
		t.Fatalf("got %v, want an error with the name and the choices", err)
	}
}

func TestEachBugShowsItsOwnSymptom(t *testing.T) {
	symptoms := map[string]string{
		"":                      "",
		"drops-send":            "missing",
		"forgets-ack":           "back after its ack",
		"leases-twice":          "leased twice at once",
		"expires-early":         "back early",
		"reorders-group":        "overtaken",
		"forgets-deduplication": "stored twice",
		"corrupts":              "changed, missing",
		"invents":               "foreign",
		"never-redelivers":      "left in the queue",
		"accepts-refused-send":  "delivered though refused",
		"breaks-group-lock":     "", // needs batches: see below
	}
	equal(t, len(symptoms), len(Bugs())+1)
	for name, want := range symptoms {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				synctest.Test(t, func(t *testing.T) {
					equal(t, observe(t, Options{Bugs: strings.Fields(name), Seed: seed}), want)
				})
			}
		})
	}
}

// observer notes what consumers can tell is wrong.
type observer struct {
	sync.Mutex
	symptoms map[string]bool
	sent     map[string]Sent
	latest   map[string]Delivery
	acked    map[uint64]time.Time
	released map[uint64]bool
	newest   map[string]int64 // by group
}

// observe sends 100 messages, each twice, to consumers that take a fifth of a
// lease and release one message once, and lists the symptoms.
func observe(t *testing.T, options Options) string {
	f := newFixture(t, options, Config{Ordering: Groups, DeduplicationWindow: time.Hour})
	o := &observer{
		symptoms: map[string]bool{}, sent: map[string]Sent{}, latest: map[string]Delivery{},
		acked: map[uint64]time.Time{}, released: map[uint64]bool{}, newest: map[string]int64{},
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	var consumers sync.WaitGroup
	for range 8 {
		consumers.Go(func() { o.consume(ctx, f.Queue) })
	}
	for i := range 100 {
		body := fmt.Sprintf("%d-%03d", i%4, i)
		o.Lock()
		o.sent[body] = f.put(body + " " + body)[0]
		o.Unlock()
		time.Sleep(10 * time.Millisecond)
	}
	consumers.Wait()

	for body := range o.sent {
		_, delivered := o.latest[body]
		o.note("missing", !delivered)
	}
	o.note("left in the queue", f.Counts() != Counts{})
	return strings.Join(slices.Sorted(maps.Keys(o.symptoms)), ", ")
}

func (o *observer) note(symptom string, present bool) {
	if present {
		o.symptoms[symptom] = true
	}
}

func (o *observer) consume(ctx context.Context, q *Queue) {
	for {
		got, err := q.Receive(ctx, ReceiveOptions{})
		if err != nil {
			return
		}
		d := got[0]
		o.delivered(d)
		time.Sleep(lease / 5)
		o.Lock()
		if d.Sequence >= 50 && len(o.released) == 0 {
			o.released[d.ID] = true
			_ = q.Release(d.Token) // a bug may have taken the lease
		} else if q.Ack(d.Token) == nil {
			o.acked[d.ID] = time.Now()
		}
		o.Unlock()
	}
}

func (o *observer) delivered(d Delivery) {
	o.Lock()
	defer o.Unlock()
	body := string(d.Body)
	sent, ours := o.sent[body]
	before, repeated := o.latest[body]
	o.latest[body] = d
	switch {
	case !ours:
		o.note("changed", len(body) == len("0-000"))
		o.note("foreign", len(body) != len("0-000"))
	case !repeated:
		o.note("delivered though refused", sent.Refused)
		o.note("overtaken", d.Sequence < o.newest[d.Group])
		o.newest[d.Group] = max(d.Sequence, o.newest[d.Group])
	case d.ID != before.ID:
		o.note("stored twice", true)
	case d.Deliveries == before.Deliveries:
		o.note("leased twice at once", true)
	case !o.acked[d.ID].IsZero():
		o.note("back after its ack", true)
	default:
		o.note("back early", !o.released[d.ID] && d.LeasedAt.Before(before.LeasedUntil))
	}
}

func TestABrokenGroupLockLetsLaterMessagesPass(t *testing.T) {
	for bug, want := range map[string]string{"": "a1", "breaks-group-lock": "a1 a3"} {
		f := newFixture(t, Options{Bugs: strings.Fields(bug)}, Config{Ordering: Groups})
		f.put("a1 a2 a3")
		first, err := f.TryReceive(ReceiveOptions{Max: 2})
		expect(t, err, nil)
		expect(t, f.Release(first[0].Token), nil)
		second, err := f.TryReceive(ReceiveOptions{Max: 10})
		expect(t, err, nil)
		equal(t, bodies(second), want)
	}
}

func TestLeaseBugsReachSessions(t *testing.T) {
	for name, broken := range map[string]func(fixture, *Session, Delivery) bool{
		"leases-twice": func(f fixture, s *Session, _ Delivery) bool { return len(f.get(s)) > 0 },
		"expires-early": func(f fixture, _ *Session, d Delivery) bool {
			time.Sleep(lease / 5)
			return f.Release(d.Token) != nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, Options{Bugs: []string{name}}, Config{Ordering: Sessions})
				f.put("a")
				struck := 0
				for range minGap {
					s, err := f.AcceptSession("a")
					expect(t, err, nil)
					if broken(f, s, f.get(s)[0]) {
						struck++
					}
					s.Close()
				}
				equal(t, struck, 1)
			})
		})
	}
}
