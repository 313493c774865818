package subject

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
)

// HasKeepAlive says whether the TCP socket that leads from one port of this
// machine to another has its keep-alive timer armed. Only Linux tells.
func HasKeepAlive(from, to netip.AddrPort) (bool, error) {
	const keepAliveTimer = "02:"
	table, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return false, err
	}
	// A program may reach an IPv4 address from an IPv6 socket, where it has those.
	more, _ := os.ReadFile("/proc/net/tcp6")
	local, remote := fmt.Sprintf(":%04X", from.Port()), fmt.Sprintf(":%04X", to.Port())
	for line := range strings.Lines(string(table) + string(more)) {
		if fields := strings.Fields(line); len(fields) > 5 && strings.HasSuffix(fields[1], local) && strings.HasSuffix(fields[2], remote) {
			return strings.HasPrefix(fields[5], keepAliveTimer), nil
		}
	}
	return false, nil
}
