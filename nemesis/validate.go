package nemesis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const maxRepeat = 1000

// FaultError says what is wrong with one setting of a fault.
type FaultError struct {
	// Key is the setting's key within the fault.
	Key     string
	Problem string
}

func (e *FaultError) Error() string { return e.Key + ": " + e.Problem }

func badFault(key, format string, args ...any) *FaultError {
	return &FaultError{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// Validate checks a fault against the clients and nodes of a run and the
// protocol that they speak. It returns nil if the fault can be injected.
func (f Fault) Validate(cast Cast, protocol wire.Protocol) *FaultError {
	if !slices.Contains(Kinds(), f.Kind) {
		return badFault("kind", "a fault needs a kind: one of %s", join(Kinds()))
	}
	family := f.Kind.Family()
	for _, setting := range []struct {
		key                  string
		set, allowed, needed bool
	}{
		{"for", f.For > 0, family != OnProtocol && !f.Permanent, f.needsLength()},
		{"direction", f.Direction != "", family == OnNetwork, false},
		{"delay", f.Delay > 0, f.Kind.delays(), f.Kind.delays()},
		{"jitter", f.Jitter > 0, f.Kind == Latency, false},
		{"bytes_per_second", f.BytesPerSecond > 0, f.Kind == Bandwidth, f.Kind == Bandwidth},
		{"permanent", f.Permanent, f.Kind == Kill, false},
		{"on", f.On != "", true, family == OnProtocol || f.Nth > 0},
		{"repeat", f.Repeat > 0, !f.Permanent, false},
	} {
		if setting.set && !setting.allowed {
			return badFault(setting.key, "this %s fault takes no %q", f.Kind, setting.key)
		}
		if !setting.set && setting.needed {
			return badFault(setting.key, "this %s fault needs %q", f.Kind, setting.key)
		}
	}
	switch {
	case f.Repeat > maxRepeat:
		return badFault("repeat", "%d is over the limit of %d", f.Repeat, maxRepeat)
	case f.Nth > maxRepeat:
		return badFault("nth", "%d is over the limit of %d", f.Nth, maxRepeat)
	case f.Permanent && f.At == nil:
		return badFault("at", `a permanent kill needs "at", since it can happen only once`)
	case family == OnCluster && len(cast.Nodes) < 2:
		return badFault("kind", "a %s fault needs a cluster: set server.nodes to 3 or 5, or server.replicas", f.Kind)
	case f.Kind == Bridge && len(cast.Nodes) < 3:
		return badFault("kind", "a bridge needs three nodes or more")
	}
	if err := f.validateTargets(cast); err != nil {
		return err
	}
	return f.validateAim(protocol)
}

// needsLength says whether the fault would do nothing if it were healed at once.
func (f Fault) needsLength() bool {
	switch f.Kind {
	case Cut:
		return f.Direction == ToBroker || f.Direction == ToClient
	case Crash, Kill, Restart:
		return false
	default:
		return f.Kind.Family() != OnProtocol
	}
}

func (f Fault) validateTargets(cast Cast) *FaultError {
	valid := cast.targetsFor(f.Kind)
	for _, target := range f.Target {
		if !slices.Contains(valid, target) {
			return badFault("target", "%q is no target for a %s fault here: use %s", target, f.Kind, abridge(valid))
		}
		if (target == eachNode || target == Leader) && len(f.Target) > 1 {
			return badFault("target", "%q cannot be combined with other targets", target)
		}
	}
	targets := len(cast.resolve(f, newRand(0)))
	switch {
	case targets == 0 && f.On != "":
		return badFault("target", "none of these clients ever sees a %s", f.On)
	case targets == 0:
		return badFault("target", "the run has no such clients")
	case f.Kind == Split && targets == len(cast.Nodes) && !slices.Contains(f.Target, eachNode):
		return badFault("target", "a split needs nodes on both sides: name only those to cut off")
	case f.Kind == Bridge && targets != 1 && !slices.Contains(f.Target, eachNode):
		return badFault("target", "a bridge is one node")
	}
	return nil
}

func (f Fault) validateAim(protocol wire.Protocol) *FaultError {
	if f.On == "" {
		return nil
	}
	points := protocol.Points
	if f.Kind.Family() == OnProtocol {
		if points = protocol.Tamperings[wire.Tampering(f.Kind)]; len(points) == 0 {
			return badFault("kind", "%s has no %s fault", protocol.Name, f.Kind)
		}
	}
	if !slices.Contains(points, f.On) {
		return badFault("on", "on %s, a %s fault can be aimed at %s, but not at %s", protocol.Name, f.Kind, join(points), f.On)
	}
	return nil
}

func join[S ~string](words []S) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

func abridge(words []string) string {
	const most = 16
	if len(words) > most {
		return join(words[:most]) + ", …"
	}
	return join(words)
}
