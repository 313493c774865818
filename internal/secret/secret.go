// Package secret keeps credentials out of what is shown or stored.
package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[secret]"

const (
	words = `(?:passw(?:or)?d|passphrase|secret|token|credential|authorization|(?:api|access|private|signing)[_-]?key|access_?signature|connection[_-]?string)`
	// shortest keeps values such as "1" from being masked everywhere.
	shortest = 4
)

var (
	name = regexp.MustCompile(`(?i)` + words + `|_(?:pass|pwd|key)$`)
	// written matches a URL's password, whole or cut short by an ellipsis, or the
	// value of a flag or an assignment that is named like a secret. A variable in
	// its place is none. Groups 2 and 5 are the secret, and the others surround it.
	written = regexp.MustCompile(`(?i)(://[^\s:/@]*:)([^\s$][^\s"]*)(@|…)|(` + words + `[\w-]*=["']?|--[\w-]*` + words + `\s+["']?)([^\s;&"'$-][^\s;&"']*)`)
)

// IsName says whether a variable or a header is named like a secret.
func IsName(text string) bool { return name.MatchString(text) }

// Hide masks the secrets that can be told by how they are written.
func Hide(text string) string { return written.ReplaceAllString(text, "$1$4"+Mask+"$3") }

// Set holds known secrets. Its zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	values []string
}

// Add adds values.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if len(value) >= shortest && !slices.Contains(s.values, value) {
			s.values = append(s.values, value)
		}
	}
	// One may be part of another.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// AddURL adds a URL's password.
func (s *Set) AddURL(u *url.URL) {
	password, _ := u.User.Password()
	s.Add(password, url.QueryEscape(password), u.Query().Get("password"))
}

// AddWritten adds those that [Hide] finds in a text.
func (s *Set) AddWritten(text string) {
	for _, match := range written.FindAllStringSubmatch(text, -1) {
		s.Add(match[2], match[5])
	}
}

// HideKnown masks the secrets of the set.
func (s *Set) HideKnown(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, Mask)
	}
	return text
}

// Hide masks those, and the ones that [Hide] does.
func (s *Set) Hide(text string) string { return Hide(s.HideKnown(text)) }
