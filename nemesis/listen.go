package nemesis

import (
	"context"
	"net"
	"sync"

	"github.com/Shopify/toxiproxy/v2/stream"
)

// serve opens the link's port, and returns its address. Toxiproxy carries the
// bytes, but its own accept loop dials one connection at a time and with no
// limit, so a server that ignored one dial would hold up all others, and Close.
func (l *link) serve() (string, error) {
	listener, err := net.Listen("tcp", l.proxy.Listen)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.carry(ctx, client) })
		}
	})
	l.stopServing = func() {
		listener.Close()
		cancel()
		running.Wait()
	}
	return listener.Addr().String(), nil
}

// carry connects a client to the upstream server, and returns with both closed.
func (l *link) carry(ctx context.Context, client net.Conn) {
	defer client.Close()
	upstream, err := (&net.Dialer{Timeout: l.network.dialTimeout}).DialContext(ctx, "tcp", l.proxy.Upstream)
	if err != nil {
		return
	}
	defer upstream.Close()
	ends := [2]*socket{{client, make(chan struct{})}, {upstream, make(chan struct{})}}
	l.join(ends[0], ends[1])
	for _, end := range ends {
		select {
		case <-end.closed:
		case <-ctx.Done():
		}
	}
}

// join hands both ways of a connection to Toxiproxy.
func (l *link) join(client, upstream *socket) {
	l.joining.Lock()
	defer l.joining.Unlock()
	name := client.RemoteAddr().String()
	l.accepting = l.accept(client.RemoteAddr().(*net.TCPAddr).AddrPort(), client.LocalAddr().(*net.TCPAddr).AddrPort())
	l.proxy.Toxics.StartLink(l.network.server, name+"upstream", client.Conn, upstream, stream.Upstream)
	l.proxy.Toxics.StartLink(l.network.server, name+"downstream", upstream.Conn, client, stream.Downstream)
}

// socket tells when Toxiproxy has closed it, which it does once.
type socket struct {
	net.Conn
	closed chan struct{}
}

func (s *socket) Close() error {
	defer close(s.closed)
	return s.Conn.Close()
}
