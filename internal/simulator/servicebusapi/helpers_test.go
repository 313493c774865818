package servicebusapi

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"go.uber.org/goleak"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// patience bounds the wait for something that must happen.
const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a running server with a queue named "q".
type rig struct {
	*testing.T
	ctx     context.Context
	broker  *simulator.Broker
	addr    string
	options []Option
}

func newRig(t *testing.T, settings Settings, options ...Option) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	r := &rig{T: t, options: options, ctx: ctx, broker: must(simulator.New(simulator.Options{}))}
	r.ok(CreateQueue(r.broker, "q", settings, options...))

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.addr = listener.Addr().String()
	server, served := New(r.broker, options...), make(chan error)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() { r.ok(errors.Join(server.Close(), <-served)) })
	return r
}

// must is for calls that fail only if the test itself is broken.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) connectionString() string {
	return "Endpoint=sb://" + r.addr + ";SharedAccessKeyName=name;SharedAccessKey=key;UseDevelopmentEmulator=true"
}

func (r *rig) client() *azservicebus.Client {
	options := &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}}
	client := must(azservicebus.NewClientFromConnectionString(r.connectionString(), options))
	r.Cleanup(func() { r.ok(client.Close(context.Background())) })
	return client
}

func (r *rig) queue() *simulator.Queue { return must(r.broker.Queue("q")) }

// fill puts messages straight into the model.
func (r *rig) fill(n, size int) {
	for range n {
		must(r.queue().Send(simulator.Message{Body: make([]byte, size)}))
	}
}

func (r *rig) expectCounts(want simulator.Counts) {
	r.Helper()
	for deadline := time.Now().Add(patience); r.queue().Counts() != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("the queue has %+v, want %+v", r.queue().Counts(), want)
		}
	}
}
