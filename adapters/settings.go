package adapters

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Settings holds what a file says of a queue and its clients, by key. Each
// adapter reads them into a type of its own, whose fields name their keys in a
// "setting" tag. A zero value asks for the adapter's default.
type Settings map[string]any

// Keys that mean the same to every broker that has them.
const (
	Type          = "queue.type"           // string
	Lease         = "queue.lease"          // time.Duration
	Deduplicate   = "queue.deduplicate"    // bool
	DeadLetters   = "queue.dead_letters"   // bool
	MaxDeliveries = "queue.max_deliveries" // int
	MaxLength     = "queue.max_length"     // int
	Expiry        = "queue.expiry"         // time.Duration
	Prefetch      = "consumers.prefetch"   // int

	// These are true if a file gives the key that value.
	NoConfirms = "producers.confirms=false"
	Transient  = "producers.persistent=false"
	AutoAck    = "consumers.ack=auto"
)

// With returns the settings with some changed.
func (s Settings) With(changes Settings) Settings {
	changed := Settings{}
	maps.Copy(changed, s)
	maps.Copy(changed, changes)
	return changed
}

// Has says whether a key is set to anything but its zero value.
func (s Settings) Has(key string) bool { return s[key] != nil && !reflect.ValueOf(s[key]).IsZero() }

// Keys holds the fields of an adapter's settings, by key.
type Keys map[string]reflect.StructField

// KeysOf returns the keys of a type of settings.
func KeysOf[Own any]() Keys {
	keys := Keys{}
	for field := range reflect.TypeFor[Own]().Fields() {
		if key := field.Tag.Get("setting"); key != "" {
			keys[key] = field
		}
	}
	return keys
}

// Under lists the keys of one section, such as "queue", without that prefix.
func (k Keys) Under(section string) (names []string) {
	for _, key := range slices.Sorted(maps.Keys(k)) {
		if name, ok := strings.CutPrefix(key, section+"."); ok {
			names = append(names, name)
		}
	}
	return names
}

// Decode reads settings into a broker's own type, and refuses any that it lacks.
func Decode[Own any](broker string, settings Settings) (own Own, _ error) {
	keys := KeysOf[Own]()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		field, known := keys[key]
		value := reflect.ValueOf(settings[key])
		switch key, choice, isChoice := strings.Cut(key, "="); {
		case !value.IsValid() || value.IsZero():
		case known && value.Type() == field.Type:
			reflect.ValueOf(&own).Elem().FieldByIndex(field.Index).Set(value)
		case known:
			return own, BadSetting(key, "%s takes a %v here, not a %v", broker, field.Type, value.Type())
		case isChoice:
			return own, BadSetting(key, "this cannot be %s on %s", choice, broker)
		case strings.HasPrefix(key, "queue."):
			return own, BadSetting(key, "%s has no such setting; it takes %s", broker, strings.Join(keys.Under("queue"), ", "))
		default:
			return own, BadSetting(key, "%s has no such setting", broker)
		}
	}
	return own, nil
}

// SettingError says that a broker cannot do what a file asks.
type SettingError struct {
	// Key is the setting's path in a scenario, such as "queue.lease".
	Key     string
	Problem string
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Problem }

// BadSetting returns a [*SettingError] for the setting at key.
func BadSetting(key, format string, args ...any) error {
	return &SettingError{Key: key, Problem: fmt.Sprintf(format, args...)}
}
