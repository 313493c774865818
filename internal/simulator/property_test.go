package simulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestQueueAgreesWithTheNaiveModel(t *testing.T) {
	for name, ordering := range map[string]Ordering{"unordered": Unordered, "groups": Groups, "sessions": Sessions} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) {
				p := newPair(t, ordering)
				for range 150 {
					p.step(t)
					p.naive.catchUp()
					// Looking runs the timers, so some steps must go unobserved.
					if rapid.Bool().Draw(t, "look") {
						p.compare(t)
					}
				}
				p.compare(t)
			})
		}))
	}
}

// pair does everything to both a real queue and a naive one.
type pair struct {
	real     *Queue
	naive    *naive
	tokens   []Token
	twins    map[Token]naiveToken
	sessions map[string]*Session
}

func someSeconds(t *rapid.T, label string, choices ...time.Duration) time.Duration {
	return rapid.SampledFrom(choices).Draw(t, label) * time.Second
}

func same(t *rapid.T, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		t.Fatalf("%s: got %s, want %s", what, g, w)
	}
}

func newPair(t *rapid.T, ordering Ordering) *pair {
	b, _ := New(Options{})
	dead, _ := b.CreateQueue("dead", Config{})
	c := Config{
		Ordering:            ordering,
		Lease:               someSeconds(t, "lease", 2, 5),
		LateAcks:            rapid.Bool().Draw(t, "late acks"),
		LateExtensions:      ordering != Sessions && rapid.Bool().Draw(t, "late extensions"),
		DeduplicationWindow: someSeconds(t, "window", 0, 4),
		DeadLetters:         dead,
		MaxDeliveries:       rapid.IntRange(0, 3).Draw(t, "max deliveries"),
		MoveOnReceive:       rapid.Bool().Draw(t, "move on receive"),
		TTL:                 someSeconds(t, "ttl", 0, 12),
		DeadLetterExpired:   rapid.Bool().Draw(t, "dead-letter expired"),
	}
	q, _ := b.CreateQueue("q", c)
	n := &naive{Config: c, now: time.Now(), sent: map[string]time.Time{}, sessions: map[string]time.Time{}}
	return &pair{real: q, naive: n, twins: map[Token]naiveToken{}, sessions: map[string]*Session{}}
}

var someGroup = rapid.SampledFrom([]string{"a", "b", "c"})

func (p *pair) step(t *rapid.T) {
	steps := []func(*rapid.T){p.send, p.send, p.receive, p.receive, p.settle, p.settle, p.wait, p.peek}
	if p.naive.Ordering == Sessions {
		steps = append(steps, p.useSession, p.useSession)
	}
	if rapid.IntRange(0, 200).Draw(t, "purge") == 100 {
		p.real.Purge()
		p.naive.messages = nil
		clear(p.naive.sent)
	}
	rapid.SampledFrom(steps).Draw(t, "step")(t)
}

func (p *pair) send(t *rapid.T) {
	m := Message{
		Group:           someGroup.Draw(t, "group"),
		DeduplicationID: rapid.SampledFrom([]string{"", "", "x", "y"}).Draw(t, "deduplication"),
		Delay:           someSeconds(t, "delay", 0, 0, 0, 2),
		TTL:             someSeconds(t, "ttl", 0, 0, 3, 20),
	}
	_, err := p.real.Send(m)
	same(t, "send", err, nil)
	p.naive.send(m)
}

func (p *pair) wait(t *rapid.T) {
	d := someSeconds(t, "wait", 1, 1, 2, 6)
	time.Sleep(d)
	for range d / time.Second {
		p.naive.now = p.naive.now.Add(time.Second)
		p.naive.catchUp()
	}
}

func (p *pair) receive(t *rapid.T) {
	o := ReceiveOptions{
		Max:    rapid.IntRange(1, 4).Draw(t, "max"),
		Lease:  new(someSeconds(t, "lease", 3, 1, 0)),
		Delete: rapid.IntRange(0, 7).Draw(t, "delete") == 5,
	}
	var from source = p.real
	var want []naiveToken
	var wantErr error
	if p.naive.Ordering == Sessions {
		name := someGroup.Draw(t, "session")
		if p.sessions[name] == nil {
			return
		}
		from, wantErr = p.sessions[name], ErrSessionLost
		if _, held := p.naive.sessions[name]; held {
			want, wantErr = p.naive.receiveGroup(name, nil, o), nil
		}
	} else {
		want = p.naive.receive(o)
	}
	got, err := from.TryReceive(o)
	same(t, "receive", err, wantErr)
	same(t, "number received", len(got), len(want))
	for i, d := range got {
		same(t, "sequence", d.Sequence, want[i].message.sequence)
		same(t, "deliveries", d.Deliveries, want[i].message.deliveries)
		if !o.Delete {
			same(t, "earlier use of the token", p.twins[d.Token], naiveToken{})
			p.tokens, p.twins[d.Token] = slices.Insert(p.tokens, 0, d.Token), want[i]
		}
	}
}

func (p *pair) settle(t *rapid.T) {
	if len(p.tokens) == 0 {
		return
	}
	token := rapid.SampledFrom(p.tokens[:min(len(p.tokens), 6)]).Draw(t, "token")
	how := rapid.SampledFrom([]string{"release", "ack", "unseen", "extend", "dead-letter"}).Draw(t, "how")
	n, m := p.naive, p.twins[token].message
	want := n.check(p.twins[token], how == "ack" && n.LateAcks)
	var got error
	var effect func()
	switch how {
	case "ack":
		got, effect = p.real.Ack(token), func() { n.remove(m) }
	case "release":
		got, effect = p.real.Release(token), func() { n.release(m, true) }
	case "unseen":
		got, effect = p.real.ReleaseUnseen(token), func() { n.release(m, false) }
	case "dead-letter":
		got, effect = p.real.DeadLetter(token, "why", ""), func() { n.deadLetter(m, "why") }
	case "extend":
		d := someSeconds(t, "extension", 0, 1, 4)
		_, got = p.real.Extend(token, d)
		effect = func() { m.leasedUntil = n.now.Add(d) }
		if n.LateExtensions && slices.Contains(n.messages, m) {
			want = nil
		}
		if n.Ordering == Sessions {
			want = cmp.Or(want, ErrSessionRequired)
		}
	}
	same(t, how, got, want)
	if want == nil {
		effect()
	}
}

func (p *pair) useSession(t *rapid.T) {
	n, name := p.naive, someGroup.Draw(t, "session")
	_, held := n.sessions[name]
	how := rapid.SampledFrom([]string{"accept", "next", "renew", "close"}).Draw(t, "how")
	switch next, available := n.nextGroup(); {
	case how == "accept" && held:
		_, err := p.real.AcceptSession(name)
		same(t, how, err, ErrSessionHeld)
	case how == "accept":
		s, err := p.real.AcceptSession(name)
		same(t, how, err, nil)
		p.sessions[name], n.sessions[name] = s, n.now.Add(n.Lease)
	case how == "next" && available:
		s, err := p.real.AcceptNextSession(t.Context())
		same(t, how, err, nil)
		same(t, "next session", s.Name(), next)
		p.sessions[next], n.sessions[next] = s, n.now.Add(n.Lease)
	case how == "renew" && p.sessions[name] != nil:
		_, err := p.sessions[name].Renew()
		same(t, "renewed", err == nil, held)
		if held {
			n.sessions[name] = n.now.Add(n.Lease)
		}
	case how == "close" && p.sessions[name] != nil:
		p.sessions[name].Close()
		n.endSession(name, false)
	}
}

func (p *pair) peek(t *rapid.T) {
	from := rapid.Int64Range(0, p.naive.last+1).Draw(t, "from")
	want := slices.DeleteFunc(slices.Clone(p.naive.messages), func(m *naiveMessage) bool { return m.sequence < from })
	sameMessages(t, p.real.Peek(from, 3), want[:min(len(want), 3)])
}

func (p *pair) compare(t *rapid.T) {
	same(t, "counts", p.real.Counts(), p.naive.counts())
	sameMessages(t, p.real.Peek(0, 1000), p.naive.messages)
	slices.SortFunc(p.naive.dead, func(x, y *naiveMessage) int { return cmp.Compare(x.sequence, y.sequence) })
	sameMessages(t, p.naive.DeadLetters.Peek(0, 1000), p.naive.dead)
	if len(p.naive.messages) == 0 {
		p.real.b.lock() // against the alarm
		defer p.real.b.unlock()
		same(t, "bytes in use", p.real.b.used, 2*queueOverhead+len(p.naive.dead)*messageOverhead)
		same(t, "groups kept", slices.Sorted(maps.Keys(p.real.groups)), slices.Sorted(maps.Keys(p.naive.sessions)))
	}
}

func sameMessages(t *rapid.T, got []Stored, want []*naiveMessage) {
	t.Helper()
	same(t, "number of messages", len(got), len(want))
	for i, m := range want {
		reason := cmp.Or(got[i].Dead, &DeadLetter{}).Reason
		same(t, "message", []any{got[i].Sequence, got[i].Deliveries, reason}, []any{m.sequence, m.deliveries, m.reason})
	}
}
