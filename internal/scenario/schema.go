package scenario

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

// Schema describes a scenario file as a JSON Schema, for editors. It knows the
// keys, the types and the fixed words; ranges, and what suits which broker, are
// left to [Scenario.Resolve].
func Schema() *jsonschema.Schema {
	schema := reflectSchema(reflect.TypeFor[Scenario]())
	schema.Version, schema.Title = jsonschema.Version, "Oncecheck scenario, format "+strconv.Itoa(Version)
	schema.Properties.Set("broker", enum(catalog.Brokers()))
	schema.Properties.Set("extends", enum(Names()))
	schema.Properties.Value("version").Maximum = json.Number(strconv.Itoa(Version))
	return schema
}

func reflectSchema(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: asWritten,
	}
	schema := reflector.ReflectFromType(t)
	schema.Version = ""
	return schema
}

// asWritten describes the types that a file spells otherwise than Go holds them.
func asWritten(t reflect.Type) *jsonschema.Schema {
	switch reflect.Zero(t).Interface().(type) {
	case time.Duration:
		return &jsonschema.Schema{
			Type: "string", Pattern: `^(([0-9]+\.?[0-9]*|\.[0-9]+) *(ns|us|µs|ms|s|m|h) *)+$`,
			Description: "A length of time with its unit, such as 500ms, 1.5s or 10m",
		}
	case int, uint64:
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	case float64:
		return &jsonschema.Schema{Type: "number", Minimum: "0"}
	case checkers.Verdict:
		return enum(checkers.Verdicts())
	}
	if e, fixed := enumOf(t); fixed {
		return enum(e.words)
	}
	if declared, ok := reflect.Zero(t).Interface().(Declared); ok {
		schema := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
		types := declared.Types()
		for _, key := range slices.Sorted(maps.Keys(types)) {
			schema.Properties.Set(key, reflectSchema(types[key]))
		}
		return schema
	}
	if t.Kind() != reflect.Slice {
		return nil
	}
	// A single value stands for a list of one.
	item := reflectSchema(t.Elem())
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: item}, item}}
}

func enum[T any](words []T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, word := range words {
		schema.Enum = append(schema.Enum, word)
	}
	return schema
}
