package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/services"
)

// prepare makes a template with the schema, of which each case gets a copy.
func prepare(ctx context.Context, server adapters.Endpoint, setup services.StoreSetup) (services.OpenDatabase, error) {
	if setup.Existing != "" {
		return func(context.Context, string) (services.Database, error) {
			return &database{at: server, remove: func() error { return nil }}, nil
		}, nil
	}
	const template = "consumer_template"
	if err := execute(ctx, server, "CREATE DATABASE "+template); err != nil {
		return nil, err
	}
	if err := execute(ctx, withDatabase(server, template), setup.Schema); err != nil {
		return nil, &services.SchemaError{Err: err}
	}
	return func(ctx context.Context, _ string) (services.Database, error) {
		name := "consumer_" + strings.ToLower(rand.Text()[:10])
		if err := execute(ctx, server, "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
			return nil, fmt.Errorf("make a throw-away database: %w", err)
		}
		return &database{at: withDatabase(server, name), remove: func() error {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			return execute(ctx, server, "DROP DATABASE "+name+" WITH (FORCE)")
		}}, nil
	}, nil
}

func withDatabase(at adapters.Endpoint, name string) adapters.Endpoint {
	at.URL = new(*at.URL)
	at.URL.Path = "/" + name
	return at
}

func execute(ctx context.Context, at adapters.Endpoint, sql string) error {
	conn, err := postgres.Connect(ctx, at)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Run(ctx, sql)
	return err
}

type database struct {
	at     adapters.Endpoint
	remove func() error
	conn   *postgres.Conn
}

func (d *database) Address() string { return d.at.Dial }
func (*database) File() string      { return "" }

func (d *database) Env(proxy string) map[string]string {
	through := *d.at.URL
	through.Host = proxy
	query := through.Query()
	// Statements can be read only in plain text, which is safe on loopback alone.
	if addr, _ := netip.ParseAddr(d.at.URL.Hostname()); !query.Has("sslmode") && (addr.IsLoopback() || d.at.URL.Hostname() == "localhost") {
		query.Set("sslmode", "disable")
		through.RawQuery = query.Encode()
	}
	host, port, _ := net.SplitHostPort(proxy)
	password, _ := through.User.Password()
	env := map[string]string{
		"DATABASE_URL": through.String(), "PGHOST": host, "PGPORT": port, "PGDATABASE": strings.TrimPrefix(through.Path, "/"),
		"PGUSER": through.User.Username(), "PGPASSWORD": password,
	}
	if query.Has("sslmode") {
		env["PGSSLMODE"] = query.Get("sslmode")
	}
	return env
}

// Query takes one statement, since a COMMIT among several would end the
// transaction that keeps them from writing.
func (d *database) Query(ctx context.Context, query string) (rows [][]string, err error) {
	if d.conn == nil {
		if d.conn, err = postgres.Connect(ctx, d.at); err != nil {
			return nil, err
		}
	}
	if _, err = d.conn.Run(ctx, "BEGIN READ ONLY"); err == nil {
		rows, err = d.conn.RunOne(ctx, query)
		_, ended := d.conn.Run(ctx, "ROLLBACK")
		if ended == nil {
			return rows, err
		}
		err = errors.Join(err, ended)
	}
	d.disconnect()
	return nil, err
}

func (d *database) disconnect() {
	if d.conn != nil {
		_ = d.conn.Close()
		d.conn = nil
	}
}

func (d *database) Close() error {
	d.disconnect()
	return d.remove()
}
