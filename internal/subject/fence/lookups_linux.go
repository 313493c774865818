package fence

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// What the C library and the runtimes do of their own accord, whatever the program.

func under(path string, prefixes ...string) bool {
	if rest, ok := strings.CutPrefix(path, "/var/run/"); ok {
		path = "/run/" + rest
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// isHarmlessService says whether a socket takes logs or tells of accounts. Those are open.
func isHarmlessService(path string) bool {
	return path == "/dev/log" || under(path, "/run/systemd/journal/", "/run/systemd/userdb/", "/var/lib/sss/pipes/nss")
}

// isNameService says whether a socket may look hosts up. Those seem not to be
// there, so that the library turns to DNS, where we see the name.
func isNameService(path string) bool {
	return under(path, "/run/nscd/", "/run/systemd/resolve/", "/run/systemd/machine/", "/run/avahi-daemon/",
		"/run/dbus/system_bus_socket", "/run/samba/winbindd/", "/tmp/.winbindd/")
}

// questionIn returns the name that a DNS query asks for, as the program gave it.
func questionIn(packet []byte) (name string, ok bool) {
	var parser dnsmessage.Parser
	if header, err := parser.Start(packet); err != nil || header.Response || header.OpCode != 0 {
		return "", false
	}
	question, err := parser.Question()
	if err != nil || question.Class != dnsmessage.ClassINET {
		return "", false
	}
	name = withoutSearchDomain(normalName(question.Name.String()), searchDomains())
	return name, hostName.MatchString(name)
}

// isSystemName says whether a look-up is of this machine, or of an address's name.
func isSystemName(name string) bool {
	own, _ := os.Hostname()
	own = normalName(own)
	short, _, _ := strings.Cut(own, ".")
	return slices.Contains([]string{localhost, "localhost.localdomain", own, short, short + ".local", withoutSearchDomain(own, searchDomains())}, name) ||
		strings.HasSuffix(name, ".in-addr.arpa") || strings.HasSuffix(name, ".ip6.arpa")
}
