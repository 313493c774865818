//go:build integration

package servers_test

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestPostgres(t *testing.T)         { keepsWhatWasCommittedOrPrepared(t, servers.Native) }
func TestPostgresInDocker(t *testing.T) { keepsWhatWasCommittedOrPrepared(t, servers.Docker) }

func keepsWhatWasCommittedOrPrepared(t *testing.T, runtime servers.Runtime) {
	t.Parallel()
	node := servicestest.Start(t, servers.Spec{Service: "postgres", Runtime: runtime}).Nodes()[0]
	life := node.(servers.Process)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	connect := func() *postgres.Conn {
		t.Helper()
		conn, err := postgres.Connect(t.Context(), node.Endpoint())
		must(err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	_, err := connect().Run(t.Context(), "CREATE TABLE t AS SELECT 1 AS n; COMMIT; BEGIN; INSERT INTO t VALUES (2); PREPARE TRANSACTION 'p'")
	must(err)

	// The process that serves a connection is outside the postmaster's group.
	frozen := connect()
	must(life.Pause(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := frozen.Run(ctx, "SELECT 1"); err == nil {
		t.Error("a paused server answered")
	}
	must(life.Resume(t.Context()))

	for _, end := range []func(context.Context) error{life.Kill, life.Shutdown} {
		open := connect()
		must(end(t.Context()))
		if _, err := open.Run(t.Context(), "SELECT 1"); err == nil {
			t.Error("a server that has ended answered")
		}
		must(life.Start(t.Context()))
	}
	conn := connect()
	_, err = conn.Run(t.Context(), "COMMIT PREPARED 'p'")
	must(err)
	rows, err := conn.Run(t.Context(), "SELECT sum(n) FROM t")
	if must(err); rows.Value() != "3" {
		t.Errorf("the sum is %q, want 3", rows.Value())
	}

	wrong := node.Endpoint()
	wrong.URL = wrong.URL.JoinPath()
	wrong.URL.User = url.UserPassword(wrong.URL.User.Username(), "wrong")
	if conn, err := postgres.Connect(t.Context(), wrong); err == nil {
		conn.Close()
		t.Error("the server let a client in without the password")
	}
}
