package sqlite_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/services/sqlite"
)

func TestAQueryCannotWrite(t *testing.T) {
	servicestest.QueryCannotWrite(t, sqlite.Service().Store, adapters.Endpoint{},
		"DELETE FROM paid", "PRAGMA query_only = 0; DELETE FROM paid", "COMMIT; DELETE FROM paid", "DROP TABLE paid")
}
