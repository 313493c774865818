package adaptertest

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/oncecheck/oncecheck/adapters"
)

// relay forwards TCP connections on loopback, and can mistreat them. The
// nemesis is not used for this, so that its bugs cannot hide an adapter's.
type relay struct {
	// stalled stops all reading for good, so that senders' buffers fill up.
	stalled atomic.Bool
	// muted discards what the server sends, until the next cut.
	muted atomic.Bool
	// clients counts the connections that their client has not closed, and
	// accepted all that were ever made.
	clients, accepted atomic.Int32
	done              chan struct{}

	mu    sync.Mutex
	conns []net.Conn
}

func (f *fixture) newRelay() *relay {
	r := &relay{done: make(chan struct{})}
	f.atEnd(r.shutDown)
	return r
}

// relay returns a relay to the server, and the endpoint that leads through it.
func (f *fixture) relay() (*relay, adapters.Endpoint) {
	r, at := f.newRelay(), f.suite.Endpoint
	if at.AdminURL != nil {
		at.AdminURL = new(*at.AdminURL)
		at.AdminURL.Host = f.listen(r, at.AdminURL.Host, nil)
	}
	return r, at.Through(f.listen(r, at.Dial, nil))
}

// listen returns the address at which r forwards to target, behind TLS if
// secure is set.
func (f *fixture) listen(r *relay, target string, secure *tls.Config) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must("listen", err)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	f.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(client, target)
		}
	}()
	return listener.Addr().String()
}

func (r *relay) serve(client net.Conn, target string) {
	r.accepted.Add(1)
	r.clients.Add(1)
	defer r.clients.Add(-1)
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	if !r.add(client, server) {
		return
	}
	go func() {
		r.forward(client, server, &r.muted)
		if half, ok := client.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	r.forward(server, client, new(atomic.Bool))
}

// add records connections, unless the relay has been shut down.
func (r *relay) add(conns ...net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.done:
		return false
	default:
		r.conns = append(r.conns, conns...)
		return true
	}
}

func (r *relay) forward(to io.Writer, from io.Reader, muted *atomic.Bool) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if r.stalled.Load() {
			<-r.done
			return
		}
		if n > 0 && !muted.Load() {
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

// cut closes the open connections. New ones are healthy.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
	r.muted.Store(false)
}

// shutDown cuts every connection, and each new one as it comes. It keeps the
// ports until the test ends, or another check could be given them.
func (r *relay) shutDown() {
	r.mu.Lock()
	select {
	case <-r.done:
	default:
		close(r.done)
	}
	r.mu.Unlock()
	r.cut()
}
