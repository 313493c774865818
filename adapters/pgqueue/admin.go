package pgqueue

import (
	"context"
	"fmt"
	"strconv"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
)

type admin struct {
	table
	name string
	at   adapters.Endpoint
}

const createTables = `CREATE TABLE %s (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	body text NOT NULL,
	hidden_until timestamptz NOT NULL DEFAULT '-infinity',
	deliveries integer NOT NULL DEFAULT 0);
CREATE TABLE %s (id text PRIMARY KEY)`

func (a admin) Create(ctx context.Context) error {
	const duplicateTable = "42P07"
	_, err := a.Run(ctx, fmt.Sprintf(createTables, a.messages, a.sent))
	if postgres.Code(err) == duplicateTable {
		return adapters.ErrQueueExists
	}
	return err
}

// Backlog counts the messages that open or prepared transactions hold, too.
func (a admin) Backlog(ctx context.Context) (adapters.Backlog, error) {
	rows, err := a.Run(ctx, "SELECT count(*) FROM "+a.messages)
	if err != nil {
		return adapters.Backlog{}, err
	}
	count, err := strconv.Atoi(rows.Value())
	return adapters.Backlog{Messages: count}, err
}

func (a admin) Delete(ctx context.Context) error {
	// A transaction that is still prepared would keep the server waiting for good.
	_, err := a.Run(ctx, "SET LOCAL lock_timeout = '10s'; DROP TABLE IF EXISTS "+a.messages+", "+a.sent)
	return err
}
