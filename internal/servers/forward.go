package servers

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
)

// forward passes the connections to one address on to another, as the engine does
// for a published port. stop closes the port and all of its connections.
func forward(from, to netip.AddrPort) (stop func(), err error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(from))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			running.Go(func() { relay(ctx, near, to) })
		}
	})
	return func() {
		listener.Close()
		cancel()
		running.Wait()
	}, nil
}

func relay(ctx context.Context, near *net.TCPConn, to netip.AddrPort) {
	defer near.Close()
	far, err := (&net.Dialer{Timeout: pingTimeout}).DialTCP(ctx, "tcp", netip.AddrPort{}, to)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() {
		near.Close()
		far.Close()
	})()
	pass := func(dst, src *net.TCPConn) {
		_, _ = io.Copy(dst, src)
		_ = dst.CloseWrite()
	}
	var other sync.WaitGroup
	other.Go(func() { pass(far, near) })
	pass(near, far)
	other.Wait()
}
