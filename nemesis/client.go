package nemesis

import (
	"net/netip"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Client is the client's side of a proxied connection.
type Client struct {
	// From is its own address, and To the proxy's.
	From, To netip.AddrPort
	conn     *connection
}

// Gone says whether the client's socket has been closed, by it or by us.
func (c Client) Gone() bool { return c.conn.clientGone.Load() }

// Heartbeat returns the interval at which the client has said it expects to hear
// from the server, or 0.
func (c Client) Heartbeat() time.Duration {
	c.conn.link.mu.Lock()
	defer c.conn.link.mu.Unlock()
	if session, ok := c.conn.session.(wire.Heartbeater); ok {
		return session.Heartbeat()
	}
	return 0
}
