package fence

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	localhost = "localhost"
	dnsPort   = 53
)

var (
	loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	loopback6 = netip.IPv6Loopback()
	hostName  = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	// hostsFile answers from /etc/hosts, and asks no server.
	hostsFile = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
)

// address is a socket's path, or else a host or an IP address, with or without a port.
type address struct {
	// path begins with "@" for an abstract socket.
	path string
	host string
	ip   netip.Addr
	port uint16
}

// CheckAddress says what is wrong with an address that a user wrote, if anything.
func CheckAddress(text string) error {
	_, err := parseAddress(text)
	return err
}

func parseAddress(text string) (a address, _ error) {
	switch {
	case strings.HasPrefix(text, "@"):
		return address{path: text}, nil
	case strings.HasPrefix(text, "/"):
		return address{path: realPath(text)}, nil
	}
	bad := fmt.Errorf("%.80q is not an address such as localhost:8126, db.internal or /run/agent.sock", text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = text
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return address{}, bad
	} else {
		a.port = uint16(number)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		a.ip = canonical(ip)
	} else if a.host = normalName(host); !hostName.MatchString(a.host) {
		return address{}, bad
	}
	return a, nil
}

func normalName(host string) string { return strings.ToLower(strings.TrimSuffix(host, ".")) }

// searchDomains are those that a resolver appends to a name, the longest first.
var searchDomains = sync.OnceValue(func() (domains []string) {
	text, _ := os.ReadFile("/etc/resolv.conf") // Without it there are none.
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(strings.ToLower(line)); len(words) > 1 && (words[0] == "search" || words[0] == "domain") {
			domains = words[1:]
		}
	}
	slices.SortFunc(domains, func(a, b string) int { return len(b) - len(a) })
	return domains
})

func withoutSearchDomain(name string, domains []string) string {
	for _, domain := range domains {
		if short, ok := strings.CutSuffix(name, "."+normalName(domain)); ok {
			return short
		}
	}
	return name
}

// knownIPs returns those that an address stands for, as far as that is known without DNS.
func (a address) knownIPs() []netip.Addr {
	switch {
	case a.ip.IsValid():
		return []netip.Addr{a.ip}
	case a.host == localhost:
		return []netip.Addr{loopback4, loopback6}
	case a.host == "":
		return nil
	}
	ips, _ := hostsFile.LookupNetIP(context.Background(), "ip", a.host) // Most names are not there.
	for i, ip := range ips {
		ips[i] = canonical(ip)
	}
	return ips
}

// twin returns the other address that "localhost" stands for, if a is one of the two.
func (a address) twin() (_ address, ok bool) {
	switch a.ip {
	case loopback4:
		return address{ip: loopback6, port: a.port}, true
	case loopback6:
		return address{ip: loopback4, port: a.port}, true
	}
	return a, false
}

// String is the address as a user would write it.
func (a address) String() string {
	host := a.host
	if _, isLocalhost := a.twin(); isLocalhost {
		host = localhost
	} else if a.ip.IsValid() {
		host = a.ip.String()
	}
	if a.port == 0 {
		return a.path + host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(a.port)))
}

// realPath resolves the symbolic links in as much of an absolute path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(realPath(dir), filepath.Base(path))
	}
	return path
}

func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, realPath(path))
	}
	return resolved
}
