package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Postgres is the [Spec.Broker] of a PostgreSQL server, whether it is to hold a
// queue or a handler's effects. Its endpoint is a superuser's.
const Postgres = "postgres"

const (
	postgresImage = "postgres:18.6"
	postgresUser  = "oncecheck"
)

func postgresBroker() broker {
	container := inDocker("postgresql", postgresImage, startPostgresContainer)
	native := installed("postgresql", locatePostgres, startPostgres)
	container.durable, native.durable = true, true
	return broker{
		name:     Postgres,
		adapter:  pgqueue.Adapter{},
		protocol: wire.QueueTable(),
		offers:   []offer{container, native, external(parsePostgresURL, identifyPostgres)},
	}
}

func parsePostgresURL(raw string) (adapters.Endpoint, error) {
	at, err := parseURL(raw, map[string]int{"postgres": 5432, "postgresql": 5432})
	if err != nil {
		return at, err
	}
	if query := at.URL.Query(); query.Has("host") || query.Has("hostaddr") || query.Has("port") {
		return at, badSpec("endpoint", "write the host and the port as postgres://HOST:PORT, not in the URL's query")
	}
	if err := postgres.CheckEndpoint(at); err != nil {
		return at, badSpec("endpoint", "%v", err)
	}
	return at, nil
}

// Unreadable says that the clients' traffic may be encrypted. PostgreSQL's URL
// does not tell by its scheme: a client asks for TLS unless it is told not to.
func (p Plan) Unreadable() bool {
	if p.spec.Broker != Postgres || p.Runtime != External {
		return p.Encrypted()
	}
	at, err := parsePostgresURL(p.spec.Endpoint)
	return err == nil && at.URL.Query().Get("sslmode") != "disable"
}

func postgresEndpoint(addr netip.AddrPort, password string) adapters.Endpoint {
	at := localEndpoint("postgres", addr)
	at.URL.User, at.URL.Path, at.URL.RawQuery = url.UserPassword(postgresUser, password), "/postgres", "sslmode=disable"
	return at
}

// postgresSettings returns the arguments that every server of ours is given.
func postgresSettings(spec Spec, more ...string) []string {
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
func identifyPostgres(ctx context.Context, at adapters.Endpoint) (identity, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := postgres.Connect(ctx, at)
	if err != nil {
		return identity{}, err
	}
	defer conn.Close()
	rows, err := conn.Run(ctx, "SHOW server_version")
	if err != nil {
		return identity{}, fmt.Errorf("ask the server for its version: %w", err)
	}
	version, _, _ := strings.Cut(rows.Value(), " ")
	return identity{"PostgreSQL", version}, nil
}

// answersSQL takes the place of the probe, which would make a table each time
// that the server starts. A server that is still recovering refuses it.
func answersSQL(at adapters.Endpoint) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := identifyPostgres(ctx, at)
		return err
	}
}

func startPostgresContainer(ctx context.Context, l *launch, image string) (identity, error) {
	addrs, err := l.reservePorts(1)
	if err != nil {
		return identity{}, err
	}
	password := rand.Text()
	at := postgresEndpoint(addrs[0], password)
	// The image sets the database up on a server that takes no TCP connections,
	// so an answer comes from the real one.
	err = l.startContainers(ctx, containerSpec{
		name:  firstNode,
		image: image,
		env: map[string]string{
			"POSTGRES_USER": postgresUser, "POSTGRES_PASSWORD": password, "POSTGRES_DB": "postgres",
			"POSTGRES_INITDB_ARGS": "--locale=C --encoding=UTF8 --no-sync",
		},
		command:    append([]string{"postgres"}, postgresSettings(l.spec)...),
		stopSignal: "INT", // TERM would wait for every client to leave.
		secrets:    []string{password},
		ports:      map[int]netip.AddrPort{5432: addrs[0]},
		endpoint:   at,
		answers:    answersSQL(at),
	})
	if err != nil {
		return identity{}, err
	}
	return identifyPostgres(ctx, at)
}
