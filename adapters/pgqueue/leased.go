package pgqueue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

var errLeaseOver = adapters.Definite(errors.New("the lease is over"))

// leaseholder consumes a [Leased] queue. Each call is a transaction of its own.
type leaseholder struct {
	table
	lease time.Duration
}

// lease is a receipt: a row's id and count of deliveries, as an SQL row value.
type lease string

const (
	leaseOfRow = "(id, deliveries)::text"
	takeLeases = wire.PostgresReceive + `UPDATE %[1]s SET %[2]s, deliveries = deliveries + 1
WHERE id = ANY (ARRAY (SELECT id FROM %[1]s WHERE hidden_until <= clock_timestamp() ORDER BY id LIMIT %[3]d FOR UPDATE SKIP LOCKED))
RETURNING body, deliveries, ` + leaseOfRow
)

func (l leaseholder) hide() string {
	return fmt.Sprintf("hidden_until = clock_timestamp() + interval '%d microseconds'", l.lease.Microseconds())
}

func (l leaseholder) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	sql := fmt.Sprintf(takeLeases, l.messages, l.hide(), limit)
	rows, err := poll(ctx, wait, func() (postgres.Rows, error) { return l.Run(ctx, sql) })
	if err != nil {
		return nil, err
	}
	deliveries := make([]adapters.Delivery, len(rows))
	for i, row := range rows {
		count, _ := strconv.Atoi(row[1]) // 0 stands for not known
		deliveries[i] = adapters.Delivery{Body: []byte(row[0]), Count: count, Receipt: lease(row[2])}
	}
	return deliveries, nil
}

func (l leaseholder) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	return l.settle(ctx, batch, wire.PostgresAck+"DELETE FROM "+l.messages)
}

func (l leaseholder) Release(ctx context.Context, batch []adapters.Delivery) []error {
	return l.settle(ctx, batch, "UPDATE "+l.messages+" SET hidden_until = DEFAULT")
}

func (l leaseholder) Extend(ctx context.Context, batch []adapters.Delivery) []error {
	return l.settle(ctx, batch, "UPDATE "+l.messages+" SET "+l.hide())
}

// settle applies a statement to the rows whose leases still hold, and refuses the rest.
func (l leaseholder) settle(ctx context.Context, batch []adapters.Delivery, statement string) []error {
	if len(batch) == 0 {
		return nil
	}
	leases := make([]string, len(batch))
	for i, d := range batch {
		leases[i] = string(d.Receipt.(lease))
	}
	rows, err := l.Run(ctx, fmt.Sprintf("%s WHERE (id, deliveries) IN (%s) AND hidden_until > clock_timestamp() RETURNING %s",
		statement, strings.Join(leases, ", "), leaseOfRow))
	results := adapters.ForAll(len(batch), err)
	for i := range batch {
		if err == nil && !slices.ContainsFunc(rows, func(row []string) bool { return row[0] == leases[i] }) {
			results[i] = errLeaseOver
		}
	}
	return results
}
