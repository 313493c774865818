package verify

import (
	"cmp"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/oncecheck/oncecheck/internal/scenario"
)

const (
	hidden      = "[hidden]"
	secretWords = `(?:passw(?:or)?d|passphrase|secret|token|credential|authorization|(?:api|access|private|signing)[_-]?key|connection[_-]?string)`
	// shortestSecret keeps values such as "1" from being blanked out everywhere.
	shortestSecret = 4
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|_(?:pass|pwd|key)$`)
	// secretText matches a password in a URL, or the value of a flag or an
	// assignment that is named like a secret, unless it is a variable.
	secretText = regexp.MustCompile(`(?i)(://[^/\s:@]*:)([^\s/$][^\s/]*)(@)|(` + secretWords + `[\w-]*=["']?|--[\w-]*` + secretWords + `[\w-]*\s+["']?)([^\s;&"'$-][^\s;&"']*)`)
)

// secrets blanks out what must never be shown or stored.
type secrets struct {
	mu     sync.Mutex
	values []string
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if len(value) >= shortestSecret && !slices.Contains(s.values, value) {
			s.values = append(s.values, value)
		}
	}
	// One may be part of another.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s *secrets) addURL(u *url.URL) {
	password, _ := u.User.Password()
	s.add(password, url.QueryEscape(password), u.Query().Get("password"))
}

// addSpec adds those that the user wrote or passed on.
func (s *secrets) addSpec(spec *Spec) {
	for name, value := range spec.ownEnv() {
		if isSecret(name, value) {
			s.add(value)
		}
		s.addFrom(value)
	}
	for name, value := range spec.Message.Headers {
		if isSecretHeader(name, value) {
			s.add(value)
		}
	}
	s.addFrom(strings.Join(slices.Concat(spec.Command, spec.Setup), " "))
}

func (s *secrets) addFrom(text string) {
	for _, match := range secretText.FindAllStringSubmatch(text, -1) {
		s.add(match[2], match[5])
	}
}

func (s *secrets) hide(text string) string { return hidePatterns(s.hideKnown(text)) }

func (s *secrets) hideKnown(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, hidden)
	}
	return text
}

func hidePatterns(text string) string { return secretText.ReplaceAllString(text, "$1$4"+hidden+"$3") }

func isSecret(name, value string) bool {
	return secretText.MatchString(value) || secretName.MatchString(name) && value != "" && !reference.MatchString(value)
}

func isSecretHeader(name, value string) bool {
	return secretName.MatchString(name) && !placeholder.MatchString(value)
}

// withoutSecrets returns the spec as it may be stored.
func (s Spec) withoutSecrets() Spec {
	s.Env, s.Message.Headers = maps.Clone(s.Env), maps.Clone(s.Message.Headers)
	for name, value := range s.Env {
		if isSecret(name, value) {
			s.Env[name] = hidden
		}
	}
	for name, value := range s.Message.Headers {
		if isSecretHeader(name, value) {
			s.Message.Headers[name] = hidden
		}
	}
	s.Command, s.Setup, s.Effects = slices.Clone(s.Command), slices.Clone(s.Setup), slices.Clone(s.Effects)
	for i, word := range slices.Backward(s.Command) {
		s.Command[i] = hidePatterns(word)
		if flag := s.Command[max(i-1, 0)]; strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") && hidePatterns(flag+" "+word) != flag+" "+s.Command[i] {
			s.Command[i] = hidden
		}
	}
	for i := range s.Setup {
		s.Setup[i] = hidePatterns(s.Setup[i])
	}
	for i := range s.Effects {
		s.Effects[i].Command = hidePatterns(s.Effects[i].Command)
	}
	if s.SecretsFrom = ""; holdsHidden(s) {
		s.SecretsFrom = s.file
	}
	return s
}

func holdsHidden(value any) bool {
	text, _ := scenario.Dump(value) // These are plain values.
	return strings.Contains(string(text), hidden)
}

// restoreSecrets takes what is hidden in a stored spec from the user's own file.
func (s *Spec) restoreSecrets() error {
	if original, err := Load(s.SecretsFrom); err == nil {
		restore(&s.Command, original.Command)
		restore(&s.Setup, original.Setup)
		restore(&s.Effects, original.Effects)
		restore(&s.Env, original.Env)
		restore(&s.Message.Headers, original.Message.Headers)
	}
	if holdsHidden(s) {
		return s.errorf("", "a secret was left out of this run's settings, where it says %s: run your own checker verify command again, with --case", hidden)
	}
	return nil
}

// restore takes the original of a setting that has a secret hidden in it, if there is one.
func restore[T any](stored *T, original T) {
	if holdsHidden(*stored) && !reflect.ValueOf(original).IsZero() {
		*stored = original
	}
}
