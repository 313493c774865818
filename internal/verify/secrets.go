package verify

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
)

// collectSecrets adds those that the user wrote or passed on.
func (s *Spec) collectSecrets(into *secret.Set) {
	for name, value := range s.ownEnv() {
		if isSecret(name, value) {
			into.Add(value)
		}
		into.AddWritten(value)
	}
	for name, value := range s.Message.Headers {
		if isSecretHeader(name, value) {
			into.Add(value)
		}
	}
	into.AddWritten(strings.Join(slices.Concat(s.Command, s.Setup), " "))
}

func isSecret(name, value string) bool {
	return secret.Hide(value) != value || secret.IsName(name) && value != "" && !reference.MatchString(value)
}

func isSecretHeader(name, value string) bool {
	return secret.IsName(name) && !placeholder.MatchString(value)
}

// withoutSecrets returns the spec as it may be stored.
func (s Spec) withoutSecrets() Spec {
	s.Env, s.Message.Headers = maps.Clone(s.Env), maps.Clone(s.Message.Headers)
	for name, value := range s.Env {
		if isSecret(name, value) {
			s.Env[name] = secret.Mask
		}
	}
	for name, value := range s.Message.Headers {
		if isSecretHeader(name, value) {
			s.Message.Headers[name] = secret.Mask
		}
	}
	s.Command, s.Setup, s.Effects = slices.Clone(s.Command), slices.Clone(s.Setup), slices.Clone(s.Effects)
	for i, word := range slices.Backward(s.Command) {
		s.Command[i] = secret.Hide(word)
		if flag := s.Command[max(i-1, 0)]; strings.HasPrefix(flag, "--") && !strings.Contains(flag, "=") && secret.Hide(flag+" "+word) != flag+" "+s.Command[i] {
			s.Command[i] = secret.Mask
		}
	}
	for i := range s.Setup {
		s.Setup[i] = secret.Hide(s.Setup[i])
	}
	for i := range s.Effects {
		s.Effects[i].Command = secret.Hide(s.Effects[i].Command)
	}
	if s.SecretsFrom = ""; holdsHidden(s) {
		s.SecretsFrom = s.file
	}
	return s
}

func holdsHidden(value any) bool {
	text, _ := scenario.Dump(value) // These are plain values.
	return strings.Contains(string(text), secret.Mask)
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
		return s.errorf("", "a secret was left out of this run's settings, where it says %s: run your own checker verify command again, with --case", secret.Mask)
	}
	return nil
}

// restore takes the original of a setting that has a secret hidden in it, if there is one.
func restore[T any](stored *T, original T) {
	if holdsHidden(*stored) && !reflect.ValueOf(original).IsZero() {
		*stored = original
	}
}
