package servers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
)

// SpecError says that a [Spec] can never work, on any machine.
type SpecError struct {
	// Key is the setting at fault: "broker", "runtime", "endpoint", or its path
	// in a scenario, such as "server.image".
	Key     string
	Problem string
}

func (e *SpecError) Error() string { return e.Key + ": " + e.Problem }

// BadSpec returns a [*SpecError] for the setting at key.
func BadSpec(key, format string, args ...any) error {
	return &SpecError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// AbsentError says that this machine has none of the servers that would do.
type AbsentError struct {
	Broker  string
	Missing []Availability
}

func (e *AbsentError) Error() string {
	lines := []string{"this machine has no " + e.Broker + " server that the run can use:"}
	for _, m := range e.Missing {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", m.Runtime, m.Name, m.Detail))
	}
	return strings.Join(lines, "\n  ")
}

// Choice is a server that has been chosen but not started.
type Choice struct {
	Runtime Runtime
	// Name is the server's short name: one of [Kind.Names], or "external".
	Name string
	// Controlled says that the server's nodes are [Process]es.
	Controlled bool
	// Durable says that the server is known to keep messages over a restart.
	Durable bool
	// Notes say why each preferred runtime was passed over, and how to enable it.
	Notes []string
	// Route must be set before a [Cluster] is started. It returns the address of
	// a loopback proxy by which one node reaches another, which listens at
	// upstream. It is called once for each ordered pair.
	Route func(from, to, upstream string) (addr string, err error)

	// Spec is what was asked for.
	Spec  Spec
	kind  Kind
	offer Offer
}

// Probe makes a real request of a server that was started from this plan.
func (c Choice) Probe(ctx context.Context, server Server) error {
	return c.kind.Probe(ctx, server.Nodes()[0].Endpoint())
}

// Provisioned says that the server is started with its queues, and can have no others.
func (c Choice) Provisioned() bool { return c.offer.Provisioned }

// Limits returns those that the server declares.
func (c Choice) Limits() Limits {
	if c.offer.Limits == nil {
		return Limits{}
	}
	return c.offer.Limits(c.Spec)
}

// CheckQueue refuses with a [*SpecError] a queue that the server cannot have.
func (c Choice) CheckQueue(queue adapters.Queue) error {
	if c.Spec.Queue = queue; c.offer.Check == nil {
		return nil
	}
	return c.offer.Check(c.Spec)
}

// MayRefuseDeletedNames says whether the server might refuse the name of a queue
// that was deleted a moment ago. Those that we start from an image or a package do not.
func (c Choice) MayRefuseDeletedNames() bool {
	return c.Runtime == External && c.kind.RefusesDeletedNames != nil
}

// RefusesDeletedNames asks that of a server that was started from this plan.
func (c Choice) RefusesDeletedNames(ctx context.Context, server Server) bool {
	return c.MayRefuseDeletedNames() && c.kind.RefusesDeletedNames(ctx, server.Nodes()[0].Endpoint())
}

// Shareable says whether several runs can use the server at once, and gain by it.
func (c Choice) Shareable() bool {
	return (c.Runtime == Native || c.Runtime == Docker) && c.Spec.Nodes <= 1 && !c.Provisioned()
}

// Identity is the same for shareable plans that start the same server.
func (c Choice) Identity() string {
	return fmt.Sprintln(c.Spec.Service, c.Runtime, c.Name, c.Spec.Image, c.Spec.Partitions, c.Spec.Scratch)
}

// Choose picks the server for a spec, and starts nothing. It returns a
// [*SpecError] for what can never work, and an [*AbsentError] for what this
// machine lacks.
func (k Kind) Choose(ctx context.Context, spec Spec) (Choice, error) {
	offers, err := k.fitting(spec)
	if err != nil {
		return Choice{}, err
	}
	var missing []Availability
	var notes []string
	for _, o := range offers {
		found := k.availability(ctx, o)
		if err := ctx.Err(); err != nil {
			return Choice{}, err
		}
		// The limits of an absent server matter only if no other could serve.
		if o.Check != nil && (found.Present || len(offers) == 1) {
			if err := o.Check(spec); err != nil {
				return Choice{}, err
			}
		}
		if found.Present {
			return Choice{
				Runtime: o.Runtime, Name: o.Name, Controlled: o.Runtime != External, Durable: o.Durable, Notes: notes,
				Spec: spec, kind: k, offer: o,
			}, nil
		}
		missing = append(missing, found)
		notes = append(notes, fmt.Sprintf("%s (%s) was passed over: %s", o.Runtime, o.Name, found.Detail))
	}
	return Choice{}, &AbsentError{Broker: k.Name, Missing: missing}
}

// fitting returns the offers that suit the spec, of which there is at least one.
func (k Kind) fitting(spec Spec) ([]Offer, error) {
	runtime, err := spec.settledRuntime()
	if err != nil {
		return nil, err
	}
	if spec.Name != "" && !slices.Contains(k.Names(), spec.Name) {
		return nil, BadSpec("server.name", "%q is not a server for %s; use one of %s", spec.Name, k.Name, List(k.Names()))
	}
	named := where(k.Offers, func(o Offer) bool { return o.Name == spec.Name || spec.Name == "" && !o.OnlyByName })
	possible := where(named, func(o Offer) bool { return o.Runtime == runtime || runtime == Auto && o.Runtime != External })
	allowed := where(possible, func(o Offer) bool { return len(spec.Allowed) == 0 || slices.Contains(spec.Allowed, o.Runtime) })
	switch {
	case len(possible) == 0 && spec.Name != "":
		return nil, BadSpec("server.name", "%s does not run in the %s runtime, only in %s", spec.Name, runtime, List(runtimesOf(named)))
	case len(possible) == 0:
		return nil, BadSpec("runtime", "%s has no %s runtime, only %s", k.Name, runtime, List(runtimesOf(named)))
	case len(allowed) == 0 && runtime == Auto && slices.Equal(spec.Allowed, []Runtime{External}):
		return nil, errNoEndpoint
	case len(allowed) == 0:
		return nil, BadSpec("runtime", "this scenario can use only %s, not %s", List(spec.Allowed), List(runtimesOf(possible)))
	}
	return k.shaped(spec, allowed)
}

var errNoEndpoint = BadSpec("endpoint", "the external runtime needs the server's URL")

// settledRuntime returns the runtime that the spec asks for or implies, or [Auto].
func (s Spec) settledRuntime() (Runtime, error) {
	runtime := s.Runtime
	if runtime == "" {
		runtime = Auto
	}
	if runtime != Auto && !slices.Contains(Runtimes(), runtime) {
		return "", BadSpec("runtime", "%q is not one of %s, %s", runtime, Auto, List(Runtimes()))
	}
	for _, setting := range []struct {
		key   string
		set   bool
		needs Runtime
	}{
		{"endpoint", s.Endpoint != "", External},
		{"server.bugs", len(s.Bugs) > 0, Builtin},
		{"server.replicas", s.Replicas != nil, Builtin},
		{"server.image", s.Image != "", Docker},
	} {
		if !setting.set {
			continue
		}
		if runtime != Auto && runtime != setting.needs {
			return "", BadSpec(setting.key, "only the %s runtime takes this, and the run is set to %s", setting.needs, runtime)
		}
		runtime = setting.needs
	}
	if runtime == External && s.Endpoint == "" {
		return "", errNoEndpoint
	}
	return runtime, nil
}

func where(offers []Offer, keep func(Offer) bool) []Offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o Offer) bool { return !keep(o) })
}

func runtimesOf(offers []Offer) []Runtime {
	var runtimes []Runtime
	for _, o := range offers {
		runtimes = append(runtimes, o.Runtime)
	}
	return slices.Compact(runtimes)
}

// List joins words with commas.
func List[S ~string](items []S) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}
