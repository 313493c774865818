package verify

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/subject"
)

const (
	// shortLease keeps the wait for a redelivery short.
	shortLease = 2 * time.Second
	// outputLease outlasts any wait of ours between a delivery and its ack.
	outputLease = 5 * time.Minute
	// manyDeliveries keeps the sweep's own faults from dead-lettering a message.
	manyDeliveries = 100
)

// Options are the choices that no file makes.
type Options struct {
	runner.Where
	// ExistingDatabase is a PostgreSQL URL or an SQLite file to use in place of
	// throw-away databases. It may hold a password.
	ExistingDatabase string
	// Cases holds patterns for the names of the only cases to run.
	Cases []string
	// FailFast ends the sweep at its first failure.
	FailFast bool
}

// Prepare checks a spec against this machine. It starts nothing and writes nothing.
func Prepare(ctx context.Context, spec Spec, options Options) (*Run, error) {
	if process.ErrUnsupported != nil {
		return nil, fmt.Errorf("testing a consumer %w; use WSL", process.ErrUnsupported)
	}
	r := &Run{Spec: spec, Options: options, id: strings.ToLower(cryptorand.Text()[:10]), numberBase: rand.Int64N(firstNumber)}
	r.turns = make(subject.Turns, runtime.GOMAXPROCS(0))
	if r.Seed == nil {
		r.Seed = new(1 + rand.Uint64N(999_999))
	}
	for _, step := range []func(context.Context) error{
		r.noteExistingDatabase, func(context.Context) error { return r.validate() }, r.settleQueues, r.chooseServer, r.chooseDatabase,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.collectSecrets(&r.secrets)
	r.chooseParallel()
	return r, nil
}

func (r *Run) noteExistingDatabase(context.Context) error {
	if r.ExistingDatabase == "" {
		if r.Database.Existing {
			return r.errorf("database.existing", "this test doubles effects in a database of yours, which has to be named each time, with --existing-database")
		}
		return nil
	}
	if len(r.Setup) > 0 {
		return r.errorf("setup", "set-up commands are written for throw-away databases, and could wipe yours: leave them out to use --existing-database")
	}
	kind := sqlite
	if strings.Contains(r.ExistingDatabase, "://") {
		kind = postgres
	}
	if r.Database.Schema != "" {
		r.note("The schema is not applied, since an existing database is only read.")
	}
	r.Database = Database{Kind: kind, Existing: true}
	return nil
}

// settleQueues fills in the defaults that suit a test of a foreign consumer.
func (r *Run) settleQueues(context.Context) (err error) {
	r.adapter, _ = servers.AdapterFor(r.Broker)
	r.protocol = servers.ProtocolFor(r.Broker)
	plain, _, _ := r.adapter.Resolve(adapters.Queue{Name: "q"}) // Every broker has defaults.
	if plain.Lease > 0 {
		r.leaseIsOurs = r.Queue.Lease == 0
		r.Queue.Lease = cmp.Or(r.Queue.Lease, shortLease)
	}
	if plain.DeadLetters || r.Queue.DeadLetters && plain.Lease > 0 {
		r.Queue.MaxDeliveries = cmp.Or(r.Queue.MaxDeliveries, manyDeliveries)
	}
	if _, r.contract, err = r.resolveQueue("queue", r.Queue, "q"); err != nil || !r.hasOutput() {
		return err
	}
	if plain.Lease > 0 {
		r.Output.Lease = cmp.Or(r.Output.Lease, outputLease)
	}
	_, output, err := r.resolveQueue("output", r.Output, "q")
	r.outputOrdered = output.Ordered
	return err
}

// resolveQueue returns the queue at a key of the spec, under its own name if it has one.
func (r *Run) resolveQueue(key string, q Queue, name string) (adapters.Queue, history.Contract, error) {
	settings := adapters.Queue{
		Name: cmp.Or(q.Name, name), Type: strings.ToLower(q.Type), Lease: q.Lease, Deduplicate: q.Deduplicate,
		DeadLetters: q.DeadLetters, MaxDeliveries: q.MaxDeliveries,
		Exchange: q.Exchange, ExchangeType: strings.ToLower(q.ExchangeType), Binding: q.Binding,
	}
	if declarer, ok := r.adapter.(adapters.Declared); ok && q.MaxDeliveries == 0 {
		settings.Type = cmp.Or(settings.Type, declarer.DeclaredType())
	}
	queue, contract, err := r.adapter.Resolve(settings)
	if setting, ok := errors.AsType[*adapters.SettingError](err); ok {
		err = r.errorf(strings.Replace(setting.Key, "queue", key, 1), "%s", setting.Problem)
	}
	return queue, contract, err
}

func (r *Run) chooseServer(ctx context.Context) (err error) {
	if replicas := r.Server.Replicas; replicas != nil {
		// Two idle instances race for a message only if a claim is slow.
		replicas.Lag, r.Instances = cmp.Or(replicas.Lag, time.Second), max(r.Instances, 2)
	}
	spec := servers.Spec{
		Broker: r.Broker, Runtime: cmp.Or(r.Runtime, servers.Auto), Endpoint: r.Endpoint,
		Name: r.Server.Name, Image: r.Server.Image, Bugs: r.Server.Bugs, Replicas: r.Server.Replicas, Seed: *r.Seed,
	}
	// A server that is configured from this queue is of no use, whatever it holds.
	spec.Queue, _, _ = r.adapter.Resolve(adapters.Queue{Name: "oncecheck-" + r.id, Type: strings.ToLower(r.Queue.Type)})
	if r.Host, err = servers.Choose(ctx, spec); err == nil && r.Host.OneQueue() {
		if spec.Runtime != servers.Auto {
			return &scenario.Error{Key: "--runtime", Problem: r.Host.Name + " gets its one queue when it starts, but each case needs its own: use builtin, or --endpoint"}
		}
		spec.Runtime = servers.Builtin
		r.Host, err = servers.Choose(ctx, spec)
	}
	if err != nil {
		return err
	}
	if r.Host.Encrypted() {
		return &scenario.Error{Key: "--endpoint", Problem: "the consumer's steps can be read only on a plain connection, and this one has TLS"}
	}
	r.Notes = append(r.Notes, r.Host.Notes...)
	return nil
}

func (r *Run) chooseDatabase(ctx context.Context) (err error) {
	switch {
	case r.Database.Kind == postgres:
		spec := servers.Spec{Broker: servers.Postgres, Runtime: servers.Auto, Endpoint: r.ExistingDatabase, Scratch: true}
		if r.Runtime == servers.Native && !r.Database.Existing {
			spec.Runtime = servers.Native
		}
		host, err := servers.Choose(ctx, spec)
		if bad, ok := errors.AsType[*servers.SpecError](err); ok && r.Database.Existing {
			return &scenario.Error{Key: "--existing-database", Problem: bad.Problem}
		}
		r.databaseHost = &host
		return err
	case r.Database.Existing:
		path, err := filepath.Abs(r.ExistingDatabase)
		if _, missing := os.Stat(path); err != nil || missing != nil {
			return &scenario.Error{Key: "--existing-database", Problem: "this is neither a postgres:// URL nor the path of an SQLite file"}
		}
		r.newDatabase = func(context.Context, string) (subject.Database, error) { return subject.ExistingSQLite(path), nil }
	case r.Database.Kind == sqlite:
		r.newDatabase = func(ctx context.Context, dir string) (subject.Database, error) {
			return subject.NewSQLite(ctx, filepath.Join(dir, "consumer.db"), r.Database.Schema)
		}
	}
	return nil
}

// chooseParallel runs the cases side by side, unless they share something.
func (r *Run) chooseParallel() {
	// Cases mostly wait for leases to end.
	const perProcessor, most = 8, 32
	r.parallel = cmp.Or(r.Sweep.Parallel, max(min(perProcessor*runtime.GOMAXPROCS(0), most)/r.Instances, 1))
	named := func(q Queue) bool { return q.Name != "" || q.Exchange != "" }
	var shared string
	switch {
	case r.Database.Existing:
		shared = "your database"
	case (named(r.Queue) || named(r.Output)) && r.Host.Runtime != servers.Builtin:
		shared = "the names of their queues"
	case r.Sweep.Parallel == 0 && slices.ContainsFunc(r.Effects, func(e Effect) bool { return e.Total && e.Command != "" }):
		shared = "the total that a command prints (set sweep.parallel if each has its own)"
	default:
		return
	}
	r.parallel = 1
	r.note("The cases run one after another, since they share " + shared + ".")
}
