package handler

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"

	_ "modernc.org/sqlite" // The driver.

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
)

// database is one place in which each message should leave one row.
type database struct {
	name   string
	store  store
	tables tables
}

// store is a PostgreSQL server or an SQLite file.
type store interface {
	connect(ctx context.Context) (conn, error)
	io.Closer
}

// conn is one client's connection. Closing it rolls its transaction back.
type conn interface {
	begin(ctx context.Context, statements string) error
	commit(ctx context.Context) error
	// run runs statements outside any transaction. If they have rows, those are
	// effects, which go to see.
	run(ctx context.Context, statements string, see func(msg, delivery int64)) error
	io.Closer
}

// run runs statements on a connection of their own.
func (d database) run(ctx context.Context, statements string, see func(msg, delivery int64)) error {
	c, err := d.store.connect(ctx)
	if err != nil {
		return d.blame(err)
	}
	defer c.Close()
	return d.blame(c.run(ctx, statements, see))
}

func (d database) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

// tables writes the statements that both stores understand.
type tables struct{ effects, inbox string }

func tablesOf(name string) tables {
	return tables{postgres.Identifier(name + " effects"), postgres.Identifier(name + " inbox")}
}

// create gives the effects no key, which would hide a duplicate.
func (t tables) create() string {
	return fmt.Sprintf("CREATE TABLE %s (msg bigint NOT NULL, delivery bigint NOT NULL); CREATE TABLE %s (msg bigint PRIMARY KEY, delivery bigint NOT NULL)", t.effects, t.inbox)
}

func (t tables) drop() string { return "DROP TABLE " + t.effects + "; DROP TABLE " + t.inbox }
func (t tables) read() string { return "SELECT msg, delivery FROM " + t.effects }

func (t tables) write(msg, delivery int64) string {
	return fmt.Sprintf("INSERT INTO %s VALUES (%d, %d)", t.effects, msg, delivery)
}

// writeOnce writes only if this delivery is the one that got into the inbox. A
// rival that is not yet committed makes the first statement wait for its outcome.
func (t tables) writeOnce(msg, delivery int64) string {
	return fmt.Sprintf(`INSERT INTO %[2]s VALUES (%[3]d, %[4]d) ON CONFLICT DO NOTHING;
INSERT INTO %[1]s SELECT msg, delivery FROM %[2]s WHERE msg = %[3]d AND delivery = %[4]d`, t.effects, t.inbox, msg, delivery)
}

type postgresStore struct{ at adapters.Endpoint }

func (s postgresStore) connect(ctx context.Context) (conn, error) {
	c, err := postgres.Connect(ctx, s.at)
	if err != nil {
		return nil, err
	}
	return postgresConn{c}, nil
}

func (postgresStore) Close() error { return nil }

type postgresConn struct{ *postgres.Conn }

func (c postgresConn) begin(ctx context.Context, statements string) error {
	return c.run(ctx, "BEGIN; "+statements, nil)
}

func (c postgresConn) commit(ctx context.Context) error { return c.run(ctx, "COMMIT", nil) }

func (c postgresConn) run(ctx context.Context, statements string, see func(msg, delivery int64)) error {
	var unreadable error
	err := c.Scan(ctx, statements, func(row []string) {
		msg, first := strconv.ParseInt(row[0], 10, 64)
		delivery, second := strconv.ParseInt(row[1], 10, 64)
		if unreadable = cmp.Or(unreadable, first, second); unreadable == nil {
			see(msg, delivery)
		}
	})
	return cmp.Or(err, unreadable)
}

// sqliteStore has one connection, which transactions wait for. SQLite would
// make a second writer wait anyway, but deaf to its context.
type sqliteStore struct{ *sql.DB }

func openSQLite(file string) (store, error) {
	// No fault reaches the file, so it need not wait for the disk.
	db, err := sql.Open("sqlite", file+"?_pragma=journal_mode(memory)&_pragma=synchronous(off)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return sqliteStore{db}, nil
}

func (s sqliteStore) connect(context.Context) (conn, error) { return &sqliteConn{db: s.DB}, nil }

type sqliteConn struct {
	db *sql.DB
	// held is the store's connection, while a transaction is open on it.
	held *sql.Conn
}

func (c *sqliteConn) begin(ctx context.Context, statements string) (err error) {
	if c.held, err = c.db.Conn(ctx); err == nil {
		_, err = c.held.ExecContext(context.WithoutCancel(ctx), "BEGIN; "+statements)
	}
	return err
}

// commit does nothing for a client that has crashed.
func (c *sqliteConn) commit(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return c.end("COMMIT")
}

func (c *sqliteConn) Close() error {
	if c.held == nil {
		return nil
	}
	return c.end("ROLLBACK")
}

func (c *sqliteConn) end(statement string) error {
	held := c.held
	c.held = nil
	_, err := held.ExecContext(context.Background(), statement)
	return errors.Join(err, held.Close())
}

func (c *sqliteConn) run(ctx context.Context, statements string, see func(msg, delivery int64)) error {
	if see == nil {
		_, err := c.db.ExecContext(ctx, statements)
		return err
	}
	rows, err := c.db.QueryContext(ctx, statements)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var msg, delivery int64
		if err := rows.Scan(&msg, &delivery); err != nil {
			return err
		}
		see(msg, delivery)
	}
	return rows.Err()
}
