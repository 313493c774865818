package sqs_test

import (
	"net"
	"net/url"
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
)

var queues = []adapters.Queue{{}, {Type: "fifo"}}

func TestConformanceOnSimulator(t *testing.T) {
	t.Parallel()
	adaptertest.Run(t, sqs.Adapter{}, startSimulator(t), queues...)
}

func startSimulator(t testing.TB) adapters.Endpoint {
	t.Helper()
	broker, err := simulator.New(simulator.Options{})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := sqsapi.New(broker)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return endpointAt(listener.Addr().String())
}

func endpointAt(address string) adapters.Endpoint {
	return adapters.Endpoint{URL: &url.URL{Scheme: "http", Host: address}, Dial: address}
}
