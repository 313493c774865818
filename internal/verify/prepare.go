package verify

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/subject"
)

// Options are the choices that no file makes.
type Options struct {
	servers.Where
	// ExistingDatabase is the URL or the file of a database to use in place of
	// throw-away databases. It may hold a password.
	ExistingDatabase string
	// ExistingStores names those of the file's stores that hold the user's own data.
	ExistingStores []string
	// Cases holds patterns for the names of the only cases to run.
	Cases []string
	// FailFast ends the sweep at its first failure.
	FailFast bool
	// Quick leaves out what a correct consumer can pass only after a long wait.
	Quick bool
	// Strict lets an advisory fail the run.
	Strict bool
	// NoFence lets the consumer reach whatever it likes.
	NoFence bool
	// LongWait, if set, takes the place of [LongWait]. Only our own tests, which know
	// their consumers, may shorten it.
	LongWait time.Duration
}

// flags returns those that a replay of one case needs again.
func (o Options) flags() (flags []string) {
	for _, name := range o.ExistingStores {
		flags = append(flags, "--existing-store", name)
	}
	if o.NoFence {
		flags = append(flags, "--no-fence")
	}
	return flags
}

// Prepare checks a spec against this machine. It starts nothing and writes nothing.
func Prepare(ctx context.Context, spec Spec, options Options) (*Run, error) {
	if process.ErrUnsupported != nil {
		return nil, fmt.Errorf("testing a consumer %w; use WSL", process.ErrUnsupported)
	}
	r := &Run{Spec: spec, Options: options, id: strings.ToLower(cryptorand.Text()[:10]), numberBase: rand.Int64N(firstNumber)}
	r.turns = make(subject.Turns, runtime.GOMAXPROCS(0))
	r.LongWait = cmp.Or(r.LongWait, LongWait)
	if r.Seed == nil {
		r.Seed = new(1 + rand.Uint64N(999_999))
	}
	for _, step := range []func(context.Context) error{
		r.noteExistingDatabase, func(context.Context) error { return r.validate() }, r.settleQueues, r.chooseServer, r.chooseStores,
		r.checkExistingStores, r.checkFence,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	r.collectSecrets(&r.secrets)
	r.chooseParallel()
	return r, nil
}

// resolveQueues returns the consumer's queue, and then its output queue if it has
// one. Each has its own name if the file gives it one.
func (r *Run) resolveQueues(name string) ([]adapters.Queue, error) {
	queue, err := r.resolveQueue("queue", r.Queue, name)
	if err != nil || !r.hasOutput() {
		return []adapters.Queue{queue}, err
	}
	output, err := r.resolveQueue("output", r.Output, name+"-out")
	return []adapters.Queue{queue, output}, err
}

func (r *Run) resolveQueue(key string, q Queue, name string) (adapters.Queue, error) {
	settings := q.Settings.Settings()
	if declarer, ok := r.service.Broker.Adapter.(adapters.Declared); ok && !settings.Has(adapters.MaxDeliveries) && !settings.Has(adapters.Type) {
		settings[adapters.Type] = declarer.DeclaredType()
	}
	queue, err := r.service.Broker.Resolve(cmp.Or(q.Name, name), settings)
	if setting, ok := errors.AsType[*adapters.SettingError](err); ok {
		return queue, r.errorf(strings.Replace(setting.Key, "queue", key, 1), "%s", setting.Problem)
	}
	if len(queue.Subscriptions) > 0 || settings.Has(adapters.MaxLength) || settings.Has(adapters.Expiry) {
		return queue, r.errorf(key, "a consumer is tested on one queue that keeps every message; limits and fan-out are for checker run")
	}
	return queue, err
}
