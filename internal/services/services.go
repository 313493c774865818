// Package services defines what a broker or a store declares of itself. Each has
// a folder below this one, and one line in the catalog's list. Other packages
// read what a service declares, never its name.
package services

import (
	"context"
	"regexp"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Service is a broker, a store or both.
type Service struct {
	// Kind names it and lists its servers. A store that is a file has none.
	servers.Kind
	// Aliases are other names that a file may use for it.
	Aliases []string

	Broker *Broker
	Store  *Store
}

// Broker is a service that has queues.
type Broker struct {
	adapters.Adapter
	Protocol wire.Protocol
	// MaxClients, if set, is the most producers, and the most consumers, that a
	// server of ours has room for.
	MaxClients int
	// QueueSettling is how old a queue must be to survive a crash of its server.
	QueueSettling time.Duration
}

// Store is a service in which a consumer keeps its data.
type Store struct {
	// Protocol is empty for a store that has no wire.
	Protocol wire.Protocol
	// QueryKey is the key of an effect that is read from it, such as "sql".
	QueryKey string
	// URL matches the address of a server of this kind.
	URL *regexp.Regexp
	// Prepare is called once for a run, with the endpoint of the store's server
	// if it has one.
	Prepare func(ctx context.Context, server adapters.Endpoint, setup StoreSetup) (OpenDatabase, error)
}

// StoreSetup says what the cases' databases are made from.
type StoreSetup struct {
	// Schema holds statements that each new database begins with.
	Schema string
	// Existing is the address or path of the user's own database, which all cases
	// then share, and which we only read.
	Existing string
}

// OpenDatabase returns the database of one case, which may keep files in dir.
type OpenDatabase func(ctx context.Context, dir string) (Database, error)

// Database is a consumer's data in one case.
type Database interface {
	// Address is where its server listens. File is its path, if it has no server.
	Address() string
	File() string
	// Env leads a program to it, by way of a proxy to Address if it has one.
	Env(proxy string) map[string]string
	// Query returns the rows of a query as text. It cannot write.
	Query(ctx context.Context, query string) ([][]string, error)
	// Close removes a throw-away database, and leaves any other as it is.
	Close() error
}

// SchemaError says that a database refused the user's schema.
type SchemaError struct{ Err error }

func (e *SchemaError) Error() string { return e.Err.Error() }
