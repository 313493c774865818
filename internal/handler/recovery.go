package handler

import (
	"cmp"
	"context"
	"fmt"

	"github.com/oncecheck/oncecheck/internal/postgres"
)

// queueName is the queue's, as a participant.
const queueName = "queue"

// Recovered counts the prepared transactions that recovery found in doubt, on
// all participants together.
type Recovered struct{ Committed, RolledBack int }

// Recovered returns the counts so far.
func (h *Handler) Recovered() Recovered {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.recovered
}

// Recover implements [workloads.Handler].
func (h *Handler) Recover(ctx context.Context, client string) error {
	s, err := h.newSession(client)
	if err == nil {
		defer s.Close()
		err = cmp.Or(s.recoverQueue(ctx), s.connectAll(ctx))
	}
	if err != nil {
		return fmt.Errorf("recover %s: %w", client, err)
	}
	return nil
}

func (s *session) recoverQueue(ctx context.Context) error {
	if s.coordinator == nil {
		return nil
	}
	queue, err := postgres.Connect(ctx, s.Queue)
	if err != nil {
		return err
	}
	defer queue.Close()
	return s.enlist(ctx, queue, queueName)
}

func (s *session) connectAll(ctx context.Context) error {
	return cmp.Or(each(len(s.databases), func(i int) error { return s.databases[i].blame(s.connect(ctx, i)) })...)
}

// connect sees to it that the session has a connection to a database.
func (s *session) connect(ctx context.Context, i int) (err error) {
	if s.conns[i] != nil {
		return nil
	}
	if s.conns[i], err = s.databases[i].store.connect(ctx); err != nil {
		return err
	}
	if c, ok := s.conns[i].(postgresConn); ok {
		return s.enlist(ctx, c.Conn, s.databases[i].name)
	}
	return nil
}

// enlist makes a connection the client's only one to a participant, so that no
// write of an earlier life can land late, and ends what those left in doubt.
func (s *session) enlist(ctx context.Context, c *postgres.Conn, participant string) error {
	name := s.Name + " " + s.client + " " + participant
	if s.coordinator == nil {
		return c.TakeOver(ctx, name)
	}
	resolved, err := s.coordinator.Recover(ctx, c, name)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range resolved {
		count, action := &s.recovered.RolledBack, "rolled back"
		if r.Committed {
			count, action = &s.recovered.Committed, "committed"
		}
		*count++
		fmt.Fprintf(s.Journal, "%s: in doubt, %s\n", r.Branch, action)
	}
	return err
}
