package sqs

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"

	"github.com/oncecheck/oncecheck/adapters"
)

// dialer opens a client's sockets, all to at.Dial. No request has left when a dial
// or a handshake fails, so that is definite.
type dialer struct {
	at adapters.Endpoint
	// spare is a socket that was opened ahead of the first call.
	spare atomic.Pointer[net.Conn]
}

// shakeHands does the TLS handshake, if there is one, so that it does not count
// against the first call's timeout.
func (d *dialer) shakeHands(ctx context.Context) error {
	if d.at.URL.Scheme != "https" {
		return nil
	}
	conn, err := d.dial(ctx, "tcp", "")
	if err == nil {
		d.spare.Store(&conn)
	}
	return err
}

func (d *dialer) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if spare := d.spare.Swap(nil); spare != nil {
		return *spare, nil
	}
	dial := new(net.Dialer).DialContext
	if d.at.URL.Scheme == "https" {
		dial = (&tls.Dialer{Config: &tls.Config{ServerName: d.at.URL.Hostname(), RootCAs: d.at.RootCAs}}).DialContext
	}
	conn, err := dial(ctx, network, d.at.Dial)
	return conn, adapters.Definite(err)
}

func (d *dialer) closeSpare() {
	if spare := d.spare.Swap(nil); spare != nil {
		(*spare).Close()
	}
}
