package rabbitmq

import (
	"bufio"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// socket is the TCP connection beneath the SDK. It adds two things that the SDK
// lacks: writing many frames in one system call, and back-pressure on reading.
type socket struct {
	net.Conn

	writeMu sync.Mutex
	out     *bufio.Writer
	corked  bool

	// resumed is set while reading is paused, and closed when it may go on.
	resumed   atomic.Pointer[chan struct{}]
	closed    chan struct{}
	closeOnce sync.Once
}

func newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, out: bufio.NewWriterSize(conn, 64<<10), closed: make(chan struct{})}
}

func (s *socket) Write(p []byte) (int, error) {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if s.corked {
		return s.out.Write(p)
	}
	return s.Conn.Write(p)
}

// together gathers what write writes, and has sent all of it when it returns.
func (s *socket) together(write func() error) error {
	s.writeMu.Lock()
	s.corked = true
	s.writeMu.Unlock()

	err := write()

	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	s.corked = false
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

func (s *socket) Read(p []byte) (int, error) {
	if resumed := s.resumed.Load(); resumed != nil {
		select {
		case <-*resumed:
		case <-s.closed:
		}
		// The pause was ours, and must not count as the broker's silence.
		if err := s.SetReadDeadline(time.Now().Add(2 * heartbeat)); err != nil {
			return 0, err
		}
	}
	return s.Conn.Read(p)
}

// setPaused stops or resumes reading. Calls must not overlap.
func (s *socket) setPaused(paused bool) {
	switch resumed := s.resumed.Load(); {
	case paused && resumed == nil:
		s.resumed.Store(new(make(chan struct{})))
	case !paused && resumed != nil:
		s.resumed.Store(nil)
		close(*resumed)
	}
}

// Close ends every read and write at once, and may be called repeatedly.
func (s *socket) Close() error {
	var err error
	s.closeOnce.Do(func() {
		err = s.Conn.Close()
		close(s.closed)
	})
	return err
}
