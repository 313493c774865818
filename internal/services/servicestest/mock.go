package servicestest

import (
	"net"
	"net/http/httptest"
	"testing"

	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
)

// Mock is the simulator in the part of a server that the user has started.
type Mock struct {
	*simulator.Broker
	// Endpoint is its URL, as --endpoint takes it.
	Endpoint string
}

// MockSQS serves SQS until the test ends.
func MockSQS(t testing.TB, model simulator.Options, options ...sqsapi.Option) Mock {
	t.Helper()
	broker := newModel(t, model)
	return Mock{broker, "http://" + serve(t, sqsapi.New(broker, options...))}
}

// MockServiceBus serves Service Bus until the test ends. Like Microsoft's emulator
// it has a second port for its management API.
func MockServiceBus(t testing.TB, model simulator.Options, options ...servicebusapi.Option) Mock {
	t.Helper()
	broker := newModel(t, model)
	management := httptest.NewServer(servicebusapi.Management(broker, options...))
	t.Cleanup(management.Close)
	_, port, _ := net.SplitHostPort(management.Listener.Addr().String())
	return Mock{broker, "amqp://" + serve(t, servicebusapi.New(broker, options...)) + "?admin-port=" + port}
}

func newModel(t testing.TB, options simulator.Options) *simulator.Broker {
	t.Helper()
	broker, err := simulator.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return broker
}

func serve(t testing.TB, frontEnd interface {
	Serve(net.Listener) error
	Close() error
},
) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = frontEnd.Serve(listener) }()
	t.Cleanup(func() { _ = frontEnd.Close() })
	return listener.Addr().String()
}
