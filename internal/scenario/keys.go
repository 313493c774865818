package scenario

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Keys returns the settings that shape a run, each under the key that
// [ParseAxis] takes. What only names or judges the run is left out.
func (s Scenario) Keys() (map[string]string, error) {
	root, err := s.tree()
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	for pair := range slices.Chunk(root.Content, 2) {
		if !slices.Contains([]string{"version", "name", "description", "broker", "runtimes", "guarantee", "seed", "expect"}, pair[0].Value) {
			flatten(keys, pair[0].Value, pair[1])
		}
	}
	return keys, nil
}

// flatten goes down through mappings, and keeps each entry of a list whole.
func flatten(into map[string]string, key string, node *yaml.Node) {
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			flatten(into, key+"."+pair[0].Value, pair[1])
		}
	case yaml.SequenceNode:
		for i, entry := range node.Content {
			into[fmt.Sprintf("%s[%d]", key, i)] = oneLine(entry)
		}
	default:
		into[key] = node.Value
	}
}

// oneLine writes a value for people to read.
func oneLine(node *yaml.Node) string {
	parts := make([]string, len(node.Content))
	for i, child := range node.Content {
		parts[i] = oneLine(child)
	}
	switch node.Kind {
	case yaml.MappingNode:
		var pairs []string
		for pair := range slices.Chunk(parts, 2) {
			pairs = append(pairs, strings.Join(pair, ": "))
		}
		return "{" + strings.Join(pairs, ", ") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return node.Value
	}
}

// tree returns the scenario as parsed YAML, which shares nothing with it.
func (s Scenario) tree() (*yaml.Node, error) {
	text, err := s.YAML()
	if err != nil {
		return nil, err
	}
	return newDecoder(s.source.file).document(text)
}
