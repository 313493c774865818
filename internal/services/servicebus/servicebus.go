// Package servicebus describes Azure Service Bus and the servers that stand in for it.
package servicebus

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
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Service describes Service Bus.
func Service() services.Service {
	offers := []servers.Offer{
		serviceBusEmulator(),
		servers.Simulated(servers.Simulation{
			Title: "Service Bus",
			Ports: 2,
			FrontEnds: func(model *simulator.Broker) []servers.FrontEnd {
				return []servers.FrontEnd{servicebusapi.New(model), &http.Server{Handler: servicebusapi.Management(model)}}
			},
			Endpoint: func(addrs []netip.AddrPort) adapters.Endpoint {
				at := servers.LocalEndpoint("amqp", addrs[0])
				at.AdminURL = servers.LocalEndpoint("http", addrs[1]).URL
				return at
			},
		}),
		atEndpoint(),
	}
	return services.Service{
		Kind:   servers.Kind{Name: "servicebus", Offers: offers, Probe: servers.ProbeQueue(servicebus.Adapter{})},
		Broker: &services.Broker{Adapter: servicebus.Adapter{}, Protocol: wire.AMQP10()},
	}
}

// atEndpoint offers a namespace, or an emulator that the user has started.
func atEndpoint() servers.Offer {
	o := servers.AtEndpoint(parseServiceBusURL, servers.SchemeIs("sb"), func(_ context.Context, at adapters.Endpoint) (servers.Identity, error) {
		return servers.Identity{Name: "Service Bus endpoint " + at.URL.Host, Version: servers.UnknownVersion}, nil
	})
	checkURL := o.Check
	o.Check = func(spec servers.Spec) error {
		if mayBeEmulator(spec) {
			return checkEmulatorLimits(spec)
		}
		return checkURL(spec)
	}
	o.Limits = func(spec servers.Spec) servers.Limits {
		if mayBeEmulator(spec) {
			return emulatorLimits(spec)
		}
		return servers.Limits{}
	}
	return o
}

// mayBeEmulator rules out Azure, which has TLS, and checker serve, which has its
// management API on the AMQP port.
func mayBeEmulator(spec servers.Spec) bool {
	at, err := parseServiceBusURL(spec.Endpoint)
	return err == nil && at.URL.Scheme == "amqp" && at.AdminURL.Host != at.Dial
}

// parseServiceBusURL reads the URL of a namespace, or with amqp:// of a running
// emulator, whose management API has a port of its own.
func parseServiceBusURL(raw string) (adapters.Endpoint, error) {
	at, err := servers.ParseURL(raw, map[string]int{"sb": 5671, "amqp": emulatorPort})
	if err != nil {
		return at, err
	}
	scheme, port := "http", "5300"
	if at.URL.Scheme == "sb" {
		scheme, port = "https", "443"
	}
	port = cmp.Or(at.URL.Query().Get("admin-port"), port)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return adapters.Endpoint{}, servers.BadSpec("endpoint", "the URL's admin-port must be from 1 to 65535")
	}
	// A namespace's tokens are made out to its bare name.
	at.AdminURL = &url.URL{Scheme: scheme, Host: strings.TrimSuffix(net.JoinHostPort(at.URL.Hostname(), port), ":443")}
	return at, nil
}
