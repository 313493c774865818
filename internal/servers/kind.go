package servers

import (
	"context"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// Kind lists the servers that speak one protocol.
type Kind struct {
	Name string
	// Offers are in the order that [Auto] prefers them.
	Offers []Offer
	// Check, if set, refuses with a [*SpecError] the settings that the named
	// server lacks.
	Check func(Spec) error
	// Probe makes a real request of a server, to see that it works.
	Probe func(context.Context, adapters.Endpoint) error
	// RefusesDeletedNames, if set, finds out whether a server refuses the name of a
	// queue that was deleted a moment ago, as the real service does.
	RefusesDeletedNames func(context.Context, adapters.Endpoint) bool
}

// Offer is one way to get a server. Each runtime has a function that makes
// one: [InDocker], [Installed], [Simulated] and [AtEndpoint].
type Offer struct {
	Runtime Runtime
	Name    string
	// image is the one that it pins, in the docker runtime.
	image string
	// OnlyByName keeps it from being chosen unless [Spec.Name] asks for it.
	OnlyByName bool
	// Durable says that it keeps messages over a restart.
	Durable bool
	// Provisioned says that it gets the spec's queues when it starts, and can have no others.
	Provisioned bool
	// Limits, if set, returns those of the server that a spec leads to. Check
	// must refuse what goes beyond them.
	Limits func(Spec) Limits
	// Check, if set, refuses with a [*SpecError] what this server can never do.
	Check func(Spec) error
	// Find says where the server is on this machine. Its error says how to get it.
	Find func(context.Context) (where string, err error)
	// FindCluster takes the place of Find for several nodes. Without it the
	// server cannot cluster.
	FindCluster func(context.Context) (where string, err error)
	// parse reads [Spec.Endpoint], in the external runtime.
	parse func(string) (adapters.Endpoint, error)
	// encrypted says whether the traffic to such an endpoint cannot be read.
	encrypted func(adapters.Endpoint) bool
	// start brings the server up and names it. On failure, whatever it has
	// handed to the launch is cleaned up.
	start func(context.Context, *Launch) (Identity, error)
}

// Limits are those of one server, where they are tighter than its service's. A
// zero is no limit.
type Limits struct {
	// Of names the server in a sentence.
	Of string
	// Connections is the most that it takes at once, from all clients together.
	Connections   int
	MinLease      time.Duration
	MaxDeliveries int
}

// Identity is what a server calls itself.
type Identity struct{ Name, Version string }

// UnknownVersion stands in for a version that the server does not tell.
const UnknownVersion = "unknown"

// Names lists the valid values of [Spec.Name].
func (k Kind) Names() []string {
	var names []string
	for _, o := range k.Offers {
		if o.Runtime != External && !slices.Contains(names, o.Name) {
			names = append(names, o.Name)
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
func (k Kind) Survey(ctx context.Context) (all []Availability) {
	for _, o := range k.Offers {
		if o.Runtime != External {
			all = append(all, k.availability(ctx, o))
		}
	}
	return all
}

func (k Kind) availability(ctx context.Context, o Offer) Availability {
	detail, err := o.Find(ctx)
	if err != nil {
		detail = err.Error()
	}
	return Availability{Broker: k.Name, Runtime: o.Runtime, Name: o.Name, Present: err == nil, Detail: detail}
}
