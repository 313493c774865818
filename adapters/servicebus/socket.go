package servicebus

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// maxFrameSize is far above the 64 KiB that the SDK asks for.
const maxFrameSize = 4 << 20

var errClosed = errors.New("the connection is closed")

// A socket carries the SDK's connection and watches what the broker sends.
type socket struct {
	net.Conn
	// life ends, with the reason, when the socket fails or is closed.
	life context.Context
	end  func(reason error)

	in    *bufio.Reader
	frame bytes.Buffer // what the SDK has yet to read of the latest one

	// attaches counts links to a queue: the SDK resends only on a new one.
	attaches atomic.Int64
	// refusals counts sends and settlements that the broker turned down.
	refusals atomic.Int64
	// detaches counts links that have ended.
	detaches atomic.Int64
}

func dial(ctx context.Context, at adapters.Endpoint) (*socket, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", at.Dial)
	if err != nil {
		return nil, err
	}
	conn := raw
	if usesTLS(at) {
		secure := tls.Client(raw, &tls.Config{ServerName: at.URL.Hostname(), RootCAs: at.RootCAs})
		if err := secure.HandshakeContext(ctx); err != nil {
			raw.Close()
			return nil, err
		}
		conn = secure
	}
	life, cancel := context.WithCancelCause(context.Background())
	// Closing the TLS layer would write, which can block.
	end := func(reason error) { cancel(reason); raw.Close() }
	return &socket{Conn: conn, life: life, end: end, in: bufio.NewReader(conn)}, nil
}

// lost returns why the socket has ended, or nil.
func (s *socket) lost() error { return context.Cause(s.life) }

func (s *socket) Close() error {
	s.end(errClosed)
	return nil
}

func (s *socket) Read(p []byte) (int, error) {
	if s.frame.Len() == 0 {
		frame, err := amqp10.ReadFrame(io.TeeReader(s.in, &s.frame), maxFrameSize)
		switch {
		case errors.Is(err, amqp10.ErrMalformed):
			// The SDK may understand it, so assume the worst.
			s.attaches.Add(1)
			s.refusals.Add(1)
			s.detaches.Add(1)
		case err != nil:
			return 0, s.fail(err)
		}
		s.observe(frame)
	}
	return s.frame.Read(p)
}

func (s *socket) observe(frame amqp10.Frame) {
	const tokenNode = "$cbs" // attached anew for each token, also in the background
	switch body := frame.Body.(type) {
	case *amqp10.Attach:
		target, _ := body.Target.(*amqp10.Target)
		if (target == nil || target.Address != tokenNode) && (body.Source == nil || body.Source.Address != tokenNode) {
			s.attaches.Add(1)
		}
	case *amqp10.Detach, *amqp10.End:
		s.detaches.Add(1)
	case *amqp10.Disposition:
		if rejected, ok := body.State.(*amqp10.Rejected); ok && rejected.Error != nil {
			s.refusals.Add(1)
		}
	}
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	if err != nil {
		return n, s.fail(err)
	}
	return n, nil
}

func (s *socket) fail(err error) error {
	// Not wrapped: a read timeout must not pass for the end of a context.
	s.end(errors.New("connection lost: " + err.Error()))
	return err
}

// The SDK takes these deadlines from contexts that say how long the broker
// should wait. A call that runs out of time closes the socket instead.
func (*socket) SetDeadline(time.Time) error      { return nil }
func (*socket) SetWriteDeadline(time.Time) error { return nil }
