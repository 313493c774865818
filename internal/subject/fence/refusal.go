package fence

import (
	"context"
	"slices"
	"strings"
)

// Protocol says how a program tried to reach an address.
type Protocol string

// Protocols.
const (
	TCP  Protocol = "TCP"
	UDP  Protocol = "UDP"
	Unix Protocol = "Unix socket"
	// DNS is the look-up of a name. The port that the program wanted is unknown.
	DNS Protocol = "DNS"
	// HTTP is a request to the proxy that the usual variables name.
	HTTP Protocol = "HTTP"
	// Other is any other kind of socket, or one whose address could not be read.
	Other Protocol = "other"
)

// Refusal is an address that a program was kept from.
type Refusal struct {
	Protocol Protocol
	// Address is written as [Refusal.Matches] takes it: "localhost:6379",
	// "10.0.0.7:5432", "db.internal", "/run/agent.sock".
	Address string
	// Host is the name that /etc/hosts gives to an IP address, if any.
	Host string
	// By names the branch that tried first.
	By string
}

func refusalOf(protocol Protocol, to address) Refusal {
	r := Refusal{Protocol: protocol, Address: to.String()}
	if _, isLocalhost := to.twin(); to.ip.IsValid() && !isLocalhost {
		if names, _ := hostsFile.LookupAddr(context.Background(), to.ip.String()); len(names) > 0 {
			r.Host = normalName(names[0])
		}
	}
	return r
}

func (r Refusal) String() string {
	how := string(r.Protocol)
	if r.Protocol == DNS {
		how = "a DNS look-up"
	}
	if r.Host != "" {
		how = r.Host + ", " + how
	}
	return r.Address + " (" + how + ")"
}

// Matches says whether the refusal is of an address that a user wrote. A host
// without a port stands for all its ports, and a look-up is for any port.
func (r Refusal) Matches(written string) bool {
	want, err := parseAddress(written)
	got, unparsed := parseAddress(r.Address)
	switch {
	case err != nil || unparsed != nil:
		return written == r.Address
	case want.path != "" || got.path != "":
		return want.path == got.path
	case want.port != 0 && r.Protocol != DNS && want.port != got.port:
		return false
	case want.host != "" && got.host != "" && withoutSearchDomain(want.host, searchDomains()) == withoutSearchDomain(got.host, searchDomains()):
		return true
	}
	wanted := want.knownIPs()
	for _, ip := range got.knownIPs() {
		if slices.Contains(wanted, ip) {
			return true
		}
	}
	return false
}

// IsContainerEngine says whether the program tried to reach Docker or the like.
// A container is the engine's child and not the program's, so no fence holds it.
func (r Refusal) IsContainerEngine() bool {
	if r.Protocol == Unix {
		return engineSocket.MatchString(r.Address)
	}
	return strings.HasSuffix(r.Address, ":2375") || strings.HasSuffix(r.Address, ":2376")
}
