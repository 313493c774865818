// Package sqlite describes SQLite as a store.
package sqlite

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // Registers the driver.

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
)

// Service describes SQLite.
func Service() services.Service {
	return services.Service{Kind: servers.Kind{Name: "sqlite"}, Store: &services.Store{QueryKey: "sql", Prepare: prepare}}
}

func prepare(_ context.Context, _ adapters.Endpoint, setup services.StoreSetup) (services.OpenDatabase, error) {
	return func(ctx context.Context, dir string) (services.Database, error) {
		if setup.Existing != "" {
			return database(setup.Existing), nil
		}
		d := database(filepath.Join(dir, "consumer.db"))
		db, err := d.open("mode=rwc&_pragma=synchronous(0)")
		if err != nil {
			return nil, err
		}
		defer db.Close()
		if _, err := db.ExecContext(ctx, "PRAGMA user_version;"+setup.Schema); err != nil {
			return nil, &services.SchemaError{Err: err}
		}
		return d, nil
	}, nil
}

// database is an absolute path.
type database string

func (database) Address() string { return "" }
func (d database) File() string  { return string(d) }
func (database) Close() error    { return nil }

func (d database) Env(string) map[string]string {
	return map[string]string{"DATABASE_URL": "sqlite:///" + string(d), "DATABASE_PATH": string(d)}
}

func (d database) open(options string) (*sql.DB, error) {
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: string(d), RawQuery: options + "&_pragma=busy_timeout(2000)"}).String())
}

// Query opens the file anew, since the consumer may have replaced it. The query
// gets a read-only file, which no PRAGMA of its own can change. Such a one cannot
// recover what a killed consumer has left, so another connection does that first.
func (d database) Query(ctx context.Context, query string) (table [][]string, _ error) {
	recoverer, err := d.open("mode=rw")
	if err != nil {
		return nil, err
	}
	defer recoverer.Close()
	if _, err := recoverer.ExecContext(ctx, "PRAGMA schema_version"); err != nil {
		return nil, err
	}
	db, err := d.open("mode=ro")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = value.String
		}
		table = append(table, row)
	}
	return table, rows.Err()
}
