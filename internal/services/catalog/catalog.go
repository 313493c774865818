// Package catalog lists the brokers and stores.
package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/services/postgres"
	"github.com/oncecheck/oncecheck/internal/services/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/services/servicebus"
	"github.com/oncecheck/oncecheck/internal/services/sqlite"
	"github.com/oncecheck/oncecheck/internal/services/sqs"
)

// All returns every service, one to a line.
func All() []services.Service {
	return []services.Service{
		sqs.Service(),
		rabbitmq.Service(),
		servicebus.Service(),
		postgres.Service(),
		sqlite.Service(),
	}
}

// Named returns the service of a name or an alias, or the zero value.
func Named(name string) services.Service {
	for _, s := range All() {
		if s.Name == name || slices.Contains(s.Aliases, name) {
			return s
		}
	}
	return services.Service{}
}

// Names lists the services that keep accepts.
func Names(keep func(services.Service) bool) (names []string) {
	for _, s := range All() {
		if keep(s) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Brokers lists the names of the brokers.
func Brokers() []string { return Names(func(s services.Service) bool { return s.Broker != nil }) }

// Stores lists the names of the stores.
func Stores() []string { return Names(func(s services.Service) bool { return s.Store != nil }) }

// Keys returns every setting that some broker takes.
func Keys() adapters.Keys {
	keys := adapters.Keys{}
	for _, s := range All() {
		if s.Broker != nil {
			maps.Copy(keys, s.Broker.Keys())
		}
	}
	return keys
}

// Choose picks a server of the service that a spec names. See [servers.Kind.Choose].
func Choose(ctx context.Context, spec servers.Spec) (servers.Choice, error) {
	s := Named(spec.Service)
	if len(s.Offers) == 0 {
		served := Names(func(s services.Service) bool { return len(s.Offers) > 0 })
		return servers.Choice{}, servers.BadSpec("broker", "%q is not one of %s", spec.Service, servers.List(served))
	}
	return s.Choose(ctx, spec)
}

// Survey looks for every server that a run could start. It starts none.
func Survey(ctx context.Context) (all []servers.Availability) {
	for _, s := range All() {
		all = append(all, s.Survey(ctx)...)
	}
	return all
}
