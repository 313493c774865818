package sqs_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

var queues = []adapters.Settings{{}, {adapters.Type: "fifo"}}

func start(t testing.TB, runtime servers.Runtime, name string) adapters.Endpoint {
	t.Helper()
	return servicestest.Start(t, servers.Spec{Service: "sqs", Runtime: runtime, Name: name}).Nodes()[0].Endpoint()
}

func TestConformanceOnSimulator(t *testing.T) {
	t.Parallel()
	adaptertest.Run(t, sqs.Adapter{}, start(t, servers.Builtin, ""), queues...)
}
