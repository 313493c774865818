package verify

import (
	"context"
	"fmt"
	"strings"

	"github.com/oncecheck/oncecheck/internal/services"
)

// queryReader observes effects in a database. Its columns are the message's id, unless
// it is a Total; then the key, if Keyed; then the amount, if Summed.
type queryReader struct {
	Database services.Database
	Text     string

	Total, Keyed, Summed bool
}

func (q queryReader) columns() (names []string) {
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

// Read implements [effectReader].
func (q queryReader) Read(ctx context.Context) ([]sighting, error) {
	rows, err := q.Database.Query(ctx, q.Text)
	if err != nil {
		return nil, err
	}
	columns := q.columns()
	sightings := make([]sighting, 0, len(rows))
	for _, row := range rows {
		if len(row) != len(columns) {
			return nil, fmt.Errorf(`the query gives %d columns, but should give only %s (a column that counts needs "each")`,
				len(row), strings.Join(columns, ", then "))
		}
		s, last := sighting{Text: row[0]}, row[len(row)-1]
		if q.Keyed {
			s.Key = row[1]
		}
		if q.Summed {
			if last == "" { // The sum of no rows is NULL.
				last = "0"
			}
			if s.Amount, err = parseAmount(last); err != nil {
				return nil, err
			}
		}
		sightings = append(sightings, s)
	}
	return sightings, nil
}
