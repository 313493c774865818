package subject

import (
	"context"
	"fmt"
	"strings"
)

// Database is the consumer's database in one case.
type Database interface {
	// Upstream is its address, or empty if it has no wire.
	Upstream() string
	// Env leads a program to it, by way of a proxy to Upstream if it has one.
	Env(proxy string) Environment
	// Select runs a query that cannot write, and returns its rows as text.
	Select(ctx context.Context, query string) ([][]string, error)
	// Close removes a throw-away database, and leaves any other as it is.
	Close() error
}

// Query observes effects in a database. Its columns are the message's id, unless
// it is a Total; then the key, if Keyed; then the amount, if Summed.
type Query struct {
	Database Database
	SQL      string

	Total, Keyed, Summed bool
}

func (q Query) columns() (names []string) {
	if !q.Total {
		names = append(names, "the message's id")
	}
	if q.Keyed {
		names = append(names, "the key")
	}
	if q.Summed {
		names = append(names, "a counter or a sum")
	}
	return names
}

// Read implements [Observer].
func (q Query) Read(ctx context.Context) ([]Sighting, error) {
	rows, err := q.Database.Select(ctx, q.SQL)
	if err != nil {
		return nil, err
	}
	columns := q.columns()
	sightings := make([]Sighting, 0, len(rows))
	for _, row := range rows {
		if len(row) != len(columns) {
			return nil, fmt.Errorf(`the query gives %d columns, but should give only %s (a column that counts needs "each")`,
				len(row), strings.Join(columns, ", then "))
		}
		s, last := Sighting{Text: row[0]}, row[len(row)-1]
		if q.Keyed {
			s.Key = row[1]
		}
		if q.Summed {
			if last == "" { // The sum of no rows is NULL.
				last = "0"
			}
			if s.Amount, err = ParseAmount(last); err != nil {
				return nil, err
			}
		}
		sightings = append(sightings, s)
	}
	return sightings, nil
}
