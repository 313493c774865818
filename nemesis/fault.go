// Package nemesis injects faults on a seeded schedule: into each client's
// connections, the clients themselves, the server's processes and the links
// between its nodes. It records every fault and what it hit.
package nemesis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Kind names a fault. docs/faults.md describes each.
type Kind string

// Kinds of fault.
const (
	Latency   Kind = "latency"
	Bandwidth Kind = "bandwidth"
	Cut       Kind = "cut"
	Partition Kind = "partition"
	BlackHole Kind = "black-hole"

	Throttle     = Kind(wire.Throttle)
	ServerError  = Kind(wire.ServerError)
	PartialBatch = Kind(wire.PartialBatch)
	Detach       = Kind(wire.Detach)

	Crash Kind = "crash"
	Stall Kind = "stall"

	Kill    Kind = "kill"
	Restart Kind = "restart"
	Pause   Kind = "pause"

	Split  Kind = "split"
	Bridge Kind = "bridge"
	Lag    Kind = "lag"
)

// Family groups the kinds of fault by what they act on.
type Family int

// Families.
const (
	// OnNetwork faults act on the bytes between clients and the server.
	OnNetwork Family = iota
	// OnProtocol faults answer one request in the server's place.
	OnProtocol
	// OnClient faults act on a producer or consumer itself.
	OnClient
	// OnProcess faults act on the server's processes.
	OnProcess
	// OnCluster faults act on the links between the server's nodes.
	OnCluster
)

var families = [][]Kind{
	OnNetwork:  {Latency, Bandwidth, Cut, Partition, BlackHole},
	OnProtocol: {Throttle, ServerError, PartialBatch, Detach},
	OnClient:   {Crash, Stall},
	OnProcess:  {Kill, Restart, Pause},
	OnCluster:  {Split, Bridge, Lag},
}

// Kinds lists every kind of fault.
func Kinds() []Kind { return slices.Concat(families...) }

// Family returns the family of a valid kind.
func (k Kind) Family() Family {
	return Family(slices.IndexFunc(families, func(kinds []Kind) bool { return slices.Contains(kinds, k) }))
}

func (k Kind) targetsNodes() bool { return k.Family() == OnProcess || k.Family() == OnCluster }

func (k Kind) delays() bool { return k == Latency || k == Lag }

// Direction says which way of a connection a network fault acts on.
type Direction string

// Directions.
const (
	Both     Direction = "both"
	ToBroker Direction = "to-broker"
	ToClient Direction = "to-client"
)

// Directions lists every direction.
func Directions() []Direction { return []Direction{Both, ToBroker, ToClient} }

func (d Direction) covers(way wire.Way) bool {
	return d != ToBroker && d != ToClient || (d == ToBroker) == (way == wire.ToBroker)
}

// Fault is one entry of a scenario's list of faults. [Settings.Schedule] turns it
// into faults of the same type that have a time and named targets, so a stored
// schedule is itself a valid list of faults.
type Fault struct {
	Kind Kind `yaml:"kind"`
	// At pins the fault to one time. Without it the seed decides.
	At *time.Duration `yaml:"at,omitempty"`
	// For is the time until the heal.
	For time.Duration `yaml:"for,omitempty"`
	// Target holds names, such as c1, or selectors, such as consumers.
	Target    []string  `yaml:"target,omitempty,flow"`
	Direction Direction `yaml:"direction,omitempty"`
	// Repeat switches the fault on this many times, with equal pauses between.
	Repeat int `yaml:"repeat,omitempty"`

	// On aims the fault: once its time has come it waits for the Nth such point
	// on a target's connection, and takes hold just before that passes.
	On  wire.Point `yaml:"on,omitempty"`
	Nth int        `yaml:"nth,omitempty"`

	Delay          time.Duration `yaml:"delay,omitempty"`
	Jitter         time.Duration `yaml:"jitter,omitempty"`
	BytesPerSecond int           `yaml:"bytes_per_second,omitempty"`
	// Permanent leaves a killed node down.
	Permanent bool `yaml:"permanent,omitempty"`

	// atLeader says that Target was found by asking the cluster who leads.
	atLeader bool
}

// detail gives the fault's settings in words.
func (f Fault) detail() string {
	var parts []string
	if f.atLeader {
		parts = append(parts, "the leader, "+f.Target[0])
	} else if f.Kind.targetsNodes() {
		parts = append(parts, strings.Join(f.Target, ", "))
	}
	switch {
	case f.Kind == Latency && f.Jitter > 0:
		parts = append(parts, fmt.Sprintf("%v ± %v", f.Delay, f.Jitter))
	case f.Kind.delays():
		parts = append(parts, f.Delay.String())
	case f.Kind == Bandwidth:
		parts = append(parts, fmt.Sprintf("%d bytes/s", f.BytesPerSecond))
	}
	switch {
	case f.Nth > 1:
		parts = append(parts, fmt.Sprintf("aimed at %s number %d", f.On, f.Nth))
	case f.On != "":
		parts = append(parts, fmt.Sprintf("aimed at the next %s", f.On))
	}
	return strings.Join(parts, "; ")
}

// Aimed says whether the fault has to read the wire.
func (f Fault) Aimed() bool { return f.On != "" }
