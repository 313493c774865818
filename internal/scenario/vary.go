package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Setting is one value for one key of a scenario.
type Setting struct {
	// Key is a path such as "queue.lease" or "nemesis.faults[0].for".
	Key   string
	text  string
	value *yaml.Node
}

func (s Setting) String() string { return s.Key + "=" + s.text }

var keyPath = regexp.MustCompile(`^[\w-]+(\.[\w-]+|\[\d{1,6}\])*$`)

// ParseAxis reads the values that one key is to take, as in "queue.lease=1s,2s".
// They are the items of a YAML list, so one may be a list or a mapping itself.
func ParseAxis(text string) ([]Setting, error) {
	key, values, _ := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	switch {
	case !keyPath.MatchString(key) || strings.TrimSpace(values) == "":
		return nil, fmt.Errorf("%q is not a key and its values, such as queue.lease=1s,2s", clip(text))
	case key == "seed":
		return nil, errors.New("a matrix cannot set the seed: use --seed and --seeds")
	case key == "extends" || key == "version":
		return nil, fmt.Errorf("a matrix cannot set %s, which is about the file", key)
	}
	list, err := newDecoder(key).document([]byte("[" + values + "]"))
	if err != nil {
		return nil, err
	}
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return nil, fmt.Errorf("%s needs a list of values, set apart by commas", key)
	}
	var axis []Setting
	seen := map[string]bool{}
	for _, value := range list.Content {
		setting := Setting{key, oneLine(value), value}
		if seen[setting.text] {
			return nil, fmt.Errorf("%s is given twice", clip(setting.String()))
		}
		axis, seen[setting.text] = append(axis, setting), true
	}
	return axis, nil
}

// With returns the scenario with other settings, read by the rules of a file.
// Its errors are of type [*Error].
func (s Scenario) With(settings ...Setting) (Scenario, error) {
	if len(settings) == 0 {
		return s, nil
	}
	root, err := s.tree()
	if err != nil {
		return Scenario{}, err
	}
	d := newDecoder(s.source.file)
	varied := defaults()
	varied.source = source{s.source.file, map[string]int{}}
	maps.Copy(varied.source.lines, s.source.lines)
	for _, setting := range settings {
		if problem := put(root, strings.FieldsFunc(setting.Key, func(r rune) bool { return strings.ContainsRune(".[]", r) }), setting.value); problem != "" {
			return Scenario{}, &Error{File: d.file, Key: setting.Key, Problem: problem}
		}
		// A key that has a line counts as written.
		varied.source.lines[setting.Key] = max(varied.source.lines[setting.Key], 1)
	}
	if err := d.decode(root, reflect.ValueOf(&varied).Elem(), ""); err != nil {
		return Scenario{}, Unplaced(err)
	}
	return varied, nil
}

// Unplaced takes the line out of a mistake in a scenario that [Scenario.With]
// made, since no file holds that scenario.
func Unplaced(err error) error {
	if mistake, ok := err.(*Error); ok { //nolint:errorlint // One that is wrapped has been put into words.
		return &Error{File: mistake.File, Key: mistake.Key, Problem: mistake.Problem}
	}
	return err
}

// put sets the value at a path below a node, and returns what keeps it from that.
func put(node *yaml.Node, path []string, value *yaml.Node) (problem string) {
	var slot **yaml.Node
	switch index, notNumber := strconv.Atoi(path[0]); {
	case node.Kind == yaml.SequenceNode && notNumber != nil:
		return "this is a list: name one of its entries, as in [0]"
	case notNumber == nil && (node.Kind != yaml.SequenceNode || index < 0 || index >= len(node.Content)):
		return fmt.Sprintf("the scenario has no entry [%d] there", index)
	case notNumber == nil:
		slot = &node.Content[index]
	case node.Kind != yaml.MappingNode:
		return "there are no keys below one value"
	default:
		at := 0
		for at < len(node.Content) && node.Content[at].Value != path[0] {
			at += 2
		}
		if at == len(node.Content) {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: path[0]}, &yaml.Node{Kind: yaml.MappingNode})
		}
		slot = &node.Content[at+1]
	}
	if len(path) == 1 && (value.Kind != yaml.MappingNode || (*slot).Kind != yaml.MappingNode || node.Kind == yaml.SequenceNode) {
		*slot = value
		return ""
	}
	// The node may be another setting's value, which other scenarios share.
	below := **slot
	below.Content, *slot = slices.Clone(below.Content), &below
	if len(path) > 1 {
		return put(&below, path[1:], value)
	}
	// A mapping changes only the keys that it names, as in a file that extends another.
	for pair := range slices.Chunk(value.Content, 2) {
		problem = cmp.Or(problem, put(&below, []string{pair[0].Value}, pair[1]))
	}
	return problem
}
