package scenario

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/workloads"
)

// Declared is a mapping whose keys are declared elsewhere. A struct may inline one.
type Declared interface {
	// Types returns the type of each key's value.
	Types() map[string]reflect.Type
}

// Queue holds a queue's settings by key. Each broker has its own, and chooses for
// those that are left out.
type Queue map[string]any

const queueSection = "queue"

// Types implements [Declared], with the keys of every broker.
func (Queue) Types() map[string]reflect.Type {
	keys, types := catalog.Keys(), map[string]reflect.Type{}
	for _, name := range keys.Under(queueSection) {
		types[name] = keys[queueSection+"."+name].Type
	}
	return types
}

// Settings returns the queue's settings as an adapter takes them.
func (q Queue) Settings() adapters.Settings {
	settings := adapters.Settings{}
	for name, value := range q {
		settings[queueSection+"."+name] = value
	}
	return settings
}

// With returns the queue with some settings changed, and without those that are zero.
func (q Queue) With(changes adapters.Settings) Queue {
	settings, changed := q.Settings().With(changes), Queue{}
	for key, value := range settings {
		if settings.Has(key) {
			changed[strings.TrimPrefix(key, queueSection+".")] = value
		}
	}
	return changed
}

func (r *Resolved) resolveQueue(name string) (err error) {
	settings := r.Queue.Settings().With(adapters.Settings{
		adapters.NoConfirms: !r.Producers.Confirms, adapters.Transient: !r.Producers.Persistent,
		adapters.AutoAck: r.Consumers.Ack == workloads.AckAuto, adapters.Prefetch: r.Consumers.Prefetch,
	})
	// To an adapter, zero means its default, which is not what a written 0 asks for.
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if reflect.ValueOf(settings[key]).CanInt() && !settings.Has(key) && r.source.lines[key] > 0 {
			return r.Errorf(key, "must be more than zero; leave it out for the default")
		}
	}
	r.Settings, err = r.Service.Broker.Resolve(name, settings)
	if setting, ok := errors.AsType[*adapters.SettingError](err); ok {
		return r.Errorf(setting.Key, "%s", setting.Problem)
	}
	if err != nil {
		return r.Errorf(queueSection, "%v", err)
	}
	// The stored scenario keeps these, so a later change of defaults spares it.
	r.Queue = r.Queue.With(adapters.Settings{adapters.Type: r.Settings.Type, adapters.Lease: r.Settings.Lease})
	if r.Settings.Grouped && r.Producers.Groups == 0 {
		r.Producers.Groups = 2
	}
	return nil
}
