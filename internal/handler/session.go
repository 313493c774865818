package handler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/workloads"
)

// session is one life of one client. It keeps nothing from the one before.
type session struct {
	*Handler
	client  string
	queue   adapters.Consumer
	timeout time.Duration
	// conns holds one for each database, once it has been needed.
	conns []conn
	// coordinator is set for a two-phase commit.
	coordinator *pgqueue.Coordinator
}

func (h *Handler) newSession(client string) (s *session, err error) {
	s = &session{Handler: h, client: client, conns: make([]conn, len(h.databases))}
	if h.Commit == workloads.TwoPhase {
		s.coordinator, err = pgqueue.NewCoordinator(filepath.Join(h.folder, client+".log"))
	}
	return s, err
}

// Open implements [workloads.Handler]. A coordinator may begin nothing until it
// has recovered every participant; other handlers connect as they go.
func (h *Handler) Open(ctx context.Context, client string, queue adapters.Consumer, timeout time.Duration) (workloads.Session, error) {
	h.clients.Store(client, true)
	s, err := h.newSession(client)
	if err != nil {
		return nil, err
	}
	if s.queue, s.timeout = queue, timeout; s.coordinator != nil {
		if err := cmp.Or(s.enlist(ctx, pgqueue.ConnOf(queue), queueName), s.connectAll(ctx)); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

// Work implements [workloads.Session].
func (s *session) Work(life context.Context, msg, delivery int64) error {
	write := tables.write
	if s.Effects.Commit == workloads.Inbox {
		write = tables.writeOnce
	}
	errs := s.everywhere(life, func(ctx context.Context, i int) error {
		if err := s.connect(ctx, i); err != nil {
			return err
		}
		return s.conns[i].begin(ctx, write(s.databases[i].tables, msg, delivery))
	})
	if err := cmp.Or(errs...); err != nil {
		if s.Effects.Commit == workloads.Inbox {
			// Each inbox stands alone, so one database need not wait for another.
			s.everywhere(life, func(ctx context.Context, i int) error {
				if errs[i] != nil {
					return nil
				}
				return s.conns[i].commit(ctx)
			})
		}
		return err
	}
	if s.caller == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(life, s.timeout)
	defer cancel()
	return s.caller.call(ctx, msg, delivery)
}

// Commit implements [workloads.Session].
func (s *session) Commit(life context.Context, ack func(workloads.Settle) error) error {
	switch s.Effects.Commit {
	case workloads.TwoPhase:
		return ack(s.commitTogether)
	case workloads.IfAcked:
		if err := ack(s.queue.Ack); err != nil {
			return fmt.Errorf("rolled back: %w", err)
		}
		return s.commitEach(life)
	default:
		if err := s.commitEach(life); err != nil {
			return err
		}
		return ack(s.queue.Ack)
	}
}

func (s *session) commitEach(life context.Context) error {
	return cmp.Or(s.everywhere(life, func(ctx context.Context, i int) error { return s.conns[i].commit(ctx) })...)
}

func (s *session) commitTogether(ctx context.Context, one []adapters.Delivery) []error {
	others := make([]*postgres.Conn, len(s.conns))
	for i, c := range s.conns {
		others[i] = c.(postgresConn).Conn
	}
	return []error{s.coordinator.Commit(ctx, one[0], others...)}
}

// everywhere takes one step on every database at once.
func (s *session) everywhere(life context.Context, step func(ctx context.Context, i int) error) []error {
	ctx, cancel := context.WithTimeout(life, s.timeout)
	defer cancel()
	act := func(i int) error { return s.databases[i].blame(step(ctx, i)) }
	if s.Store != workloads.SQLite {
		return each(len(s.databases), act)
	}
	// A file has one writer, so consumers that took them in any order would deadlock.
	errs := make([]error, len(s.databases))
	for i := range errs {
		errs[i] = act(i)
	}
	return errs
}

func (s *session) Close() error {
	var errs []error
	for _, c := range s.conns {
		if c != nil {
			errs = append(errs, c.Close())
		}
	}
	if s.coordinator != nil {
		errs = append(errs, s.coordinator.Close())
	}
	return errors.Join(errs...)
}
