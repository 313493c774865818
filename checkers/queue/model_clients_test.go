package queue_test

import (
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

const (
	modelLease   = 200 * ms
	modelTimeout = 300 * ms
	// The clients stop at modelLoad; all their requests have landed by modelQuiet.
	modelLoad, modelQuiet = 3 * time.Second, 30 * time.Second
)

// world runs clients against the model broker, over a network that delays and
// loses requests and replies as it likes.
type world struct {
	modelBroker
	agenda     []appointment
	events     []history.Event
	deliveries int64
	faults     int
	// terse leaves out what a history from elsewhere may leave out.
	terse bool
}

type appointment struct {
	at time.Duration
	do func()
}

func simulate(d dice, f flaw) history.Memory {
	c := contract{
		Lease: modelLease, LeaseEndsOnDisconnect: d.oneIn(2), ExclusiveLease: true, FinalAck: true, Ordered: d.oneIn(2),
		UnconfirmedAcks: d.oneIn(4), HiddenResend: d.oneIn(3), DeduplicationWindow: d.upTo(2) * 400,
	}
	c.GroupLock = c.Ordered && !d.oneIn(4)
	if c.LeaseEndsOnDisconnect && d.oneIn(2) {
		c.Lease = 0
	}
	w := &world{terse: d.oneIn(3), modelBroker: modelBroker{
		dice: d, contract: c, flaw: f, stored: map[int64]time.Duration{},
		honoursStale: d.oneIn(2), staleAnswer: []history.Phase{history.OK, history.Fail}[d.IntN(2)],
	}}
	for i := range 3 {
		w.after(ms, func() { w.produce(int64(1000*i+1), 1) })
		w.after(ms, func() { w.connect("c" + strconv.Itoa(i)) })
	}
	for len(w.agenda) > 0 {
		next := w.agenda[0]
		w.agenda, w.now = w.agenda[1:], next.at
		next.do()
	}
	w.drain()
	return history.Memory{Head: under(c), Events: w.events}
}

func (w *world) after(delay time.Duration, do func()) {
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at > w.now+delay })
	w.agenda = slices.Insert(w.agenda, i, appointment{w.now + delay, do})
}

func (w *world) record(e history.Event, phase history.Phase) {
	e.Time, e.Phase = w.now, phase
	w.events = append(w.events, e)
}

// delay is mostly short, and sometimes longer than a lease or a timeout.
func (w *world) delay() time.Duration {
	if w.oneIn(12) {
		return w.upTo(700)
	}
	return time.Duration(w.Int64N(int64(5 * ms)))
}

// call records a request that serve answers. before runs just before an answer
// that came in time is recorded, and then after any outcome.
func (w *world) call(e history.Event, on *link, serve func() history.Phase, before func(), then func(history.Phase)) {
	w.record(e, history.Start)
	ended := false
	end := func(outcome history.Phase) {
		if ended {
			return
		}
		if ended = true; outcome == history.OK && before != nil {
			before()
		}
		w.record(e, outcome)
		then(outcome)
	}
	w.after(modelTimeout, func() { end(history.Unknown) })
	if w.UnconfirmedAcks && e.Delivery != 0 {
		w.after(0, func() { end(history.OK) })
	}
	w.after(w.delay(), func() {
		if on.closed || w.oneIn(30) {
			return
		}
		if outcome := serve(); !w.oneIn(30) {
			w.after(w.delay(), func() { end(outcome) })
		}
	})
}

func (w *world) produce(msg int64, attempt int) {
	producer := strconv.FormatInt(msg/1000, 10)
	send := history.Event{Op: history.Send, Client: "p" + producer, Msg: msg, Attempt: attempt, Group: producer}
	w.call(send, new(link), func() history.Phase {
		if w.oneIn(20) {
			return history.Fail
		}
		w.store(send)
		if w.HiddenResend && w.oneIn(8) {
			w.after(w.delay(), func() { w.store(send) })
		}
		return history.OK
	}, nil, func(outcome history.Phase) {
		switch {
		case w.now > modelLoad:
		case outcome == history.OK:
			w.after(w.upTo(100), func() { w.produce(msg+1, 1) })
		default:
			w.produce(msg, attempt+1)
		}
	})
}

func (w *world) connect(client string) {
	w.record(history.Event{Op: history.Connect, Client: client}, history.Start)
	w.record(history.Event{Op: history.Connect, Client: client}, history.OK)
	conn := new(link)
	if w.oneIn(2) {
		// The client learns of this only when a call goes unanswered, if at all.
		w.after(w.upTo(1000), func() {
			w.faults++
			cut := history.Event{Op: history.Inject, Fault: &history.Fault{ID: w.faults, Kind: "cut", Clients: []string{client}, Hits: 1}}
			w.record(cut, history.Start)
			w.after(w.upTo(20), func() { w.record(cut, history.OK) })
			w.after(w.delay(), func() { conn.closed = true })
		})
	}
	w.consume(client, conn)
}

func (w *world) disconnect(client string, conn *link, problem string) {
	w.record(history.Event{Op: history.Disconnect, Client: client, Error: problem}, "")
	w.after(w.delay(), func() { conn.closed = true })
	if w.now < modelLoad {
		w.after(w.upTo(20), func() { w.connect(client) })
	}
}

// task is a delivery that a consumer has yet to settle.
type task struct {
	receipt
	history.Event
}

func (w *world) deliver(client string, r receipt, since time.Duration) task {
	w.deliveries++
	on := history.Event{Client: client, Msg: r.send.Msg, Delivery: w.deliveries}
	e := on
	if e.Op = history.Deliver; !w.terse {
		e.Since, e.Attempt, e.Copy, e.Count = since, r.send.Attempt, r.copy, r.count
	}
	w.record(e, "")
	return task{r, on}
}

func (w *world) consume(client string, conn *link) {
	var batch []receipt
	var tasks []task
	since := w.now
	w.call(history.Event{Op: history.Receive, Client: client}, conn, func() history.Phase {
		batch = w.handOut(conn, 1+w.IntN(3))
		return history.OK
	}, func() {
		for _, r := range batch {
			tasks = append(tasks, w.deliver(client, r, since))
		}
	}, func(outcome history.Phase) { w.work(client, conn, tasks, outcome) })
}

// work goes on after a call that had the given outcome.
func (w *world) work(client string, conn *link, tasks []task, outcome history.Phase) {
	switch {
	case outcome == history.Unknown:
		w.disconnect(client, conn, "timeout")
	case w.now > modelLoad || w.oneIn(60):
		w.disconnect(client, conn, "")
	case len(tasks) == 0:
		w.after(w.upTo(30), func() { w.consume(client, conn) })
	default:
		w.after(w.delay(), func() {
			t := tasks[0]
			switch t.Op = []history.Op{history.Ack, history.Ack, history.Ack, history.Release, history.Extend}[w.IntN(5)]; t.Op {
			case history.Ack:
				w.process(t)
				tasks = tasks[1:]
			case history.Release:
				tasks = tasks[1:]
			}
			w.call(t.Event, conn, func() history.Phase { return w.settle(t.Op, t.receipt) }, nil,
				func(outcome history.Phase) { w.work(client, conn, tasks, outcome) })
		})
	}
}

func (w *world) process(t task) {
	t.Op = history.Process
	w.record(t.Event, "")
}

// drain reads what is left in one receive, once the network is quiet.
func (w *world) drain() {
	w.now = modelQuiet
	w.record(history.Event{Op: history.Drain, Client: "drain"}, history.Start)
	w.record(history.Event{Op: history.Receive, Client: "drain"}, history.Start)
	for _, r := range w.handOut(new(link), len(w.queue)) {
		w.process(w.deliver("drain", r, w.now))
	}
	w.record(history.Event{Op: history.Receive, Client: "drain"}, history.OK)
	w.record(history.Event{Op: history.Drain, Client: "drain"}, history.OK)
	w.record(history.Event{Op: history.End}, history.OK)
}
