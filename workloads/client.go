package workloads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/wait"
)

const (
	// backoff is the pause before a client tries again.
	backoff = 50 * time.Millisecond
	// connectPatience is the least time allowed for a handshake, which takes
	// several round trips. It doubles, up to mostDoublings times, while it runs
	// out: else many clients on a slow machine would all start over for ever.
	connectPatience = 2 * time.Second
	mostDoublings   = 2
	// finishPatience is the time allowed for a healthy connection to close.
	finishPatience = time.Minute
)

// errFinished ends a client that has done all it had to.
var errFinished = errors.New("finished")

// client is what producers, consumers and the drain share: a name under which
// operations are recorded, and one connection at a time.
type client struct {
	*Workload
	name string
	// queue is the one that it sends to or reads.
	queue    adapters.Queue
	endpoint adapters.Endpoint
	timeout  time.Duration
	rng      *rand.Rand
	gate     gate
	events   []history.Event
	// doublings counts the handshakes that ran out of time since one succeeded.
	doublings int
}

// worker is what a client does with its connection.
type worker interface {
	open(ctx context.Context) (io.Closer, error)
	// step does one round of work. An error ends the connection.
	step(life context.Context) error
}

func (w *Workload) newClient(name string, queue adapters.Queue, at adapters.Endpoint, timeout time.Duration) *client {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return &client{Workload: w, name: name, queue: queue, endpoint: at, timeout: timeout, rng: rand.New(rand.NewPCG(w.Seed, hash.Sum64()))}
}

// live keeps the worker connected and working until the workload stops.
func (c *client) live(ctx context.Context, job worker, tried func()) {
	defer tried()
	defer c.gate.retire()
	for c.gate.pass(ctx) == nil && !c.stopped() {
		life, end := c.gate.newLife(ctx)
		err := c.connected(life, job.open, func() (err error) {
			tried()
			for err == nil {
				err = job.step(life)
			}
			return err
		})
		end(nil)
		tried()
		if errors.Is(err, errFinished) {
			return
		}
		_ = wait.Sleep(ctx, backoff)
	}
}

// connected opens a connection, does the work and closes it again, on the record.
func (c *client) connected(ctx context.Context, open func(context.Context) (io.Closer, error), work func() error) error {
	c.Recorder.Record(history.Event{Op: history.Connect, Phase: history.Start, Client: c.name})
	dial, cancel := context.WithTimeout(ctx, max(c.timeout, connectPatience<<c.doublings))
	conn, err := open(dial)
	if err == nil {
		c.doublings = 0
	} else if errors.Is(dial.Err(), context.DeadlineExceeded) {
		c.doublings = min(c.doublings+1, mostDoublings)
	}
	cancel()
	c.Recorder.Record(c.ended(history.Event{Op: history.Connect, Client: c.name}, err))
	if err != nil {
		return err
	}
	defer conn.Close()

	err = work()
	disconnect := history.Event{Op: history.Disconnect, Client: c.name}
	if err != nil && !errors.Is(err, errFinished) {
		disconnect.Error = cmp.Or(context.Cause(ctx), err).Error()
	}
	c.Recorder.Record(disconnect)
	if disconnect.Error == "" {
		// Hanging up on bytes in transit would lose messages with no fault to blame.
		farewell, cancel := context.WithTimeout(ctx, finishPatience)
		defer cancel()
		c.noteHangUp(adapters.Finish(farewell, conn))
	}
	return err
}

// noteHangUp takes the result of closing a connection in good order. If we ran
// out of patience, what goes missing may be our own doing, and proves nothing.
func (c *client) noteHangUp(err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		c.hungUp.Store(new(fmt.Errorf("%s gave up on closing its connection in good order: %w", c.name, err)))
	}
}

// call records the start of one operation for each event, makes the call, and
// records each outcome. It returns the results, and an error if the connection
// is not to be trusted any more: something is unknown, or nothing succeeded.
func (c *client) call(life context.Context, starts []history.Event, do func(context.Context) []error) ([]error, error) {
	for i := range starts {
		starts[i].Client, starts[i].Phase = c.name, history.Start
	}
	c.Recorder.Record(starts...)
	ctx, cancel := context.WithTimeout(life, c.timeout)
	results := do(ctx)
	cancel()

	var unknown error
	succeeded := false
	for i, start := range starts {
		end := history.Event{Op: start.Op, Client: c.name, Msg: start.Msg, Attempt: start.Attempt, Delivery: start.Delivery}
		starts[i] = c.ended(end, results[i])
		succeeded = succeeded || results[i] == nil
		if starts[i].Phase == history.Unknown {
			unknown = results[i]
		}
	}
	c.Recorder.Record(starts...)
	if !succeeded {
		return results, results[0]
	}
	return results, unknown
}

// ended gives an event the outcome of its operation.
func (c *client) ended(event history.Event, err error) history.Event {
	if event.Phase = adapters.OutcomeOf(err); err != nil {
		event.Error = err.Error()
		c.failed.Add(1)
	}
	return event
}

func (c *client) stopped() bool {
	select {
	case <-c.stopping:
		return true
	default:
		return false
	}
}
