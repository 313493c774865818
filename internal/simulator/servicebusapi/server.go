// Package servicebusapi puts the wire protocols of Azure Service Bus in front
// of the simulator: AMQP 1.0 for messages and ATOM over HTTP for management.
// It only translates; what happens to a message is the simulator's business.
// It accepts any credentials.
package servicebusapi

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// Limits. Together they bound what one connection can make the server hold.
const (
	maxFrameSize = 64 << 10
	// maxMessageSize is that of the standard tier, and holds for a batch too.
	maxMessageSize = 256 << 10
	maxSessions    = 1024
	maxLinks       = 1024
	// maxUnsettled counts deliveries that await the client's outcome.
	maxUnsettled = 1 << 14
	// maxBuffered counts bytes of unfinished transfers and of unsent ones.
	maxBuffered = 32 << 20

	handshakeTimeout = 30 * time.Second
	// idleTimeout ends a connection that neither reads nor writes.
	idleTimeout = 4 * time.Minute
)

// Server serves a broker's queues over AMQP 1.0.
type Server struct {
	broker *simulator.Broker
	behaviour
	life context.Context
	stop context.CancelFunc

	mu          sync.Mutex // orders the start of a connection against Close
	connections sync.WaitGroup
	// open counts the connections that have been admitted.
	open atomic.Int64
}

// New returns a server for the queues that [CreateQueue] makes in broker.
func New(broker *simulator.Broker, options ...Option) *Server {
	life, stop := context.WithCancel(context.Background())
	return &Server{broker: broker, behaviour: behaviourOf(options), life: life, stop: stop}
}

// Serve accepts connections until listener fails or Close is called, in which
// case it returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	defer context.AfterFunc(s.life, func() { listener.Close() })()
	for {
		socket, err := listener.Accept()
		if err != nil {
			if s.life.Err() != nil {
				return nil
			}
			return err
		}
		s.start(socket)
	}
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		socket.Close()
		return
	}
	if s.withManagement {
		s.connections.Go(func() { s.serveEither(socket) })
		return
	}
	s.connections.Go(func() { s.serveAMQP(socket) })
}

// Close drops every connection, and returns once they have ended. Their locks
// last until they run out.
func (s *Server) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.connections.Wait()
	return nil
}
