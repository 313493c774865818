package servers

import (
	"fmt"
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
func (l *Launch) ReservePorts(n int) ([]netip.AddrPort, error) {
	const attempts = 200
	var addrs []netip.AddrPort
	var err error
	for range attempts {
		addr := netip.AddrPortFrom(Loopback, uint16(firstPort+rand.IntN(portCount)))
		var claim net.PacketConn
		if claim, err = claimPort(addr); err != nil {
			continue
		}
		l.OnStop(claim.Close)
		if addrs = append(addrs, addr); len(addrs) == n {
			return addrs, nil
		}
	}
	return nil, fmt.Errorf("find a free port from %d to %d: %w", firstPort, firstPort+portCount-1, err)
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
