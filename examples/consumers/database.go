package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// inbox is right. The mark and the effect commit together or not at all, and the
// unique key makes a second instance wait for the first.
func (s *service) inbox(ctx context.Context, p payment) error { return s.onceFor(ctx, p, p.ID) }

func (s *service) onceFor(ctx context.Context, p payment, key string) error {
	err := pgx.BeginFunc(ctx, s.db, func(pgx.Tx) error {
		if isNew, err := s.mark(ctx, key); err != nil || !isNew {
			return err
		}
		return s.pay(ctx, p)
	})
	return p.ackUnless(ctx, err)
}

// noDeduplication pays again on any redelivery.
func (s *service) noDeduplication(ctx context.Context, p payment) error {
	return p.ackUnless(ctx, s.pay(ctx, p))
}

// ackFirst loses the payment if it dies between the ack and the commit.
func (s *service) ackFirst(ctx context.Context, p payment) error {
	if err := p.Ack(ctx); err != nil {
		return err
	}
	p.Ack = func(context.Context) error { return nil }
	return s.inbox(ctx, p)
}

// memory forgets on a restart, and another instance never knew.
func (s *service) memory(ctx context.Context, p payment) error {
	if s.seen[p.ID] {
		return p.Ack(ctx)
	}
	s.seen[p.ID] = true
	return p.ackUnless(ctx, s.pay(ctx, p))
}

// checkThenAct survives every crash. But two instances can both pass the check.
func (s *service) checkThenAct(ctx context.Context, p payment) error {
	var paid bool
	err := s.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM payments WHERE message_id = $1)", p.ID).Scan(&paid)
	if err == nil && !paid {
		err = s.pay(ctx, p)
	}
	return p.ackUnless(ctx, err)
}

// markFirst loses the payment if it dies between the mark and the effect.
func (s *service) markFirst(ctx context.Context, p payment) error {
	isNew, err := s.mark(ctx, p.ID)
	if err == nil && isNew {
		err = s.pay(ctx, p)
	}
	return p.ackUnless(ctx, err)
}

// markLast pays twice if it dies between the effect and the mark.
func (s *service) markLast(ctx context.Context, p payment) error {
	var marked bool
	err := s.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM inbox WHERE key = $1)", p.ID).Scan(&marked)
	if err != nil || marked {
		return p.ackUnless(ctx, err)
	}
	if err = s.pay(ctx, p); err == nil {
		_, err = s.mark(ctx, p.ID)
	}
	return p.ackUnless(ctx, err)
}

// brokerID takes a producer's resend for a new payment.
func (s *service) brokerID(ctx context.Context, p payment) error {
	return s.onceFor(ctx, p, p.BrokerID)
}

// shortMemory takes a late duplicate for a new payment.
func (s *service) shortMemory(ctx context.Context, p payment) error {
	if _, err := s.db.Exec(ctx, "DELETE FROM inbox WHERE marked < $1", time.Now().Add(-8*time.Second)); err != nil {
		return err
	}
	return s.inbox(ctx, p)
}

// content takes a second, equal payment for a duplicate.
func (s *service) content(ctx context.Context, p payment) error {
	return s.onceFor(ctx, p, fmt.Sprint(p.Customer, " ", p.Amount))
}

// pay is the effect.
func (s *service) pay(ctx context.Context, p payment) error {
	_, err := s.db.Exec(ctx, "INSERT INTO payments (message_id, amount) VALUES ($1, $2)", p.ID, p.Amount)
	return err
}

func (s *service) mark(ctx context.Context, key string) (isNew bool, err error) {
	tag, err := s.db.Exec(ctx, "INSERT INTO inbox (key) VALUES ($1) ON CONFLICT DO NOTHING", key)
	return tag.RowsAffected() == 1, err
}

func (p payment) ackUnless(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return p.Ack(ctx)
}
