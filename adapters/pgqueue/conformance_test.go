//go:build integration

package pgqueue_test

import (
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func start(t *testing.T, runtime servers.Runtime) adapters.Endpoint {
	t.Helper()
	return servicestest.Start(t, servers.Spec{Service: "postgres", Runtime: runtime, Scratch: true}).Nodes()[0].Endpoint()
}

func TestConformance(t *testing.T) {
	t.Parallel()
	adaptertest.Suite{
		Adapter: pgqueue.Adapter{}, Endpoint: start(t, servers.Native),
		Secure: func(at adapters.Endpoint) adapters.Endpoint {
			at.URL.RawQuery = "sslmode=verify-full&sslnegotiation=direct"
			return at
		},
	}.Run(t, adapters.Settings{adapters.Deduplicate: true}, adapters.Settings{adapters.Type: pgqueue.Leased, adapters.Lease: time.Second})
}
