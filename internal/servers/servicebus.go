package servers

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func serviceBusBroker() broker {
	return broker{
		name:     "servicebus",
		adapter:  servicebus.Adapter{},
		protocol: wire.AMQP10(),
		offers: []offer{
			serviceBusEmulator(),
			simulated(simulation{
				title: "Service Bus",
				ports: 2,
				frontEnds: func(model *simulator.Broker) []frontEnd {
					return []frontEnd{servicebusapi.New(model), &http.Server{Handler: servicebusapi.Management(model)}}
				},
				endpoint: func(addrs []netip.AddrPort) adapters.Endpoint {
					at := localEndpoint("amqp", addrs[0])
					at.AdminURL = localEndpoint("http", addrs[1]).URL
					return at
				},
			}),
			external(parseServiceBusURL, func(_ context.Context, at adapters.Endpoint) (identity, error) {
				return identity{"Service Bus endpoint " + at.URL.Host, unknownVersion}, nil
			}),
		},
	}
}

// parseServiceBusURL reads the URL of a namespace, or with amqp:// of a running
// emulator, whose management API has a port of its own.
func parseServiceBusURL(raw string) (adapters.Endpoint, error) {
	at, err := parseURL(raw, map[string]int{"sb": 5671, "amqp": emulatorPort})
	if err != nil {
		return at, err
	}
	scheme, port := "http", "5300"
	if at.URL.Scheme == "sb" {
		scheme, port = "https", "443"
	}
	port = cmp.Or(at.URL.Query().Get("admin-port"), port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return adapters.Endpoint{}, badSpec("endpoint", "the URL's admin-port must be from 1 to 65535")
	}
	// A namespace's tokens are made out to its bare name.
	at.AdminURL = &url.URL{Scheme: scheme, Host: strings.TrimSuffix(net.JoinHostPort(at.URL.Hostname(), port), ":443")}
	return at, nil
}
