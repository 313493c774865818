package subject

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
)

// Template is a database on a server of ours, of which each case gets a copy.
type Template struct {
	server adapters.Endpoint
	name   string
}

// NewTemplate makes a database and runs the schema's statements in it.
func NewTemplate(ctx context.Context, server adapters.Endpoint, schema string) (Template, error) {
	t := Template{server: server, name: "consumer_template"}
	if err := execute(ctx, server, "CREATE DATABASE "+t.name); err != nil {
		return t, err
	}
	if err := execute(ctx, withDatabase(server, t.name), schema); err != nil {
		return t, &SchemaError{err}
	}
	return t, nil
}

// SchemaError says that the database refused the user's schema.
type SchemaError struct{ error }

// Copy makes a throw-away database.
func (t Template) Copy(ctx context.Context) (Database, error) {
	name := "consumer_" + strings.ToLower(rand.Text()[:10])
	if err := execute(ctx, t.server, "CREATE DATABASE "+name+" TEMPLATE "+t.name+""); err != nil {
		return nil, fmt.Errorf("make a throw-away database: %w", err)
	}
	return &postgresDatabase{at: withDatabase(t.server, name), remove: func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return execute(ctx, t.server, "DROP DATABASE "+name+" WITH (FORCE)")
	}}, nil
}

// ExistingPostgres returns a database that is not ours.
func ExistingPostgres(at adapters.Endpoint) Database {
	return &postgresDatabase{at: at, remove: func() error { return nil }}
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

type postgresDatabase struct {
	at     adapters.Endpoint
	remove func() error
	conn   *postgres.Conn
}

func (d *postgresDatabase) Upstream() string { return d.at.Dial }

func (d *postgresDatabase) Env(proxy string) Environment {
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
	env := Environment{
		"DATABASE_URL": through.String(), "PGHOST": host, "PGPORT": port, "PGDATABASE": strings.TrimPrefix(through.Path, "/"),
		"PGUSER": through.User.Username(), "PGPASSWORD": password,
	}
	if query.Has("sslmode") {
		env["PGSSLMODE"] = query.Get("sslmode")
	}
	return env
}

func (d *postgresDatabase) Select(ctx context.Context, query string) (rows [][]string, err error) {
	if d.conn == nil {
		if d.conn, err = postgres.Connect(ctx, d.at); err != nil {
			return nil, err
		}
	}
	if _, err = d.conn.Run(ctx, "BEGIN READ ONLY"); err == nil {
		rows, err = d.conn.Run(ctx, query)
		_, ended := d.conn.Run(ctx, "ROLLBACK")
		if ended == nil {
			return rows, err
		}
		err = errors.Join(err, ended)
	}
	d.disconnect()
	return nil, err
}

func (d *postgresDatabase) disconnect() {
	if d.conn != nil {
		_ = d.conn.Close()
		d.conn = nil
	}
}

func (d *postgresDatabase) Close() error {
	d.disconnect()
	return d.remove()
}
