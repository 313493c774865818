//go:build integration

package postgres_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/postgres"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestAQueryCannotWrite(t *testing.T) {
	server := servicestest.Start(t, servers.Spec{Service: postgres.Name, Runtime: servers.Native, Scratch: true})
	servicestest.QueryCannotWrite(t, postgres.Service().Store, server.Nodes()[0].Endpoint(),
		"DELETE FROM paid", "COMMIT; DELETE FROM paid", "SET TRANSACTION READ WRITE; DELETE FROM paid; COMMIT",
		"WITH gone AS (DELETE FROM paid RETURNING id) SELECT id FROM gone", "DO $$BEGIN COMMIT; DELETE FROM paid; COMMIT; END$$")
}
