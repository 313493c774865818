// Package postgres is the connection to PostgreSQL that the queue table, the
// effect stores and the server's probe share. Each call is one round
// trip, which a proxy can read.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/oncecheck/oncecheck/adapters"
)

// Conn is one connection. It is not safe for concurrent use. A call whose
// context ends returns at once, and closes the connection.
type Conn struct {
	pg     *pgconn.PgConn
	socket net.Conn
	name   string
}

// CheckEndpoint refuses a URL that cannot be used, without quoting it.
func CheckEndpoint(at adapters.Endpoint) error {
	_, err := configure(at)
	return err
}

func configure(at adapters.Endpoint) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(at.URL.String())
	if err != nil {
		return nil, errors.New("not a valid PostgreSQL URL; look at its query, and at the PG variables in the environment")
	}
	if at.RootCAs != nil && config.TLSConfig != nil {
		config.TLSConfig.RootCAs = at.RootCAs
	}
	config.RuntimeParams["standard_conforming_strings"] = "on" // For [Literal].
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	return config, nil
}

// Connect opens a connection to the endpoint's Dial address.
func Connect(ctx context.Context, at adapters.Endpoint) (*Conn, error) {
	config, err := configure(at)
	if err != nil {
		return nil, err
	}
	c := new(Conn)
	var connected atomic.Bool
	defer connected.Store(true)
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		if connected.Load() {
			// The driver dials again only to cancel a statement that timed out. A
			// client that has crashed or been cut off sends no such thing.
			return nil, net.ErrClosed
		}
		var err error
		c.socket, err = new(net.Dialer).DialContext(ctx, "tcp", at.Dial)
		return c.socket, err
	}
	if c.pg, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL: %w", cmp.Or(errors.Unwrap(err), err))
	}
	return c, nil
}

// Close drops the connection without a word, as a crash would.
func (c *Conn) Close() error {
	if err := c.socket.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Literal returns text as an SQL string.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Identifier returns text as an SQL name.
func Identifier(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// Code returns the SQLSTATE of an error that the server reported, or else "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// Rows is a statement's result, as text. NULL is the empty string.
type Rows [][]string

// Value returns the first column of the first row, or the empty string.
func (r Rows) Value() string {
	if len(r) == 0 || len(r[0]) == 0 {
		return ""
	}
	return r[0][0]
}

// Run sends one or more statements, and returns the rows of all of them.
func (c *Conn) Run(ctx context.Context, sql string) (rows Rows, err error) {
	err = c.Scan(ctx, sql, func(row []string) { rows = append(rows, row) })
	return rows, err
}

// RunOne is like Run, but the server refuses more than one statement.
func (c *Conn) RunOne(ctx context.Context, sql string) (rows Rows, err error) {
	result := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil)
	for result.NextRow() {
		rows = append(rows, asText(result.Values()))
	}
	_, err = result.Close()
	return rows, err
}

func asText(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
	}
	return row
}

// Scan is like Run, but passes each row to visit as it comes. An error is
// [adapters.Definite] if nothing was sent, or if the server refused a statement
// and so aborted its transaction.
func (c *Conn) Scan(ctx context.Context, sql string, visit func(row []string)) error {
	switch {
	case ctx.Err() != nil:
		return adapters.Definite(context.Cause(ctx))
	case c.pg.IsClosed():
		return adapters.Definite(errors.New("the connection to PostgreSQL is lost"))
	case strings.ContainsRune(sql, 0):
		return adapters.Definite(errors.New("PostgreSQL takes no NUL in text"))
	}
	results := c.pg.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		for result.NextRow() {
			visit(asText(result.Values()))
		}
		_, _ = result.Close() // The next Close has the same error.
	}
	err := results.Close()
	if c.pg.IsClosed() {
		_ = c.Close() // The driver would first wait for the server.
	}
	// A FATAL error can come after the commit.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized == "ERROR" {
		return adapters.Definite(err)
	}
	return err
}

// Name returns what [Conn.TakeOver] has named the connection.
func (c *Conn) Name() string { return c.name }

// TakeOver names the connection, and ends every other of that name. Once it has
// returned, nothing that those had sent can still take effect, and they hold no
// locks but those of prepared transactions.
func (c *Conn) TakeOver(ctx context.Context, name string) error {
	const endOthers = `SET application_name = %[1]s;
SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE application_name = %[1]s AND pid <> pg_backend_pid()`
	for c.name = name; ; time.Sleep(2 * time.Millisecond) {
		others, err := c.Run(ctx, fmt.Sprintf(endOthers, Literal(name)))
		if err != nil || others.Value() == "0" {
			return err
		}
	}
}
