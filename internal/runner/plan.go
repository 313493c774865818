package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/abandoned"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/nemesis"
)

// Plan is a run that has been checked in full, but not begun.
type Plan struct {
	scenario.Resolved
	// ID is unique to the run. Its queue and its messages carry it.
	ID   string
	Host servers.Choice
	// DatabaseHost is the server of each database, if the effects need PostgreSQL.
	DatabaseHost servers.Choice
	Schedule     nemesis.Schedule
	// Notes tell the user of choices that were made for them.
	Notes []string
}

// Prepare checks a scenario against this machine and schedules its faults. It
// starts nothing and writes nothing.
func Prepare(ctx context.Context, s scenario.Scenario, where servers.Where) (p Plan, err error) {
	p.ID = strings.ToLower(rand.Text()[:10])
	if p.Resolved, err = s.Resolve("oncecheck-" + p.ID); err != nil {
		return Plan{}, err
	}
	p.Host, err = catalog.Choose(ctx, servers.Spec{
		Service: p.Broker, Runtime: cmp.Or(where.Runtime, servers.Auto), Allowed: p.Runtimes, Endpoint: where.Endpoint,
		Name: p.Server.Name, Image: p.Server.Image, Bugs: p.Server.Bugs, Replicas: p.Server.Replicas, Seed: *p.Seed,
		Nodes: p.Server.Nodes, Partitions: strings.ToLower(p.Server.Partitions),
		Queue: p.Settings, Connections: max(len(p.Cast.Clients()), drainConnections), Expiry: p.Duration + abandoned.Expiry,
	})
	if err != nil {
		return Plan{}, err
	}
	p.Notes = slices.Clone(p.Host.Notes)
	if err := p.chooseDatabases(ctx, where.Runtime); err != nil {
		return Plan{}, err
	}
	if err := p.checkProcessFaults(); err != nil {
		return Plan{}, err
	}

	faults := p.Nemesis
	if p.Host.Encrypted() {
		faults.Faults = slices.DeleteFunc(slices.Clone(faults.Faults), nemesis.Fault.Aimed)
		if left := len(p.Nemesis.Faults) - len(faults.Faults); left > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("The scenario's aimed faults (%d of %d) are left out: they cannot read an encrypted connection.", left, len(p.Nemesis.Faults)))
		}
	}
	var scale float64
	if p.Schedule, scale, err = faults.Schedule(*p.Seed, p.Duration, p.Cast); err != nil {
		return Plan{}, p.Errorf("nemesis", "%v", err)
	}
	if scale < 1 {
		needed := time.Duration(float64(p.Duration) / scale).Round(100 * time.Millisecond)
		p.Notes = append(p.Notes, fmt.Sprintf("The faults are shortened to %.0f%% of their length so that all fit in %v; in full they take %v.", 100*scale, p.Duration, needed))
	}
	if wait := rig.LeastDrain(p.Settings.Contract.Lease); wait > longDrain {
		p.Notes = append(p.Notes, fmt.Sprintf("The drain will take at least %v, since it has to wait out the lease.", wait))
	}
	return p, nil
}

// longDrain is a wait that the user would not expect unless told.
const longDrain = 10 * time.Second

// drainConnections is the drain's consumer and the sender of its sentinel.
const drainConnections = 2

// CanShare says whether the run can use a server beside other runs whose
// [servers.Choice.Identity] is the same.
func (p Plan) CanShare() bool {
	return p.Host.Shareable() && !p.hitsProcesses() && !p.Settings.FixedName
}

func (p Plan) hitsProcesses() bool {
	return slices.ContainsFunc(p.Schedule, func(f nemesis.Fault) bool { return f.Kind.Family() == nemesis.OnProcess })
}

func (p Plan) checkProcessFaults() error {
	for i, fault := range p.Nemesis.Faults {
		key := fmt.Sprintf("nemesis.faults[%d].kind", i)
		switch {
		case fault.Kind.Family() != nemesis.OnProcess:
		case len(fault.Target) > 0 && !slices.ContainsFunc(fault.Target, func(name string) bool { return !slices.Contains(p.DatabaseNodes(), name) }):
			// The run starts its databases itself, and they keep their data.
		case !p.Host.Controlled:
			return p.Errorf(key, "a %s fault needs a server that the run starts itself, not an external one", fault.Kind)
		case !p.Host.Durable && fault.Kind != nemesis.Pause && !fault.Permanent:
			return p.Errorf(key, "%s (%s runtime) keeps nothing over a restart, so a %s fault would only show that; use pause, or --runtime builtin",
				p.Host.Name, p.Host.Runtime, fault.Kind)
		}
	}
	return nil
}
