package servers

import (
	"context"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
)

// AtEndpoint offers the server that the user names. parse reads [Spec.Endpoint],
// and refuses a bad one with a [*SpecError] that does not quote it.
func AtEndpoint(parse func(string) (adapters.Endpoint, error), encrypted func(adapters.Endpoint) bool,
	identify func(context.Context, adapters.Endpoint) (Identity, error),
) Offer {
	return Offer{
		Runtime:   External,
		Name:      string(External),
		parse:     parse,
		encrypted: encrypted,
		Check: func(spec Spec) error {
			_, err := parse(spec.Endpoint)
			return err
		},
		Find: func(context.Context) (string, error) { return "named by the user", nil },
		start: func(ctx context.Context, l *Launch) (Identity, error) {
			at, err := parse(l.Spec.Endpoint)
			if err != nil {
				return Identity{}, err
			}
			// One probe: nothing is starting up, and a wrong password stays wrong.
			if err := l.Probe(ctx, at); err != nil {
				return Identity{}, err
			}
			at.Expiry = l.Spec.Expiry
			l.nodes = []Node{remoteNode{at}}
			return identify(ctx, at)
		},
	}
}

// SchemeIs returns a test of an endpoint's scheme.
func SchemeIs(scheme string) func(adapters.Endpoint) bool {
	return func(at adapters.Endpoint) bool { return at.URL.Scheme == scheme }
}

// remoteNode is a [Node] and no [Process].
type remoteNode struct{ at adapters.Endpoint }

func (remoteNode) Name() string                  { return FirstNode }
func (n remoteNode) Endpoint() adapters.Endpoint { return n.at }

// ParseURL reads an external server's URL, whose scheme must be one of those
// that have a default port. No error quotes any of it: in a malformed URL, any
// part may be a piece of the password.
func ParseURL(raw string, defaultPorts map[string]int) (adapters.Endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return adapters.Endpoint{}, BadSpec("endpoint", "not a valid URL; special characters in a user name, password or path must be percent-encoded")
	}
	port, ok := defaultPorts[u.Scheme]
	if !ok {
		return adapters.Endpoint{}, BadSpec("endpoint", "the URL must begin with %s://", strings.Join(slices.Sorted(maps.Keys(defaultPorts)), ":// or "))
	}
	if u.Hostname() == "" {
		return adapters.Endpoint{}, BadSpec("endpoint", "the URL names no host")
	}
	if u.Port() != "" {
		if port, err = strconv.Atoi(u.Port()); err != nil || port < 1 || port > 65535 {
			return adapters.Endpoint{}, BadSpec("endpoint", "the URL's port must be from 1 to 65535")
		}
	}
	return adapters.Endpoint{URL: u, Dial: net.JoinHostPort(u.Hostname(), strconv.Itoa(port)), External: true}, nil
}
