package servicebus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/adapters"
)

// goodbyeTimeout is how long Close lets the SDK end its links in good order.
const goodbyeTimeout = 200 * time.Millisecond

// A connection is one SDK client on one socket.
type connection struct {
	*socket
	client *azservicebus.Client
	opened time.Time
}

// noReconnect refuses the SDK a second socket, in a form that it does not retry.
type noReconnect struct{}

func (noReconnect) Error() string { return "the connection was lost" }
func (noReconnect) NonRetriable() {}

func connect(ctx context.Context, at adapters.Endpoint) (*connection, error) {
	creds, err := credentialsFor(at)
	if err != nil {
		return nil, err
	}
	socket, err := dial(ctx, at)
	if err != nil {
		return nil, err
	}
	var used atomic.Bool
	options := &azservicebus.ClientOptions{
		RetryOptions: azservicebus.RetryOptions{MaxRetries: -1},
		// Despite its name, this hook takes any byte stream.
		NewWebSocketConn: func(context.Context, azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
			if used.Swap(true) {
				return nil, noReconnect{}
			}
			return socket, nil
		},
	}
	c := &connection{socket: socket, opened: time.Now()}
	if creds.tokens != nil {
		c.client, err = azservicebus.NewClient(at.URL.Hostname(), creds.tokens.until(socket.life), options)
	} else if c.client, err = azservicebus.NewClientFromConnectionString(creds.connectionString, options); err != nil {
		err = errBadConnectionString
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return c, nil
}

// open connects and runs setUp, and leaves nothing open if either fails.
func open(ctx context.Context, at adapters.Endpoint, setUp func(context.Context, *connection) error) (*connection, error) {
	c, err := connect(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	if err := c.call(ctx, func(ctx context.Context) error { return setUp(ctx, c) }); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// call runs an SDK call, and closes the socket if ctx ends first: parts of the
// SDK heed nothing else. The call's own context ends with the socket, which
// cuts short the SDK's pauses between retries.
func (c *connection) call(ctx context.Context, do func(context.Context) error) error {
	if err := c.usable(ctx); err != nil {
		return adapters.Definite(err)
	}
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	done := make(chan error, 1)
	go func() { done <- do(c.life) }()
	select {
	case err := <-done:
		return c.explain(err)
	case <-c.life.Done():
	}
	// go-amqp 1.7 can block for good when a link ends while it takes back a frame
	// that it could not write.
	select {
	case err := <-done:
		return c.explain(err)
	case <-time.After(abandonAfter):
		return fmt.Errorf("%w: %w", errAbandoned, c.lost())
	}
}

// abandonAfter is how long an SDK call may outlast its socket.
const abandonAfter = time.Second

// errAbandoned says that a call is still running, so nothing that it writes to
// may be read.
var errAbandoned = errors.New("the SDK did not return")

func (c *connection) usable(ctx context.Context) error {
	if err := c.lost(); err != nil {
		return err
	}
	return ctx.Err()
}

// explain puts the end of the socket in place of the cancellation that it caused.
func (c *connection) explain(err error) error {
	if lost := c.lost(); lost != nil && isContextError(err) {
		return lost
	}
	return err
}

// Close implements [io.Closer].
func (c *connection) Close() error {
	defer time.AfterFunc(goodbyeTimeout, func() { c.socket.Close() }).Stop()
	defer c.socket.Close()
	return c.client.Close(c.life)
}
