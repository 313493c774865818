package servicebusapi

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// serveEither tells AMQP from HTTP by the first byte: none of the API's methods
// begins with the A of AMQP's header.
func (s *Server) serveEither(socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(s.life, func() { socket.Close() })()
	peeked := peekedConn{socket, bufio.NewReader(socket)}
	_ = socket.SetReadDeadline(time.Now().Add(handshakeTimeout)) // the read fails if this does
	switch first, err := peeked.in.Peek(1); {
	case err != nil:
	case first[0] == 'A':
		s.serveAMQP(peeked)
	default:
		s.serveHTTP(peeked)
	}
}

// serveHTTP returns when the connection has ended.
func (s *Server) serveHTTP(socket net.Conn) {
	l := &oneConnListener{conn: socket, ended: make(chan struct{})}
	web := http.Server{
		Handler:     manager{s.behaviour, s.broker}.handler(),
		ReadTimeout: idleTimeout,
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(l.ended)
			}
		},
	}
	_ = web.Serve(l) // always net.ErrClosed
}

// peekedConn reads through the buffer that holds its first bytes.
type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// oneConnListener yields its connection, and then fails once that has ended.
type oneConnListener struct {
	conn  net.Conn
	once  sync.Once
	ended chan struct{}
}

func (l *oneConnListener) Accept() (conn net.Conn, err error) {
	if l.once.Do(func() { conn = l.conn }); conn != nil {
		return conn, nil
	}
	<-l.ended
	return nil, net.ErrClosed
}

func (l *oneConnListener) Close() error   { return nil }
func (l *oneConnListener) Addr() net.Addr { return l.conn.LocalAddr() }
