package servicebus

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// minAcceptWait is the least that the broker is asked to wait for a session.
	minAcceptWait = 100 * time.Millisecond
	// firstMessageWait allows for a session that turns out to be empty.
	firstMessageWait = 2 * time.Second
	// A session is dry after minDryWait without a message, and its turn is over
	// after minTurn. Both grow on a slow network, where a new session is dear.
	minDryWait = 25 * time.Millisecond
	minTurn    = 500 * time.Millisecond
	maxTurn    = 5 * time.Second
)

var errSessionOver = errors.New("the lock on the message's session is over")

// A sessionConsumer reads one session after another.
//
// It asks for one message at a time and leaves the call running until that
// comes. Between calls the SDK gives back whatever arrives on leftover credit,
// and later messages would overtake those.
type sessionConsumer struct {
	consumer
	held *session
}

// A session is a lock on one group of messages.
type session struct {
	receiver *azservicebus.SessionReceiver
	lease    time.Duration
	// The lock was last taken or renewed between these two times.
	asked, granted time.Time

	// credited is what asked was when the latest credit was issued, and accepted
	// is when the session was granted.
	credited, accepted time.Time

	// roundTrip is how long the first message took, and 0 until it has come.
	roundTrip time.Duration
	// starved is when the wait for the next message began.
	starved   time.Time
	unsettled atomic.Int64
	left      bool
}

// surelyOver is when the lock has run out, however late the broker took it.
func (s *session) surelyOver() time.Time { return s.granted.Add(s.lease) }

func (s *session) over() bool { return s.left || time.Now().After(s.surelyOver()) }

func (s *session) dryAt() time.Time {
	if s.roundTrip == 0 {
		return s.starved.Add(firstMessageWait)
	}
	return s.starved.Add(max(minDryWait, 3*s.roundTrip))
}

// spent reports whether it is time to move on: the others need their turn, or
// a renewal might come too late.
func (s *session) spent() bool {
	turn := min(max(minTurn, 50*s.roundTrip), maxTurn)
	return s.roundTrip > 0 && time.Since(s.accepted) > turn || time.Since(s.granted) > s.lease*3/4
}

// stamp is for messages on credit that was issued under the lock taken at since.
func (s *session) stamp(since time.Time) stamp {
	return func(m *azservicebus.ReceivedMessage) adapters.Delivery {
		return newDelivery(&receipt{message: m, receiver: s.receiver, session: s}, since)
	}
}

// Receive implements [adapters.Consumer]. It returns nothing only if no session
// was to be had, or if it has to stay with one that has unsettled deliveries.
func (c *sessionConsumer) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	deadline := time.Now().Add(wait)
	var err error
	for waitedOut := false; err == nil && len(c.inbox) == 0 && !waitedOut; {
		if err = c.usable(ctx); err == nil {
			waitedOut, err = c.step(ctx, limit, deadline)
		}
	}
	return c.handOut(c.take(limit)), err
}

func (c *sessionConsumer) handOut(deliveries []adapters.Delivery) []adapters.Delivery {
	for _, d := range deliveries {
		if r := d.Receipt.(*receipt); !c.queue.AutoAck {
			r.session.unsettled.Add(1)
		}
	}
	return deliveries
}

func (c *sessionConsumer) step(ctx context.Context, limit int, deadline time.Time) (waitedOut bool, err error) {
	s := c.held
	switch {
	case s == nil && c.pending != nil: // an interrupted leave
		return false, c.await(ctx, nil)
	case s == nil:
		err := c.accept(ctx, time.Until(deadline))
		return c.held == nil && time.Now().After(deadline), err
	case s.over():
		return false, c.leave(ctx)
	case s.unsettled.Load() > 0:
		// No renewal here: only Extend may keep a delivery from coming back.
		err := c.gather(ctx, limit, func() time.Time { return earlier(deadline, s.surelyOver()) })
		return c.held == s && time.Now().After(deadline), err
	case s.spent():
		return false, c.leave(ctx)
	}
	if time.Since(s.asked) > s.lease/4 {
		if err := c.renew(ctx, s); err != nil {
			return false, err
		}
	}
	if err := c.gather(ctx, limit, s.dryAt); err != nil || len(c.inbox) > 0 || c.held != s {
		return false, err
	}
	return s.roundTrip == 0 && time.Now().After(deadline), c.leave(ctx)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// brokerWait is a context whose deadline is always wait away and never passes.
// The SDK sends the deadline to the broker as the time to wait for a session.
// Giving up on the client's side instead could leave a session locked.
type brokerWait struct {
	context.Context
	wait time.Duration
}

func (b brokerWait) Deadline() (time.Time, bool) { return time.Now().Add(b.wait), true }

func (c *sessionConsumer) accept(ctx context.Context, wait time.Duration) error {
	asked := time.Now()
	return c.call(ctx, func(ctx context.Context) error {
		// The SDK takes up to a hundredth off.
		ctx = brokerWait{ctx, max(wait+wait/50, minAcceptWait)}
		receiver, err := c.client.AcceptNextSessionForQueue(ctx, c.queue.Name, &azservicebus.SessionReceiverOptions{ReceiveMode: receiveMode(c.queue)})
		if hasCode(err, azservicebus.CodeTimeout) {
			return nil
		}
		if err == nil {
			now := time.Now()
			c.held = &session{receiver: receiver, lease: c.queue.Lease, asked: asked, granted: now, credited: asked, accepted: now}
		}
		return err
	})
}

// gather waits for a message until giveUpAt, and then takes up to limit for as
// long as they keep coming.
func (c *sessionConsumer) gather(ctx context.Context, limit int, giveUpAt func() time.Time) error {
	s := c.held
	var batchEnds time.Time
	for len(c.inbox) < limit && (len(c.inbox) == 0 || time.Now().Before(batchEnds)) {
		if c.pending == nil {
			s.credited, s.starved = s.asked, time.Now()
			stamp := s.stamp(s.credited)
			c.begin(func(ctx context.Context) ([]adapters.Delivery, error) { return c.receive(ctx, s.receiver, 1, stamp) })
		}
		wait := max(linger, 2*s.roundTrip)
		if len(c.inbox) == 0 {
			// Never zero, so that a message which is already here is seen.
			wait = max(linger, time.Until(giveUpAt()))
		}
		err := c.await(ctx, time.After(min(wait, time.Until(s.surelyOver()))))
		if errors.Is(err, errLinkLost) && time.Since(s.asked) >= s.lease {
			return c.leave(ctx) // the lock ran out, as it was due to
		}
		if err != nil || c.pending != nil {
			return err
		}
		if s.roundTrip == 0 {
			s.roundTrip = max(time.Since(s.starved), time.Microsecond)
		}
		if batchEnds.IsZero() {
			batchEnds = time.Now().Add(min(s.lease/8, minTurn))
		}
	}
	return nil
}

func (c *sessionConsumer) beginLeave() {
	c.beginDetach(c.held.receiver, c.held.stamp(c.held.credited))
	c.held.left, c.held = true, nil
}

func (c *sessionConsumer) leave(ctx context.Context) error {
	c.beginLeave()
	return c.await(ctx, nil)
}

func (c *sessionConsumer) renew(ctx context.Context, s *session) error {
	if s.over() {
		return adapters.Definite(errSessionOver)
	}
	asked := time.Now()
	return c.call(ctx, func(ctx context.Context) error {
		ctx, cancel := s.bound(ctx)
		defer cancel()
		err := s.receiver.RenewSessionLock(ctx, nil)
		if err == nil {
			s.asked, s.granted = asked, time.Now()
		}
		return err
	})
}

// bound ends a call soon after the lock does. Told of a lost lock, the SDK
// would pause for some seconds and then take the session again, unasked.
func (s *session) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithDeadline(ctx, s.surelyOver().Add(time.Second))
}

// Stop implements [adapters.Stopper].
func (c *sessionConsumer) Stop(ctx context.Context) ([]adapters.Delivery, error) {
	if c.queue.AutoAck && c.held != nil {
		c.beginLeave()
	}
	deliveries, err := c.stop(ctx)
	return c.handOut(deliveries), err
}

// Extend implements [adapters.Extender]. One lock covers a session's deliveries.
func (c *sessionConsumer) Extend(ctx context.Context, batch []adapters.Delivery) []error {
	results := make([]error, len(batch))
	renewals := map[*session]error{}
	for i, d := range batch {
		s := d.Receipt.(*receipt).session
		if _, done := renewals[s]; !done {
			renewals[s] = c.renew(ctx, s)
		}
		results[i] = renewals[s]
	}
	return results
}
