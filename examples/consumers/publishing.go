package main

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// outbox is right. The receipt commits with the payment, and stays until the
// broker has it. It may be published twice, but always for the same payment.
func (s *service) outbox(ctx context.Context, p payment) error {
	err := pgx.BeginFunc(ctx, s.db, func(pgx.Tx) error {
		receipt, err := s.payOnce(ctx, p)
		if receipt != nil {
			_, err = s.db.Exec(ctx, "INSERT INTO outbox (message_id, body) VALUES ($1, $2)", p.ID, receipt)
		}
		return err
	})
	if err == nil {
		err = s.relay(ctx, p)
	}
	return p.ackUnless(ctx, err)
}

// relay runs before the ack, so a redelivery takes up what a crash left undone.
// A poller could do the same.
func (s *service) relay(ctx context.Context, p payment) error {
	var receipt []byte
	err := s.db.QueryRow(ctx, "SELECT body FROM outbox WHERE message_id = $1", p.ID).Scan(&receipt)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err == nil {
		err = s.queue.Publish(ctx, receipt)
	}
	if err == nil {
		_, err = s.db.Exec(ctx, "DELETE FROM outbox WHERE message_id = $1", p.ID)
	}
	return err
}

// commitThenPublish leaves a zombie, a payment with no receipt, if it dies in between.
func (s *service) commitThenPublish(ctx context.Context, p payment) error {
	var receipt []byte
	err := pgx.BeginFunc(ctx, s.db, func(pgx.Tx) (err error) {
		receipt, err = s.payOnce(ctx, p)
		return err
	})
	if err == nil && receipt != nil {
		err = s.queue.Publish(ctx, receipt)
	}
	return p.ackUnless(ctx, err)
}

// publishThenCommit leaves a ghost, a receipt with no payment, if it dies in between.
func (s *service) publishThenCommit(ctx context.Context, p payment) error {
	err := pgx.BeginFunc(ctx, s.db, func(pgx.Tx) error {
		receipt, err := s.payOnce(ctx, p)
		if receipt != nil {
			err = s.queue.Publish(ctx, receipt)
		}
		return err
	})
	return p.ackUnless(ctx, err)
}

// payOnce returns the new payment's receipt, or nil if it has been made before.
func (s *service) payOnce(ctx context.Context, p payment) (receipt []byte, _ error) {
	if isNew, err := s.mark(ctx, p.ID); err != nil || !isNew {
		return nil, err
	}
	err := s.db.QueryRow(ctx, `INSERT INTO payments (message_id, amount) VALUES ($1, $2)
		RETURNING json_build_object('message', message_id, 'payment', id)`, p.ID, p.Amount).Scan(&receipt)
	return receipt, err
}
