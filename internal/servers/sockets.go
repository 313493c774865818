package servers

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Sockets holds the sockets of an in-process server, so that they can be
// frozen or closed all at once, as a process's are by a signal.
type Sockets struct {
	// frozen, while it is set, is closed by the next thaw.
	frozen atomic.Pointer[chan struct{}]
	closed atomic.Bool

	mu   sync.Mutex
	open map[io.Closer]struct{}
}

// NewSockets returns an empty set.
func NewSockets() *Sockets { return &Sockets{open: map[io.Closer]struct{}{}} }

func (s *Sockets) freeze() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed.Load() {
		s.frozen.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *Sockets) thaw() {
	if thawed := s.frozen.Swap(nil); thawed != nil {
		close(*thawed)
	}
}

// CloseAll closes every socket, and any that comes later.
func (s *Sockets) CloseAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed.Store(true)
	for socket := range s.open {
		socket.Close()
	}
	clear(s.open)
	s.thaw()
}

// pass waits out a freeze, and reports whether the server is still alive.
func (s *Sockets) pass() bool {
	if thawed := s.frozen.Load(); thawed != nil {
		<-*thawed
	}
	return !s.closed.Load()
}

// adopt takes charge of a socket, or closes it if it comes too late.
func (s *Sockets) adopt(socket io.Closer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Load() {
		socket.Close()
		return net.ErrClosed
	}
	s.open[socket] = struct{}{}
	return nil
}

// Listen returns a listener whose connections join the set.
func (s *Sockets) Listen(addr netip.AddrPort) (net.Listener, error) {
	// The port is ours, but a child process that is being started holds a copy of
	// our last listener on it until it has executed its own program.
	listener, err := net.Listen("tcp", addr.String())
	for end := time.Now().Add(2 * time.Second); errors.Is(err, syscall.EADDRINUSE) && time.Now().Before(end); {
		time.Sleep(5 * time.Millisecond)
		listener, err = net.Listen("tcp", addr.String())
	}
	if err != nil {
		return nil, err
	}
	return heldListener{listener, s}, s.adopt(listener)
}

type heldListener struct {
	net.Listener
	sockets *Sockets
}

// Accept goes on during a freeze, as the kernel does for a stopped process.
func (l heldListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		err = l.sockets.adopt(conn)
	}
	if err != nil {
		return nil, err
	}
	return heldConn{conn, l.sockets}, nil
}

type heldConn struct {
	net.Conn
	sockets *Sockets
}

// Read waits after reading, since a freeze usually finds it already blocked.
func (c heldConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.sockets.pass() {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c heldConn) Write(p []byte) (int, error) {
	if !c.sockets.pass() {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

// Close waits too: a frozen server does not hang up.
func (c heldConn) Close() error {
	c.sockets.pass()
	c.sockets.mu.Lock()
	delete(c.sockets.open, c.Conn)
	c.sockets.mu.Unlock()
	return c.Conn.Close()
}
