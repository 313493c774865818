package subject

import (
	"context"
	"database/sql"
	"net/url"

	_ "modernc.org/sqlite" // Registers the driver.
)

// NewSQLite makes a database in a new file and runs the schema's statements in it.
func NewSQLite(ctx context.Context, path, schema string) (Database, error) {
	db, err := sql.Open("sqlite", sqliteSource(path, "mode=rwc&_pragma=synchronous(0)"))
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "PRAGMA user_version;"+schema); err != nil {
		return nil, &SchemaError{err}
	}
	return ExistingSQLite(path), nil
}

// ExistingSQLite returns the database at an absolute path.
func ExistingSQLite(path string) Database { return sqliteDatabase(path) }

func sqliteSource(path, query string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

type sqliteDatabase string

func (sqliteDatabase) Upstream() string { return "" }
func (sqliteDatabase) Close() error     { return nil }

func (d sqliteDatabase) Env(string) Environment {
	return Environment{"DATABASE_URL": "sqlite:///" + string(d), "DATABASE_PATH": string(d)}
}

// Select opens the file anew, since the consumer may have replaced it. A file
// that is opened read-only could not be recovered after the consumer is killed.
func (d sqliteDatabase) Select(ctx context.Context, query string) (table [][]string, _ error) {
	db, err := sql.Open("sqlite", sqliteSource(string(d), "mode=rw&_pragma=busy_timeout(2000)&_pragma=query_only(1)"))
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
