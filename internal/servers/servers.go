// Package servers starts and stops the server that a run is made against, in
// one of four runtimes.
package servers

import (
	"context"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// Runtime is a way to get a server.
type Runtime string

// Runtimes.
const (
	// Auto takes the first that is present of Docker, Native and Builtin.
	Auto     Runtime = "auto"
	Docker   Runtime = "docker"
	Native   Runtime = "native"
	Builtin  Runtime = "builtin"
	External Runtime = "external"
)

// Runtimes lists the real runtimes, in the order that [Auto] prefers them.
func Runtimes() []Runtime { return []Runtime{Docker, Native, Builtin, External} }

// Where is the user's choice of a server.
type Where struct {
	Runtime Runtime
	// Endpoint is an external server's URL. It may hold a password.
	Endpoint string
}

// Spec says what server a run needs. The comments give keys in a scenario.
type Spec struct {
	// Service is the name of a broker or a store.
	Service string
	// Runtime is the one that the user asked for, and Allowed holds those that
	// the scenario can use; none means all.
	Runtime Runtime
	Allowed []Runtime
	// Name picks one server where a broker has several (server.name), such as moto.
	Name string
	// Image replaces the pinned container image (server.image).
	Image string
	// Endpoint is the URL of an external server. It may hold a password.
	Endpoint string
	// Nodes is how many nodes it has (server.nodes): 1, 3 or 5. Zero means 1.
	Nodes int
	// Partitions is how a cluster handles one (server.partitions), in the
	// broker's own word. Empty leaves the choice to the server's description.
	Partitions string
	// Bugs names the simulator's planted bugs to switch on (server.bugs).
	Bugs []string
	// Replicas, if set, asks for the simulator's replica model (server.replicas).
	Replicas *simulator.Replicas
	Seed     uint64
	// Scratch says that the data need not survive a crash of the machine, so the
	// server need not wait for the disk.
	Scratch bool

	// Queue is resolved, and Connections is the most that the run holds open
	// at once. Some servers are configured from these, or have limits on them.
	Queue       adapters.Queue
	Connections int
	// Expiry becomes the [adapters.Endpoint.Expiry] of an external server.
	Expiry time.Duration
	// MoreQueues are those that the run needs beside Queue.
	MoreQueues []adapters.Queue
}

// Server is a running server that has answered a real request.
type Server interface {
	// Info names it. A simulator's name says that it is one.
	Info() history.Server
	Nodes() []Node
	// Stop ends it and removes its data, whatever state it is in. It leaves an
	// external server alone.
	Stop() error
}

// Node is one member of a server. Its endpoint never changes.
type Node interface {
	Name() string
	Endpoint() adapters.Endpoint
}

// Process is a [Node] whose life the run controls.
type Process interface {
	// Kill ends it without warning, and Shutdown lets it end in good order.
	// Both return once it is gone.
	Kill(ctx context.Context) error
	Shutdown(ctx context.Context) error
	// Start brings it back on the same address and data, and returns once it
	// answers a real request.
	Start(ctx context.Context) error
	// Pause freezes it with its sockets open, until Resume.
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}
