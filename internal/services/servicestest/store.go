package servicestest

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/services"
)

// QueryCannotWrite checks that a store of SQL refuses each of some queries, and
// leaves the one row of its table paid as it was.
func QueryCannotWrite(t *testing.T, store *services.Store, server adapters.Endpoint, queries ...string) {
	t.Helper()
	open, err := store.Prepare(t.Context(), server, services.StoreSetup{Schema: "CREATE TABLE paid (id text); INSERT INTO paid VALUES ('kept')"})
	if err != nil {
		t.Fatal(err)
	}
	database, err := open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	for _, query := range queries {
		_, refusal := database.Query(t.Context(), query)
		if rows, err := database.Query(t.Context(), "SELECT id FROM paid;"); refusal == nil || len(rows) != 1 || rows[0][0] != "kept" {
			t.Errorf("%s gives %v, and leaves %q, %v", query, refusal, rows, err)
		}
	}
}
