package suite

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// Select returns the scenarios that the patterns name: files, or bundled
// scenarios by name or wildcard. No pattern means all bundled ones. A wildcard
// passes over those that cannot use the runtime.
func Select(patterns []string, runtime servers.Runtime) ([]scenario.Scenario, error) {
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	var names []string
	var selected []scenario.Scenario
	for _, pattern := range patterns {
		matches := []string{pattern}
		_, notFile := os.Stat(pattern)
		wildcard := notFile != nil && strings.ContainsAny(pattern, "*?[")
		if wildcard {
			matches = slices.DeleteFunc(scenario.Names(), func(name string) bool {
				match, _ := path.Match(pattern, name)
				return !match
			})
		}
		usable := false
		for _, name := range matches {
			s, err := scenario.Load(name)
			if err != nil {
				return nil, err
			}
			if wildcard && !s.Allows(runtime) {
				continue
			}
			if usable = true; !slices.Contains(names, name) {
				names, selected = append(names, name), append(selected, s)
			}
		}
		if !usable {
			return nil, &scenario.Error{File: pattern, Problem: fmt.Sprintf("matches no bundled scenario that can use the %s runtime", runtime)}
		}
	}
	return selected, nil
}
