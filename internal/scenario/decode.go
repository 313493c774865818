package scenario

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/oncecheck/oncecheck/nemesis"
)

// These bound the values, and the text in them, that aliases can add to a file.
const (
	maxAliased      = 100_000
	maxAliasedBytes = 4 << 20
)

// maxKeys bounds one mapping, such as a process's variables.
const maxKeys = 100_000

// decoder fills a struct from parsed YAML. The library's own decoder would do
// for a correct file; this one is for the others. It knows each key's line and
// its valid neighbours, and refuses what the library would guess at.
type decoder struct {
	source
	// anyWords lifts the limit on words, for a file that a run has stored.
	anyWords bool
	// aliases is the number of aliases being expanded, and aliased counts the
	// values that any have stood for, with their aliasedBytes.
	aliases, aliased, aliasedBytes int
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value, key string) error {
	node, leave, err := d.enter(node, key)
	if err != nil {
		return err
	}
	defer leave()
	if node.ShortTag() == "!!null" {
		return nil
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, into.Elem(), key)
	case reflect.Struct, reflect.Map:
		return d.mapping(node, into, key)
	case reflect.Slice:
		return d.list(node, into, key)
	}
	if node.Kind != yaml.ScalarNode {
		return d.errorf(key, "expected one value here, not a list or a mapping")
	}
	if err := setScalar(into, textOf(node, into.Type())); err != nil {
		return d.errorf(key, "%v", err)
	}
	return nil
}

// textOf keeps every space of free text, and trims words and numbers. Text folded
// with ">" is one line that was too long to type, so it gets no line break.
func textOf(node *yaml.Node, as reflect.Type) string {
	switch {
	case as != reflect.TypeFor[string]():
		return strings.TrimSpace(node.Value)
	case node.Style&yaml.FoldedStyle != 0:
		return strings.TrimSuffix(node.Value, "\n")
	default:
		return node.Value
	}
}

// enter follows an alias, within the limits. Call leave when done with the node.
func (d *decoder) enter(node *yaml.Node, key string) (_ *yaml.Node, leave func(), _ error) {
	const maxDepth = 16
	depth := d.aliases
	if node.Kind == yaml.AliasNode {
		node = node.Alias
		d.aliases++
	}
	if d.aliases > 0 {
		d.aliased++
		d.aliasedBytes += len(node.Value)
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			d.aliasedBytes += len(node.Content[i].Value)
		}
	}
	if d.aliasedBytes > maxAliasedBytes {
		return nil, nil, d.errorf(key, "aliases expand to more than %d MiB of text", maxAliasedBytes>>20)
	}
	if d.aliased > maxAliased || d.aliases > maxDepth {
		return nil, nil, d.errorf(key, "aliases expand to more than %d values or %d levels", maxAliased, maxDepth)
	}
	return node, func() { d.aliases = depth }, nil
}

// list reads a sequence. A single value stands for a list of one.
func (d *decoder) list(node *yaml.Node, into reflect.Value, key string) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	if len(items) > nemesis.MaxFaults {
		return d.errorf(key, "a list may have %d entries, not %d", nemesis.MaxFaults, len(items))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		itemKey := fmt.Sprintf("%s[%d]", key, i)
		d.lines[itemKey] = item.Line
		if item.ShortTag() == "!!null" {
			return d.errorf(itemKey, "this entry is empty")
		}
		if err := d.decode(item, into.Index(i), itemKey); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node *yaml.Node, into reflect.Value, key string) error {
	if node.Kind != yaml.MappingNode {
		return d.errorf(key, `expected lines of "key: value" here`)
	}
	if keys := len(node.Content) / 2; keys > maxKeys {
		return d.errorf(key, "a mapping may have %d keys, not %d", maxKeys, keys)
	}
	pairs := slices.Collect(slices.Chunk(node.Content, 2))
	for _, pair := range pairs {
		if pair[0].Value == "<<" {
			if err := d.merge(pair[1], into, key); err != nil {
				return err
			}
		}
	}
	seen := map[string]int{}
	for _, pair := range pairs {
		name := pair[0].Value
		if name == "<<" {
			continue
		}
		path := strings.TrimPrefix(key+"."+clip(name), ".")
		d.lines[path] = pair[0].Line
		if strings.Contains(name, noBreakSpace) {
			return d.errorf(path, noBreakSpaceProblem)
		}
		if first, twice := seen[name]; twice {
			return d.errorf(path, "already set on line %d", first)
		}
		seen[name] = pair[0].Line
		if err := d.entry(name, pair[1], into, path); err != nil {
			return err
		}
	}
	return nil
}

// merge applies YAML's "<<", in which the first of several mappings wins.
func (d *decoder) merge(node *yaml.Node, into reflect.Value, key string) error {
	node, leave, err := d.enter(node, key)
	if err != nil {
		return err
	}
	defer leave()
	if node.Kind != yaml.SequenceNode {
		return d.mapping(node, into, key)
	}
	for _, item := range slices.Backward(node.Content) {
		if err := d.merge(item, into, key); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) entry(name string, node *yaml.Node, into reflect.Value, path string) error {
	if _, ok := into.Interface().(Declared); ok {
		return d.declaredEntry(name, node, into, path, nil)
	}
	if into.Kind() == reflect.Map {
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		value := reflect.New(into.Type().Elem()).Elem()
		if outcome, ok := value.Addr().Interface().(*Outcome); ok {
			*outcome, name = defaults().Expect.Outcome, strings.ToLower(name)
		}
		err := d.decode(node, value, path)
		into.SetMapIndex(reflect.ValueOf(name), value)
		return err
	}
	var valid []string
	var declared reflect.Value
	for _, field := range reflect.VisibleFields(into.Type()) {
		switch key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key {
		case "":
			if field.Type.Implements(reflect.TypeFor[Declared]()) {
				declared = into.FieldByIndex(field.Index)
			}
		case name:
			return d.decode(node, into.FieldByIndex(field.Index), path)
		default:
			valid = append(valid, key)
		}
	}
	return d.declaredEntry(name, node, declared, path, valid)
}

// declaredEntry reads into a [Declared] mapping, if there is one. valid lists the
// other keys that could have stood there.
func (d *decoder) declaredEntry(name string, node *yaml.Node, into reflect.Value, path string, valid []string) error {
	var types map[string]reflect.Type
	if into.IsValid() {
		types = into.Interface().(Declared).Types()
	}
	if types[name] == nil {
		return d.errorf(path, "unknown key%s", suggest(name, append(valid, slices.Sorted(maps.Keys(types))...)))
	}
	value := reflect.New(types[name]).Elem()
	if err := d.decode(node, value, path); err != nil || node.ShortTag() == "!!null" {
		return err
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	into.SetMapIndex(reflect.ValueOf(name), value)
	return nil
}

func setScalar(into reflect.Value, text string) error {
	if e, fixed := enumOf(into.Type()); fixed {
		word, err := Choose(e.what, text, e.words)
		into.SetString(word)
		return err
	}
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *string:
		*target = text
	case *bool:
		if yaml.Load([]byte(strings.ToLower(text)), target) != nil {
			return fmt.Errorf("%q is neither true nor false", clip(text))
		}
	case *time.Duration:
		var err error
		*target, err = ParseDuration(text)
		return err
	case *float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !(number >= 0) || math.IsInf(number, 0) {
			return fmt.Errorf("%q is not a number from 0 up, such as 100 or 0.5", clip(text))
		}
		*target = number
	default:
		number, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || (into.CanInt() && number > math.MaxInt32) {
			return fmt.Errorf("%q is not a whole number from 0 to %d, written without separators", clip(text), math.MaxInt32)
		}
		into.Set(reflect.ValueOf(number).Convert(into.Type()))
	}
	return nil
}

// ParseDuration reads a length of time such as "1.5s" or "200 ms".
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if _, notNumber := strconv.ParseFloat(text, 64); err != nil && notNumber == nil {
		return 0, fmt.Errorf("%q has no unit: write %[2]ss for seconds or %[2]sms for milliseconds", clip(text), clip(text))
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a length of time, such as 500ms, 1.5s or 10m", clip(text))
	}
	if d < 0 {
		return 0, errors.New("a length of time cannot be negative")
	}
	return d, nil
}
