package servicebusapi

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	// minFrameSize is the least that the standard lets a peer ask for.
	minFrameSize = 512
	minHeartbeat = 10 * time.Millisecond
	// readAhead is how many frames may wait for the connection's goroutine.
	readAhead = 16
)

var errClosedByClient = errors.New("the client closed the connection")

// A connection's state, with that of its sessions and links, belongs to the
// goroutine that runs serve. Others hand it work through post. It never writes
// while inside the broker, so a client that stops reading stalls only itself.
type connection struct {
	broker *simulator.Broker
	socket net.Conn
	in     *bufio.Reader
	out    *bufio.Writer

	life    context.Context
	events  chan func() error
	helpers sync.WaitGroup

	frameSize int // the most that the client accepts
	sessions  map[uint16]*session

	links, unsettled, buffered int
	// lost says that the connection has ended without the client's closing it.
	lost bool
}

func (s *Server) serveAMQP(socket net.Conn) {
	life, end := context.WithCancel(s.life)
	context.AfterFunc(life, func() { socket.Close() })
	c := &connection{
		broker:   s.broker,
		socket:   socket,
		in:       bufio.NewReader(socket),
		out:      bufio.NewWriterSize(idleWriter{socket}, 16<<10),
		life:     life,
		events:   make(chan func() error, readAhead),
		sessions: map[uint16]*session{},
	}
	if open, err := c.handshake(); err == nil {
		if s.open.Add(1) > s.maxConnections {
			err = refuse(overLimit, "ConnectionsQuotaExceeded: the emulator takes %d connections at once", s.maxConnections)
		} else {
			c.helpers.Go(c.read)
			err = c.run(time.Duration(open.IdleTimeout) * time.Millisecond)
		}
		// What it held goes first, so that a client which has seen the close finds it free.
		c.lost = !errors.Is(err, errClosedByClient)
		for _, session := range c.sessions {
			session.end()
		}
		s.open.Add(-1)
		c.sayGoodbye(err)
	}
	end()
	socket.Close()
	c.helpers.Wait()
}

type idleWriter struct{ net.Conn }

func (w idleWriter) Write(p []byte) (int, error) {
	if err := w.SetWriteDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	return w.Conn.Write(p)
}

// handshake runs SASL, if the client wants it, and exchanges opens.
func (c *connection) handshake() (*amqp10.Open, error) {
	if err := c.socket.SetReadDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return nil, err
	}
	frame, err := c.exchange()
	if err == nil && frame.Protocol == amqp10.ProtocolSASL {
		offer := amqp10.Array{amqp10.Symbol("ANONYMOUS"), amqp10.Symbol("PLAIN"), amqp10.Symbol("MSSBCBS")}
		if _, err = c.exchange(frame, amqp10.Frame{SASL: true, Body: &amqp10.SASLMechanisms{Mechanisms: offer}}); err == nil {
			frame, err = c.exchange(amqp10.Frame{SASL: true, Body: new(amqp10.SASLOutcome)})
		}
	}
	// A client that speaks something else is told what is spoken here.
	c.write(amqp10.Frame{Protocol: amqp10.ProtocolAMQP})
	if err != nil || frame.Protocol != amqp10.ProtocolAMQP {
		return nil, errors.Join(refuse(illegalState, "expected the AMQP 1.0 header"), err, c.out.Flush())
	}
	if frame, err = c.exchange(); err != nil {
		return nil, err
	}
	open, ok := frame.Body.(*amqp10.Open)
	if !ok {
		return nil, refuse(illegalState, "expected open")
	}
	c.frameSize = int(min(max(valueOr(open.MaxFrameSize, maxFrameSize), minFrameSize), maxFrameSize))
	c.write(amqp10.Frame{Body: &amqp10.Open{
		ContainerID:  "oncecheck-simulator",
		MaxFrameSize: new(uint32(maxFrameSize)),
		ChannelMax:   new(uint16(maxSessions - 1)),
		IdleTimeout:  uint32(idleTimeout.Milliseconds() / 2),
	}})
	return open, nil
}

func valueOr[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

func (c *connection) exchange(frames ...amqp10.Frame) (amqp10.Frame, error) {
	for _, frame := range frames {
		c.write(frame)
	}
	if err := c.out.Flush(); err != nil {
		return amqp10.Frame{}, err
	}
	return amqp10.ReadFrame(c.in, maxFrameSize)
}

// write leaves its error to the next flush.
func (c *connection) write(frame amqp10.Frame) {
	_, _ = c.out.Write(frame.Append(c.out.AvailableBuffer()))
}

// post has the connection's goroutine call event, unless it has ended.
func (c *connection) post(event func() error) {
	select {
	case c.events <- event:
	case <-c.life.Done():
	}
}

func (c *connection) read() {
	for c.life.Err() == nil {
		if c.in.Buffered() == 0 {
			_ = c.socket.SetReadDeadline(time.Now().Add(idleTimeout)) // the read fails if this does
		}
		frame, err := amqp10.ReadFrame(c.in, maxFrameSize)
		if err != nil {
			c.post(func() error { return err })
			return
		}
		c.post(func() error { return c.handle(frame) })
	}
}

// run handles events until one fails. It flushes when there are none, so that
// a burst of frames is answered in one write.
func (c *connection) run(clientIdleTimeout time.Duration) error {
	var heartbeat <-chan time.Time
	if clientIdleTimeout > 0 {
		heartbeat = time.Tick(max(clientIdleTimeout/2, minHeartbeat))
	}
	for {
		if len(c.events) == 0 {
			if err := c.out.Flush(); err != nil {
				return err
			}
		}
		select {
		case event := <-c.events:
			if err := errors.Join(event(), c.checkLimits()); err != nil {
				return err
			}
		case <-heartbeat:
			c.write(amqp10.Frame{})
		case <-c.life.Done():
			return c.life.Err()
		}
	}
}

func (c *connection) checkLimits() error {
	switch {
	case c.links > maxLinks:
		return refuse(overLimit, "the connection has more than %d links", maxLinks)
	case c.unsettled > maxUnsettled:
		return refuse(overLimit, "the connection has more than %d unsettled deliveries", maxUnsettled)
	case c.buffered > maxBuffered:
		return refuse(overLimit, "the connection has more than %d bytes of incomplete transfers", maxBuffered)
	}
	return nil
}

func (c *connection) handle(frame amqp10.Frame) error {
	s := c.sessions[frame.Channel]
	switch body := frame.Body.(type) {
	case nil:
		return nil
	case *amqp10.Close:
		return errClosedByClient
	case *amqp10.Begin:
		if frame.Channel >= maxSessions {
			return refuse(overLimit, "channel %d is over the limit of %d", frame.Channel, maxSessions-1)
		}
		if s != nil {
			return refuse(illegalState, "channel %d is in use", frame.Channel)
		}
		c.sessions[frame.Channel] = begin(c, frame.Channel, body)
		return nil
	}
	if s == nil {
		return refuse(illegalState, "channel %d has no session", frame.Channel)
	}
	return s.handle(frame)
}

func (c *connection) sayGoodbye(reason error) {
	goodbye := new(amqp10.Close)
	switch {
	case errors.Is(reason, errClosedByClient):
	case errors.Is(reason, amqp10.ErrMalformed), errors.As(reason, new(*amqp10.Error)):
		goodbye.Error = wireError(reason)
	default:
		return // the socket is gone
	}
	c.write(amqp10.Frame{Body: goodbye})
	_ = c.out.Flush() // the socket is closed either way
}
