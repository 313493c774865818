package pgqueue

import (
	"context"
	"fmt"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

type producer struct {
	table
	deduplicates bool
}

// Send inserts the whole batch in one transaction.
func (p producer) Send(ctx context.Context, batch []adapters.Message) []error {
	var sql strings.Builder
	sql.WriteString(wire.PostgresSend)
	for _, m := range batch {
		body := postgres.Literal(string(m.Body))
		if p.deduplicates {
			fmt.Fprintf(&sql, "WITH fresh AS (INSERT INTO %s VALUES (%s) ON CONFLICT DO NOTHING RETURNING id) INSERT INTO %s (body) SELECT %s FROM fresh;",
				p.sent, postgres.Literal(m.ID), p.messages, body)
		} else {
			fmt.Fprintf(&sql, "INSERT INTO %s (body) VALUES (%s);", p.messages, body)
		}
	}
	_, err := p.Run(ctx, sql.String())
	return adapters.ForAll(len(batch), err)
}
