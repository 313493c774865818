// Package postgres describes PostgreSQL, as a queue table and as a store, and runs it.
package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Name is that of the service, whether it is to hold a queue or effects. The
// endpoint of its server is a superuser's.
const Name = "postgres"

const (
	postgresImage = "postgres:18.6"
	postgresUser  = "oncecheck"
)

// Service describes PostgreSQL.
func Service() services.Service {
	container := servers.InDocker("postgresql", postgresImage, startPostgresContainer)
	native := servers.Installed("postgresql", locatePostgres, startPostgres)
	container.Durable, native.Durable = true, true
	offers := []servers.Offer{container, native, servers.AtEndpoint(parsePostgresURL, mayUseTLS, identifyPostgres)}
	return services.Service{
		Kind:    servers.Kind{Name: Name, Offers: offers, Probe: answersSQL},
		Aliases: []string{"postgresql"},
		// Under the server's limit of 500, that leaves room for the connections that faults leave half open.
		Broker: &services.Broker{Adapter: pgqueue.Adapter{}, Protocol: wire.QueueTable(), MaxClients: 200},
		Store:  &services.Store{Protocol: wire.Postgres(), QueryKey: "sql", URL: databaseURL, Prepare: prepare},
	}
}

var databaseURL = regexp.MustCompile(`(?i)^(jdbc:)?postgres(ql)?(\+\w+)?://`)

func parsePostgresURL(raw string) (adapters.Endpoint, error) {
	at, err := servers.ParseURL(raw, map[string]int{"postgres": 5432, "postgresql": 5432})
	if err != nil {
		return at, err
	}
	if query := at.URL.Query(); query.Has("host") || query.Has("hostaddr") || query.Has("port") {
		return at, servers.BadSpec("endpoint", "write the host and the port as postgres://HOST:PORT, not in the URL's query")
	}
	if err := postgres.CheckEndpoint(at); err != nil {
		return at, servers.BadSpec("endpoint", "%v", err)
	}
	return at, nil
}

// mayUseTLS goes by the query, since a client asks for TLS unless it is told not to.
func mayUseTLS(at adapters.Endpoint) bool { return at.URL.Query().Get("sslmode") != "disable" }

func postgresEndpoint(addr netip.AddrPort, password string) adapters.Endpoint {
	at := servers.LocalEndpoint("postgres", addr)
	at.URL.User, at.URL.Path, at.URL.RawQuery = url.UserPassword(postgresUser, password), "/postgres", "sslmode=disable"
	return at
}

// postgresSettings returns the arguments that every server of ours is given.
func postgresSettings(spec servers.Spec, more ...string) []string {
	settings := append([]string{
		"max_connections=500",
		"max_prepared_transactions=500", // The default, 0, refuses PREPARE TRANSACTION.
		"shared_buffers=32MB",
		"jit=off",
		"log_min_error_statement=panic", // A statement may hold a password.
	}, more...)
	if spec.Scratch {
		settings = append(settings, "fsync=off", "full_page_writes=off")
	}
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	return args
}

// identifyPostgres asks the server for its version.
func identifyPostgres(ctx context.Context, at adapters.Endpoint) (servers.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, servers.ProbeTimeout)
	defer cancel()
	conn, err := postgres.Connect(ctx, at)
	if err != nil {
		return servers.Identity{}, err
	}
	defer conn.Close()
	rows, err := conn.Run(ctx, "SHOW server_version")
	if err != nil {
		return servers.Identity{}, fmt.Errorf("ask the server for its version: %w", err)
	}
	version, _, _ := strings.Cut(rows.Value(), " ")
	return servers.Identity{Name: "PostgreSQL", Version: version}, nil
}

// answersSQL is a probe that writes nothing, since the database may be the user's.
// A server that is still recovering refuses it.
func answersSQL(ctx context.Context, at adapters.Endpoint) error {
	_, err := identifyPostgres(ctx, at)
	return err
}

func startPostgresContainer(ctx context.Context, l *servers.Launch, image string) (servers.Identity, error) {
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return servers.Identity{}, err
	}
	password := rand.Text()
	at := postgresEndpoint(addrs[0], password)
	// The image sets the database up on a server that takes no TCP connections,
	// so an answer comes from the real one.
	err = l.StartContainers(ctx, servers.Container{
		Name:  servers.FirstNode,
		Image: image,
		Env: map[string]string{
			"POSTGRES_USER": postgresUser, "POSTGRES_PASSWORD": password, "POSTGRES_DB": "postgres",
			"POSTGRES_INITDB_ARGS": "--locale=C --encoding=UTF8 --no-sync",
		},
		Command:    append([]string{"postgres"}, postgresSettings(l.Spec)...),
		StopSignal: "INT", // TERM would wait for every client to leave.
		Secrets:    []string{password},
		Ports:      map[int]netip.AddrPort{5432: addrs[0]},
		Endpoint:   at,
	})
	if err != nil {
		return servers.Identity{}, err
	}
	return identifyPostgres(ctx, at)
}
