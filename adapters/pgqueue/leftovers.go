package pgqueue

import (
	"context"
	"fmt"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
)

const markPrefix = adapters.MarkKey + " "

func tableObject(name string) adapters.Object { return adapters.Object{Kind: "table", Name: name} }

// Objects implements [adapters.Inventory].
func (a admin) Objects() []adapters.Object {
	return []adapters.Object{tableObject(a.name), tableObject(a.name + sentSuffix)}
}

// findTable gives a row for a table, or one for each of our prepared transactions
// that has a lock on it.
const findTable = `SELECT current_database(), format('%%I.%%I', n.nspname, c.relname), coalesce(p.gid, '')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_prepared_xacts p ON p.database = current_database() AND starts_with(p.gid, 'oncecheck-') AND EXISTS (
	SELECT FROM pg_locks own JOIN pg_locks held USING (virtualtransaction)
	WHERE own.transactionid = p.transaction AND own.pid IS NULL AND held.relation = c.oid)
WHERE c.oid = to_regclass(%s) ORDER BY 3`

// Removal implements [adapters.Inventory]. A prepared transaction would keep the
// table from being dropped, so those go first.
func (a admin) Removal(ctx context.Context, o adapters.Object) ([]string, error) {
	rows, err := a.Run(ctx, fmt.Sprintf(findTable, postgres.Literal(postgres.Identifier(o.Name))))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	command := []string{"psql", "--host", a.at.URL.Hostname()}
	if port := a.at.URL.Port(); port != "" {
		command = append(command, "--port", port)
	}
	command = append(command, "--dbname", rows[0][0])
	for _, row := range rows {
		if row[2] != "" {
			command = append(command, "-c", "ROLLBACK PREPARED "+postgres.Literal(row[2]))
		}
	}
	return append(command, "-c", "DROP TABLE "+rows[0][1]), nil
}

// Mark implements [adapters.Marker], with a comment on each table.
func (a admin) Mark(ctx context.Context) error {
	_, err := a.Run(ctx, fmt.Sprintf("COMMENT ON TABLE %s IS %[3]s; COMMENT ON TABLE %[2]s IS %[3]s", a.messages, a.sent, postgres.Literal(markPrefix+adapters.NewMark())))
	return err
}

// Marked implements [adapters.Marker].
func (a admin) Marked(ctx context.Context) (map[adapters.Object]string, error) {
	rows, err := a.Run(ctx, `SELECT relname, description FROM pg_description JOIN pg_class ON objoid = oid AND classoid = 'pg_class'::regclass
WHERE pg_table_is_visible(oid) AND starts_with(description, `+postgres.Literal(markPrefix)+")")
	marks := map[adapters.Object]string{}
	for _, row := range rows {
		marks[tableObject(row[0])] = strings.TrimPrefix(row[1], markPrefix)
	}
	return marks, err
}
