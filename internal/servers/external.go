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

// external offers the server that the user names. parse reads [Spec.Endpoint],
// and refuses a bad one with a [*SpecError] that does not quote it.
func external(parse func(string) (adapters.Endpoint, error), identify func(context.Context, adapters.Endpoint) (identity, error)) offer {
	return offer{
		runtime: External,
		name:    string(External),
		parse:   parse,
		check: func(spec Spec) error {
			_, err := parse(spec.Endpoint)
			return err
		},
		find: func(context.Context) (string, error) { return "named by the user", nil },
		start: func(ctx context.Context, l *launch) (identity, error) {
			at, err := parse(l.spec.Endpoint)
			if err != nil {
				return identity{}, err
			}
			// One probe: nothing is starting up, and a wrong password stays wrong.
			if err := probe(ctx, l.adapter, at); err != nil {
				return identity{}, err
			}
			l.nodes = []Node{remoteNode{at}}
			return identify(ctx, at)
		},
	}
}

// remoteNode is a [Node] and no [Process].
type remoteNode struct{ at adapters.Endpoint }

func (remoteNode) Name() string                  { return firstNode }
func (n remoteNode) Endpoint() adapters.Endpoint { return n.at }

// parseURL reads an external server's URL, whose scheme must be one of those
// that have a default port. No error quotes any of it: in a malformed URL, any
// part may be a piece of the password.
func parseURL(raw string, defaultPorts map[string]int) (adapters.Endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return adapters.Endpoint{}, badSpec("endpoint", "not a valid URL; special characters in a user name, password or path must be percent-encoded")
	}
	port, ok := defaultPorts[u.Scheme]
	if !ok {
		return adapters.Endpoint{}, badSpec("endpoint", "the URL must begin with %s://", strings.Join(slices.Sorted(maps.Keys(defaultPorts)), ":// or "))
	}
	if u.Hostname() == "" {
		return adapters.Endpoint{}, badSpec("endpoint", "the URL names no host")
	}
	if u.Port() != "" {
		if port, err = strconv.Atoi(u.Port()); err != nil || port < 1 || port > 65535 {
			return adapters.Endpoint{}, badSpec("endpoint", "the URL's port must be from 1 to 65535")
		}
	}
	return adapters.Endpoint{URL: u, Dial: net.JoinHostPort(u.Hostname(), strconv.Itoa(port)), External: true}, nil
}
