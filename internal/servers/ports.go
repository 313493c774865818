package servers

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"

	"github.com/oncecheck/oncecheck/adapters"
)

// Ports come from below every system's default range for outgoing connections
// (from 32768 on Linux, 49152 elsewhere), so that none of those can take a
// server's port while it is down.
const firstPort, portCount = 20000, 10000

// Loopback is the one address that servers listen on.
var Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// ReservePorts returns n free loopback addresses, which no other run will pick
// until the server stops.
func (l *Launch) ReservePorts(n int) (addrs []netip.AddrPort, _ error) {
	for range n {
		addr, claim, err := ReservePort()
		if err != nil {
			return nil, err
		}
		l.OnStop(claim.Close)
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

// ReservePort returns a free loopback address, which no run will pick until the
// claim is closed.
func ReservePort() (addr netip.AddrPort, claim io.Closer, err error) {
	const attempts = 200
	for range attempts {
		addr = netip.AddrPortFrom(Loopback, uint16(firstPort+rand.IntN(portCount)))
		if claim, err = claimPort(addr); err == nil {
			return addr, claim, nil
		}
	}
	return addr, nil, fmt.Errorf("find a free port from %d to %d: %w", firstPort, firstPort+portCount-1, err)
}

// claimPort locks a TCP port against other runs by binding the UDP port of the
// same number. Unlike a lock file, that works across users and ends with the
// process, and it leaves the TCP port free for the server.
func claimPort(addr netip.AddrPort) (net.PacketConn, error) {
	claim, err := net.ListenPacket("udp", addr.String())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", addr.String())
	if err == nil {
		err = listener.Close()
	}
	if err != nil {
		claim.Close()
		return nil, err
	}
	return claim, nil
}

// LocalEndpoint is the endpoint of a server that listens on addr.
func LocalEndpoint(scheme string, addr netip.AddrPort) adapters.Endpoint {
	return adapters.Endpoint{URL: &url.URL{Scheme: scheme, Host: addr.String()}, Dial: addr.String()}
}
