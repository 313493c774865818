// Package fence closes a program's world, without root. A fenced program and its
// descendants reach only the addresses that are allowed, and each other; all else
// is refused and remembered. Its changes to chosen files can be held as steps.
//
// It guards against accidents, such as a production address in a forgotten file.
// A program that sets out to escape can.
package fence

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/oncecheck/oncecheck/internal/process"
)

// Fence surrounds the programs of one case. It is safe for concurrent use.
type Fence struct {
	*shared
	parent *Fence
	name   string

	// shared.mu guards these.
	allowed []address
	// resolves says that an allowed address has a name which only DNS knows.
	resolves bool
	files    *Files
}

// shared is what a fence has in common with its branches.
type shared struct {
	mechanism mechanism

	mu       sync.Mutex
	attempts []attempt
	// served holds the places at which the programs have themselves listened.
	served map[place]bool
}

// place is a port on this machine, or a Unix socket.
type place struct {
	protocol Protocol
	port     uint16
	path     string
}

// attempt is a refused connection.
type attempt struct {
	Refusal
	// vacant is its place, if nobody listened there. Should the programs listen there
	// at another time, one of them was only waiting for another to start.
	vacant place
}

// New returns a fence that allows nothing. Close it when its programs have ended.
func New() *Fence { return &Fence{shared: &shared{served: map[place]bool{}}} }

// Branch returns a part of the fence, for programs that may reach more or whose
// files are watched. It allows all that f does, now or later. The programs of all
// branches can reach each other, and their refusals make one list.
func (f *Fence) Branch(name string) *Fence { return &Fence{shared: f.shared, parent: f, name: name} }

// Allow opens addresses, each "host:port", a socket's absolute path, or "@name"
// for an abstract socket. On Linux it also applies to programs that already run.
// A host's name is looked up now, and lets these programs use DNS.
func (f *Fence) Allow(ctx context.Context, addresses ...string) error {
	for _, text := range addresses {
		a, err := parseAddress(text)
		if err != nil {
			return err
		}
		if a.path == "" && a.port == 0 {
			return fmt.Errorf("the address %.80q needs a port", text)
		}
		ips, resolves := a.knownIPs(), false
		if a.path == "" && len(ips) == 0 {
			if ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", a.host); err != nil {
				return err
			}
			resolves = true
		}
		f.mu.Lock()
		if f.resolves = f.resolves || resolves; a.path != "" {
			f.allowed = append(f.allowed, a)
		}
		for _, ip := range ips {
			f.allowed = append(f.allowed, address{ip: canonical(ip), port: a.port})
		}
		f.mu.Unlock()
	}
	return nil
}

func (f *Fence) allows(a address) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; f != nil; f = f.parent {
		if slices.Contains(f.allowed, a) || f.resolves && a.port == dnsPort {
			return true
		}
	}
	return false
}

// WatchFiles makes steps of the changes to files by the programs that this very
// branch starts from now on. It has no effect unless [SeesFiles].
func (f *Fence) WatchFiles(files Files) {
	files.Paths, files.Except = realPaths(files.Paths), realPaths(files.Except)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files = &files
}

// Start starts a program inside the fence.
func (f *Fence) Start(c process.Command, options process.TreeOptions) (*process.Tree, error) {
	return f.start(c, options)
}

// Refusals lists what was refused so far, each once, in order. It leaves out the
// system's own look-ups, and calls that came before the case's own server was up.
// So the list can shrink, and is final only when the programs have ended.
func (f *Fence) Refusals() (refusals []Refusal) {
	f.mechanism.flush()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.attempts {
		if !f.served[a.vacant] {
			refusals = append(refusals, a.Refusal)
		}
	}
	return refusals
}

// Close frees what the fence and all its branches hold. Refusals still works.
func (f *Fence) Close() { f.mechanism.close() }

func (f *Fence) refuse(r Refusal, vacant place) {
	const most = 1000
	r.By = f.name
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.attempts, func(a attempt) bool { return a.Protocol == r.Protocol && a.Address == r.Address })
	switch {
	case i >= 0 && vacant == place{}:
		f.attempts[i].vacant = vacant
	case i < 0 && len(f.attempts) < most:
		f.attempts = append(f.attempts, attempt{r, vacant})
	}
}

// canonical gives the one spelling of an address to connect to.
func canonical(ip netip.Addr) netip.Addr {
	switch ip = ip.Unmap().WithZone(""); ip {
	case netip.IPv4Unspecified():
		return loopback4
	case netip.IPv6Unspecified():
		return loopback6
	}
	return ip
}
