package servers

import (
	"context"
	"slices"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// brokers describes every broker, one to a line.
func brokers() []broker {
	return []broker{
		sqsBroker(),
		rabbitMQBroker(),
		serviceBusBroker(),
		postgresBroker(),
	}
}

// broker describes one kind of broker and the servers that speak its protocol.
type broker struct {
	name     string
	adapter  adapters.Adapter
	protocol wire.Protocol
	// check, if set, refuses with a [*SpecError] the settings that the named
	// server lacks.
	check func(Spec) error
	// offers are in the order that [Auto] prefers them.
	offers []offer
}

// offer is one way to get a server. Each runtime has a function that makes
// one: [inDocker], [installed], [simulated] and [external].
type offer struct {
	runtime Runtime
	name    string
	// image is the one that it pins, in the docker runtime.
	image string
	// onlyByName keeps it from being chosen unless [Spec.Name] asks for it.
	onlyByName bool
	// durable says that it keeps messages over a restart.
	durable bool
	// oneQueue says that it is configured with [Spec.Queue] when it starts.
	oneQueue bool
	// check, if set, refuses with a [*SpecError] what this server can never do.
	check func(Spec) error
	// find says where the server is on this machine. Its error says how to get it.
	find func(context.Context) (where string, err error)
	// findCluster takes the place of find for several nodes. Without it the
	// server cannot cluster.
	findCluster func(context.Context) (where string, err error)
	// parse reads [Spec.Endpoint], in the external runtime.
	parse func(string) (adapters.Endpoint, error)
	// start brings the server up and names it. On failure, whatever it has
	// handed to the launch is cleaned up.
	start func(context.Context, *launch) (identity, error)
}

// identity is what a server calls itself.
type identity struct{ name, version string }

// unknownVersion stands in for a version that the server does not tell.
const unknownVersion = "unknown"

func brokerNamed(name string) (broker, bool) {
	for _, b := range brokers() {
		if b.name == name {
			return b, true
		}
	}
	return broker{}, false
}

// Brokers lists the valid values of [Spec.Broker].
func Brokers() []string {
	var names []string
	for _, b := range brokers() {
		names = append(names, b.name)
	}
	return names
}

// AdapterFor returns a broker's adapter, and whether there is such a broker.
func AdapterFor(broker string) (adapters.Adapter, bool) {
	b, ok := brokerNamed(broker)
	return b.adapter, ok
}

// Names lists the valid values of [Spec.Name] for a broker.
func Names(broker string) []string {
	b, _ := brokerNamed(broker)
	return b.names()
}

func (b broker) names() []string {
	var names []string
	for _, o := range b.offers {
		if o.runtime != External && !slices.Contains(names, o.name) {
			names = append(names, o.name)
		}
	}
	return names
}

// Availability says whether one server can be run on this machine.
type Availability struct {
	Broker  string  `json:"broker"`
	Runtime Runtime `json:"runtime"`
	Name    string  `json:"name"`
	Present bool    `json:"present"`
	// Detail says where the server was found, or how to get it.
	Detail string `json:"detail"`
}

// Survey looks for every server that a run could start. It starts none.
func Survey(ctx context.Context) []Availability {
	var all []Availability
	for _, b := range brokers() {
		for _, o := range b.offers {
			if o.runtime != External {
				all = append(all, b.look(ctx, o))
			}
		}
	}
	return all
}

func (b broker) look(ctx context.Context, o offer) Availability {
	detail, err := o.find(ctx)
	if err != nil {
		detail = err.Error()
	}
	return Availability{Broker: b.name, Runtime: o.runtime, Name: o.name, Present: err == nil, Detail: detail}
}
