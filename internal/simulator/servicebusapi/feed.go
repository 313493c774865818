package servicebusapi

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	sessionFilter amqp10.Symbol = "com.microsoft:session-filter"
	// acceptTimeout applies when a client does not say how long to wait for a session.
	acceptTimeout = time.Minute
	// maxTake is the most messages taken from a queue in one step.
	maxTake = 32
	// unixEpochTicks is 1970 in .NET's ticks, which are 100 ns from the year 1.
	unixEpochTicks = 621_355_968_000_000_000
)

// A source is a queue, or one session of it.
type source interface {
	Receive(context.Context, simulator.ReceiveOptions) ([]simulator.Delivery, error)
	TryReceive(simulator.ReceiveOptions) ([]simulator.Delivery, error)
	Peek(from int64, limit int) []simulator.Stored
}

// A feed moves messages from a queue to a link.
type feed struct {
	link    *link
	queue   *simulator.Queue
	held    *simulator.Session // nil on a queue without sessions
	source  source
	deletes bool // receive-and-delete
	waiting *wait
}

// A wait is a blocking call on the broker, made by another goroutine.
type wait struct {
	cancel context.CancelFunc
	result chan taken
}

// taken is the result of a wait.
type taken struct {
	deliveries []simulator.Delivery
	session    *simulator.Session
	err        error
}

func (l *link) openFeed() error {
	queue, err := l.session.broker.Queue(l.address)
	if err != nil {
		return err
	}
	f := &feed{link: l, queue: queue, source: queue, deletes: valueOr(l.request.SenderSettleMode, 0) == amqp10.SendSettled}
	l.feed = f

	filter, bySession := f.filter()
	if described, ok := filter.(amqp10.Described); ok {
		filter = described.Value
	}
	name, named := filter.(string)
	switch {
	case named:
		session, err := queue.AcceptSession(name)
		if err != nil {
			return err
		}
		f.hold(session)
	case bySession:
		f.awaitSession()
	case queue.Config().Ordering == simulator.Sessions:
		return simulator.ErrSessionRequired
	default:
		l.answer(l.request.Source, l.request.Target, nil)
	}
	return nil
}

func (f *feed) filter() (value any, present bool) {
	filters := f.link.request.Source.Filter
	present = slices.ContainsFunc(filters, func(p amqp10.Pair) bool { return amqp10.Text(p.Key) == string(sessionFilter) })
	return filters.Get(string(sessionFilter)), present
}

func (f *feed) awaitSession() {
	timeout := acceptTimeout
	if ms := amqp10.Integer(f.link.request.Properties.Get("com.microsoft:timeout")); ms > 0 {
		timeout = time.Duration(min(ms, time.Hour.Milliseconds())) * time.Millisecond
	}
	f.await(func(ctx context.Context) (t taken) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		t.session, t.err = f.queue.AcceptNextSession(ctx)
		return t
	})
}

// hold answers the attach with the session's name and the end of its lock.
func (f *feed) hold(session *simulator.Session) {
	f.held, f.source = session, session
	l, c := f.link, f.link.session.connection

	// Each SDK reads the name in the form in which it wrote the filter.
	var name any = session.Name()
	filter, _ := f.filter()
	if described, ok := filter.(amqp10.Described); ok {
		name = amqp10.Described{Descriptor: described.Descriptor, Value: name}
	}
	source := *l.request.Source
	source.Filter = amqp10.Map{{Key: sessionFilter, Value: name}}
	l.answer(&source, l.request.Target, amqp10.Map{{
		Key:   amqp10.Symbol("com.microsoft:locked-until-utc"),
		Value: session.LockedUntil().UnixNano()/100 + unixEpochTicks,
	}})

	c.helpers.Go(func() {
		select {
		case <-session.Done():
			c.post(func() error { l.fail(simulator.ErrSessionLost); return nil })
		case <-c.life.Done():
		}
	})
}

func (f *feed) await(call func(context.Context) taken) {
	c := f.link.session.connection
	ctx, cancel := context.WithCancel(c.life)
	w := &wait{cancel, make(chan taken, 1)}
	f.waiting = w
	c.helpers.Go(func() {
		w.result <- call(ctx)
		c.post(func() error {
			if f.waiting == w {
				f.use(f.endWait())
				f.link.pump()
			}
			return nil
		})
	})
}

// endWait cancels the wait and returns what it got before that took effect.
func (f *feed) endWait() taken {
	w := f.waiting
	if w == nil {
		return taken{}
	}
	f.waiting = nil
	w.cancel()
	return <-w.result
}

// stopWaiting ends a wait for messages and sends any that it got. A lasting
// error is left for the next pump to meet.
func (f *feed) stopWaiting() {
	if f.link.answered {
		f.use(taken{deliveries: f.endWait().deliveries})
	}
}

func (f *feed) use(t taken) {
	for _, d := range t.deliveries {
		message := render(d.Stored, d.Deliveries-1)
		if f.deletes {
			f.link.deliver(message.Append(nil), nil)
			continue
		}
		message.Annotations = append(message.Annotations, amqp10.Pair{Key: lockedUntil, Value: d.LeasedUntil})
		f.link.deliver(message.Append(nil), &d.Token)
	}
	if t.session != nil {
		f.hold(t.session)
	}
	if t.err != nil && !errors.Is(t.err, context.Canceled) {
		f.link.fail(t.err)
	}
}

func (f *feed) pump() {
	l := f.link
	for f.waiting == nil && !l.closed && l.credit > 0 && l.session.open() && l.session.checkLimits() == nil {
		options := simulator.ReceiveOptions{Max: int(min(l.credit, l.session.clientWindow, maxTake)), Delete: f.deletes}
		deliveries, err := f.source.TryReceive(options)
		switch {
		case err != nil || len(deliveries) > 0:
			f.use(taken{deliveries: deliveries, err: err})
		case l.draining:
			return
		default:
			f.await(func(ctx context.Context) (t taken) {
				t.deliveries, t.err = f.source.Receive(ctx, options)
				return t
			})
		}
	}
}

// close gives back what the client never saw. The locks on the messages that it
// did see last until they run out, and their tokens work on any connection. A
// session is given up if the client closed it, and stays locked if it was cut off.
func (f *feed) close(unseen []simulator.Token) {
	late := f.endWait()
	for _, d := range late.deliveries {
		unseen = append(unseen, d.Token)
	}
	for _, token := range unseen {
		_ = f.queue.ReleaseUnseen(token) // it may have run out
	}
	if late.session != nil {
		late.session.Close()
	}
	if f.held != nil && !f.link.session.lost {
		f.held.Close()
	}
}
