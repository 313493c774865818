// Package postgres is the connection to PostgreSQL that the queue table, the
// effect stores and the server's probe share. It speaks the simple query
// protocol only, so each call is one round trip, which a proxy can read.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/oncecheck/oncecheck/adapters"
)

// Conn is one connection. It is not safe for concurrent use. A call whose
// context ends returns at once, and closes the connection.
type Conn struct {
	pg     *pgconn.PgConn
	socket net.Conn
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
	connecting := make(chan struct{})
	defer close(connecting)
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case <-connecting:
			// The driver dials again only to cancel a statement that timed out. A
			// client that has crashed or been cut off sends no such thing.
			return nil, net.ErrClosed
		default:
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
func (c *Conn) Run(ctx context.Context, sql string) (Rows, error) {
	results, err := c.pg.Exec(ctx, sql).ReadAll()
	if err != nil {
		if c.pg.IsClosed() {
			_ = c.Close() // The driver would first wait for the server.
		}
		return nil, err
	}
	var rows Rows
	for _, result := range results {
		for _, values := range result.Rows {
			row := make([]string, len(values))
			for i, value := range values {
				row[i] = string(value)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}
