package pgqueue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

var errSettled = adapters.Definite(errors.New("the delivery has been settled before"))

// transactor consumes a [Transactional] queue. Each delivery is a transaction
// that has deleted its row, so it needs a connection for each that it holds.
type transactor struct {
	at    adapters.Endpoint
	queue Queue
	all   []*session
}

// session is one connection of a transactor.
type session struct {
	table
	// open is the transaction that is under way on it, if any.
	open *transaction
}

// transaction is a receipt.
type transaction struct{ on *session }

const takeOne = `DELETE FROM %[1]s WHERE id = (SELECT id FROM %[1]s ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING body`

// Receive returns one delivery at most. PostgreSQL cannot count deliveries here:
// a rollback would undo the count too.
func (t *transactor) Receive(ctx context.Context, _ int, wait time.Duration) ([]adapters.Delivery, error) {
	s, err := t.idle(ctx)
	if err != nil {
		return nil, err
	}
	begin := "BEGIN ISOLATION LEVEL READ COMMITTED; "
	rows, err := poll(ctx, wait, func() (postgres.Rows, error) {
		sql := wire.PostgresReceive + begin + fmt.Sprintf(takeOne, s.messages)
		begin = ""
		return s.Run(ctx, sql)
	})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		_, err := s.Run(ctx, "ROLLBACK")
		return nil, err
	}
	s.open = &transaction{on: s}
	return []adapters.Delivery{{Body: []byte(rows.Value()), Receipt: s.open}}, nil
}

// idle returns a session that holds no delivery.
func (t *transactor) idle(ctx context.Context) (*session, error) {
	for _, s := range t.all {
		if s.open == nil {
			return s, nil
		}
	}
	another, err := open(ctx, t.at, t.queue)
	if err != nil {
		return nil, err
	}
	t.all = append(t.all, &session{table: another})
	return t.all[len(t.all)-1], nil
}

// claim returns a delivery's connection, on which the caller ends the transaction.
func claim(d adapters.Delivery) (*postgres.Conn, error) {
	txn := d.Receipt.(*transaction)
	if txn.on.open != txn {
		return nil, errSettled
	}
	txn.on.open = nil
	return txn.on.Conn, nil
}

func (t *transactor) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	return end(ctx, batch, wire.PostgresAck+"COMMIT")
}

func (t *transactor) Release(ctx context.Context, batch []adapters.Delivery) []error {
	return end(ctx, batch, "ROLLBACK")
}

func end(ctx context.Context, batch []adapters.Delivery, statement string) []error {
	results := make([]error, len(batch))
	for i, d := range batch {
		conn, err := claim(d)
		if err == nil {
			_, err = conn.Run(ctx, statement)
		}
		results[i] = err
	}
	return results
}

func (t *transactor) Close() error {
	var errs []error
	for _, s := range t.all {
		errs = append(errs, s.Close())
	}
	return errors.Join(errs...)
}

// ConnOf returns the connection on which a consumer of a [Transactional] queue
// receives, as long as it holds one delivery at a time.
func ConnOf(consumer adapters.Consumer) *postgres.Conn { return consumer.(*transactor).all[0].Conn }
