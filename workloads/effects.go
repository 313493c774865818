package workloads

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// observePatience bounds the reading of all effects, which no fault disturbs.
const observePatience = 5 * time.Minute

// Handler is the application behind the consumers: it gives messages their effects.
type Handler interface {
	// Open begins a client's session, which lasts as long as its connection to
	// the queue. Each step of the session is given so much time.
	Open(ctx context.Context, client string, queue adapters.Consumer, timeout time.Duration) (Session, error)
	// Recover settles all that a client which is gone has left unfinished.
	Recover(ctx context.Context, client string) error
	// Observe reports every committed effect, with the delivery that made it.
	Observe(ctx context.Context, see func(observer string, msg, delivery int64)) error
}

// Session handles one delivery at a time. After an error it must be closed,
// which rolls back what can be rolled back.
type Session interface {
	// Work begins a message's effects.
	Work(life context.Context, msg, delivery int64) error
	// Commit completes them, and calls ack once where the acknowledgement
	// belongs, with the way to make it.
	Commit(life context.Context, ack func(Settle) error) error
	io.Closer
}

// Settle acts on deliveries, as [adapters.Consumer.Ack] does.
type Settle = func(context.Context, []adapters.Delivery) []error

// intake is a connection to a queue, and the handler's session if there are effects.
type intake struct {
	adapters.Consumer
	session Session
}

func (c *client) openIntake(ctx context.Context, from adapters.Source) (*intake, error) {
	conn, err := c.queue.Consumer(ctx, c.endpoint, from)
	if err != nil {
		return nil, err
	}
	in := &intake{Consumer: conn}
	if c.Handler != nil && from == adapters.MainQueue {
		if in.session, err = c.Handler.Open(ctx, c.name, conn, c.timeout); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return in, nil
}

// Finish implements [adapters.Finisher].
func (in *intake) Finish(ctx context.Context) error { return adapters.Finish(ctx, in.Consumer) }

func (in *intake) Close() error {
	if in.session == nil {
		return in.Consumer.Close()
	}
	return errors.Join(in.session.Close(), in.Consumer.Close())
}

// affect gives a delivery its effects and, if it is to, acknowledges it.
func (c *client) affect(life context.Context, in *intake, d held, acknowledge bool) error {
	ack := func(do Settle) error {
		if err := c.gate.pass(life); err != nil || !acknowledge {
			return err
		}
		return c.settle(life, history.Ack, do, []held{d})
	}
	if d.msg == 0 {
		return ack(in.Ack)
	}
	if err := in.session.Work(life, d.msg, d.id); err != nil {
		return err
	}
	c.processed(d)
	return in.session.Commit(life, ack)
}

// Observe records every effect, once the drain has made the last.
func (w *Workload) Observe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, observePatience)
	defer cancel()
	if err := w.Handler.Recover(ctx, DrainClient); err != nil {
		return err
	}
	return w.Handler.Observe(ctx, func(observer string, msg, delivery int64) {
		w.Recorder.Record(history.Event{Op: history.Effect, Label: observer, Msg: msg, Delivery: delivery})
	})
}
