package adaptertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

const (
	callDeadline = 300 * time.Millisecond
	// overrun is how late a call may return on a busy machine. It is less than
	// the timeouts that SDKs fall back on.
	overrun = 8 * time.Second
)

// probe is a call that is made into a black hole, on a connection of its own.
// It returns an error if the call's result is wrong.
type probe func(ctx context.Context) error

// checkBlackHole prepares connections, stalls them all, and then makes every
// kind of call.
func checkBlackHole(f *fixture) {
	r, at := f.relay()
	probes := map[string]probe{}
	f.addConstructorProbes(probes, at)
	f.addAdminProbes(probes, at)
	f.addConsumerProbes(probes, at)
	f.addProducerProbes(probes, at)

	r.stalled.Store(true)
	var probing errgroup.Group
	for name, call := range probes {
		probing.Go(func() error {
			ctx, cancel := context.WithTimeout(f.t.Context(), callDeadline)
			defer cancel()
			result := make(chan error, 1)
			go func() { result <- call(ctx) }()
			select {
			case err := <-result:
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				return nil
			case <-time.After(callDeadline + overrun):
				return fmt.Errorf("%s, or the Close after it, outlived its deadline by %v", name, overrun)
			}
		})
	}
	err := probing.Wait()
	r.shutDown()
	f.must("in a black hole", err)
}

func (f *fixture) addConstructorProbes(probes map[string]probe, at adapters.Endpoint) {
	// A constructor need not use the network, so it may succeed.
	discard := func(c io.Closer, err error) error {
		if err == nil {
			_ = c.Close()
		}
		return nil
	}
	probes["Producer"] = func(ctx context.Context) error { return discard(f.queue.Producer(ctx, at)) }
	probes["Consumer"] = func(ctx context.Context) error {
		return discard(f.queue.Consumer(ctx, at, adapters.MainQueue))
	}
	probes["Backlog of a new Admin"] = func(ctx context.Context) error {
		admin, err := f.queue.Admin(ctx, at)
		if err != nil {
			return nil
		}
		defer admin.Close()
		_, err = admin.Backlog(ctx)
		return wantError(err)
	}
}

func (f *fixture) addAdminProbes(probes map[string]probe, at adapters.Endpoint) {
	add := func(name string, call func(adapters.Admin, context.Context) error) {
		admin, err := f.queue.Admin(f.ctx(), at)
		f.must("Admin", err)
		closeAdmin := f.closer(admin)
		_, err = admin.Backlog(f.ctx())
		f.must("Backlog", err)
		probes[name] = func(ctx context.Context) error {
			defer closeAdmin()
			return call(admin, ctx)
		}
	}
	add("Admin.Close", func(adapters.Admin, context.Context) error { return nil })
	add("Create", func(a adapters.Admin, ctx context.Context) error { return wantError(a.Create(ctx)) })
	add("Delete", func(a adapters.Admin, ctx context.Context) error { return wantError(a.Delete(ctx)) })
	add("Backlog", func(a adapters.Admin, ctx context.Context) error {
		_, err := a.Backlog(ctx)
		return wantError(err)
	})
}

func (f *fixture) addProducerProbes(probes map[string]probe, at adapters.Endpoint) {
	add := func(name string, call func(context.Context, producer) error) {
		p := f.producerAt(at)
		p.send(f.messages(1)...)
		probes[name] = func(ctx context.Context) error {
			defer p.drop()
			return call(ctx, p)
		}
	}
	add("Producer.Close", func(context.Context, producer) error { return nil })
	add("Producer.Finish", func(ctx context.Context, p producer) error { return finishUnanswered(ctx, p.Producer) })
	small := f.messages(1)
	add("Send", func(ctx context.Context, p producer) error {
		return wantUnanswered(ctx, f.contract.UnconfirmedSends, func() []error { return p.Send(ctx, small) })
	})
	big := f.bigMessages(min(16, f.queue.MaxBatch), min(f.queue.MaxBatchBytes, 16<<20))
	add("Send on a full socket", func(ctx context.Context, p producer) error {
		// Without confirms, sends succeed until the socket is full.
		for errors.Join(p.Send(ctx, big)...) == nil {
			if !f.contract.UnconfirmedSends {
				return wantError(nil)
			}
		}
		return nil
	})
}

func (f *fixture) addConsumerProbes(probes map[string]probe, at adapters.Endpoint) {
	p := f.producer()
	var consumers []consumer
	// add opens a consumer that holds a delivery. A broker that pushes deals
	// messages out in turn, so there is one for each consumer, in its own group.
	add := func(name string, call func(context.Context, consumer, []adapters.Delivery) error) consumer {
		c := f.consumerAt(at, adapters.MainQueue)
		consumers = append(consumers, c)
		batch := f.messages(len(consumers))
		for i := range batch {
			if f.queue.Grouped {
				batch[i].Group = batch[i].ID
			}
		}
		p.send(batch...)
		held := c.hold(1)
		probes[name] = func(ctx context.Context) error {
			defer c.drop()
			return call(ctx, c, held)
		}
		return c
	}
	addSettlement := func(name string, settle func(adapters.Consumer, context.Context, []adapters.Delivery) []error) {
		add(name, func(ctx context.Context, c consumer, held []adapters.Delivery) error {
			return wantUnanswered(ctx, f.contract.UnconfirmedAcks, func() []error { return settle(c.Consumer, ctx, held) })
		})
	}

	first := add("Consumer.Close", func(context.Context, consumer, []adapters.Delivery) error { return nil })
	add("Consumer.Finish", func(ctx context.Context, c consumer, _ []adapters.Delivery) error {
		return finishUnanswered(ctx, c.Consumer)
	})
	add("Receive", func(ctx context.Context, c consumer, _ []adapters.Delivery) error {
		for {
			// Deliveries that were pushed before the stall come first.
			if deliveries, err := c.Receive(ctx, 1, patience); err != nil || len(deliveries) == 0 {
				return nil
			}
		}
	})
	if _, ok := first.Consumer.(adapters.Stopper); ok {
		add("Stop", func(ctx context.Context, c consumer, _ []adapters.Delivery) error {
			_, _ = c.Consumer.(adapters.Stopper).Stop(ctx) // it may have nothing to ask of the broker
			return nil
		})
	}
	if f.contract.AutoAck {
		return
	}
	addSettlement("Ack", adapters.Consumer.Ack)
	addSettlement("Release", adapters.Consumer.Release)
	if _, ok := first.Consumer.(adapters.Extender); ok {
		addSettlement("Extend", func(c adapters.Consumer, ctx context.Context, held []adapters.Delivery) []error {
			return c.(adapters.Extender).Extend(ctx, held)
		})
	}
	if _, ok := first.Consumer.(adapters.Rejecter); ok {
		addSettlement("Reject", func(c adapters.Consumer, ctx context.Context, held []adapters.Delivery) []error {
			return c.(adapters.Rejecter).Reject(ctx, held)
		})
	}
}

func finishUnanswered(ctx context.Context, conn io.Closer) error {
	if finisher, ok := conn.(adapters.Finisher); ok {
		return wantError(finisher.Finish(ctx))
	}
	return nil
}

func wantError(err error) error {
	if err == nil {
		return errors.New("succeeded without a word from the broker")
	}
	return nil
}

// wantUnanswered makes a call whose request may yet arrive, so that it cannot
// have failed for certain, unless its deadline passed before it could begin.
func wantUnanswered(ctx context.Context, unconfirmed bool, call func() []error) error {
	deadline, _ := ctx.Deadline()
	inTime := time.Until(deadline) > callDeadline/2
	for _, err := range call() {
		switch outcome := adapters.OutcomeOf(err); {
		case outcome == history.OK && !unconfirmed:
			return wantError(nil)
		case outcome == history.Fail && inTime:
			return fmt.Errorf("failed for certain, although the request may yet arrive: %w", err)
		}
	}
	return nil
}
