package rig

import (
	"context"
	"errors"
	"slices"

	"github.com/oncecheck/oncecheck/adapters"
)

// Standing is a broker on which new queues are dear: it must be restarted for
// them, or it refuses a deleted name for a while. Its users take turns on one set
// of queues. It must be closed.
type Standing struct {
	server Server
	// turn holds a token while someone uses the queues.
	turn chan struct{}

	rig    *Rig
	queues []adapters.Queue
	// keeps says that emptying the queues is cheaper than making them again.
	keeps bool
	notes []string
}

// NewStanding starts nothing yet.
func NewStanding(server Server) *Standing {
	return &Standing{server: server, turn: make(chan struct{}, 1)}
}

// Build waits for its turn, and returns a rig on which the queues are there and
// empty. Closing that rig ends the turn.
func (s *Standing) Build(ctx context.Context, seed uint64, queues []adapters.Queue) (*Rig, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	same := slices.EqualFunc(s.queues, queues, func(a, b adapters.Queue) bool { return a.Name == b.Name && a.Lease == b.Lease })
	if !same || !s.keeps || s.empty(ctx) != nil {
		if err := s.renew(ctx, queues); err != nil {
			<-s.turn
			return nil, err
		}
	}
	r, err := Build(ctx, Topology{Seed: seed, Broker: &Server{Shared: s.rig.Broker}})
	r.cleanups = slices.Insert(r.cleanups, 0, cleanup{"end the turn", func(context.Context) error { <-s.turn; return nil }})
	return r, err
}

// renew replaces the queues, and the server too if it is ours.
func (s *Standing) renew(ctx context.Context, queues []adapters.Queue) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	first := s.rig == nil
	s.Close()
	s.server.Plan.Spec.Queue, s.server.Plan.Spec.MoreQueues = queues[0], queues[1:]
	if s.rig, err = Build(ctx, Topology{Broker: &s.server, Queues: queues}); err != nil {
		return err
	}
	if s.queues = queues; first {
		s.keeps = s.server.Plan.Provisioned() || s.server.Plan.RefusesDeletedNames(ctx, s.rig.Broker)
	}
	return nil
}

var errNotEmpty = errors.New("the queue cannot be shown to be empty")

// empty removes all that the last user left. It fails if something stays out of
// reach for longer than a lease, as a delayed message does.
func (s *Standing) empty(ctx context.Context) error {
	for _, queue := range s.queues {
		// A lease of minutes is not worth waiting out.
		ctx, cancel := context.WithTimeout(ctx, min(LeastDrain(queue.Lease)+stuckAfter, CallTimeout/2))
		err := emptyQueue(ctx, queue.Confirming(), s.rig.Home())
		if cancel(); err != nil {
			return err
		}
	}
	return nil
}

func emptyQueue(ctx context.Context, queue adapters.Queue, at adapters.Endpoint) error {
	for {
		var left adapters.Backlog
		err := administer(ctx, queue, at, func(admin adapters.Admin, ctx context.Context) (err error) {
			left, err = adapters.Peek(ctx, admin)
			return err
		})
		switch {
		case err != nil || left == adapters.Backlog{}:
			return err
		case left.Lag > 0 || left.Messages+left.Dead == 0:
			return errNotEmpty
		}
		from := adapters.MainQueue
		if left.Messages == 0 {
			from = adapters.DeadLetterQueue
		}
		if err := discard(ctx, queue, at, from); err != nil {
			return err
		}
	}
}

// discard acknowledges messages until none comes.
func discard(ctx context.Context, queue adapters.Queue, at adapters.Endpoint, from adapters.Source) error {
	consumer, err := queue.Consumer(ctx, at, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		deliveries, err := consumer.Receive(ctx, queue.MaxBatch, adapters.Poll)
		if err != nil || len(deliveries) == 0 {
			return err
		}
		consumer.Ack(ctx, deliveries) // One that fails only comes round again.
	}
}

// Close removes the queues, stops the server if it is ours, and returns the notes
// of [Rig.Close].
func (s *Standing) Close() []string {
	if s.rig != nil {
		s.notes = append(s.notes, s.rig.Close()...)
	}
	s.queues = nil
	return s.notes
}
