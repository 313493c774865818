package verify

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
)

// collectSecrets adds the values that the user wrote or passed on.
func (s *Spec) collectSecrets(into *secret.Set) {
	redactor := s.newRedactor(into)
	s.redacted(redactor)
	for name, value := range s.ownEnv() {
		redactor.Value(name, value)
	}
}

// withoutSecrets returns the spec as it may be stored.
func (s Spec) withoutSecrets() Spec {
	s = s.redacted(s.newRedactor(new(secret.Set)))
	if s.SecretsFrom = ""; holdsHidden(s) {
		s.SecretsFrom = s.file
	}
	return s
}

// newRedactor knows the words that are stored in any case, such as the names of
// tables and queues. Masking those would only garble the names of steps.
func (s Spec) newRedactor(into *secret.Set) *secret.Redactor {
	effects := slices.Clone(s.Effects)
	for i := range effects {
		effects[i].Command = ""
	}
	return secret.NewRedactor(into, s.Dir, fmt.Sprintln(s.Name, s.Queue.Name, s.Output.Name, s.Database.Schema, effects))
}

func (s Spec) redacted(r *secret.Redactor) Spec {
	s.Env, s.Message.Headers = maps.Clone(s.Env), maps.Clone(s.Message.Headers)
	for _, values := range []map[string]string{s.Env, s.Message.Headers} {
		for name, value := range values {
			values[name] = r.Value(name, value)
		}
	}
	s.Command, s.Message.Body = r.Command(s.Command), r.Body(s.Message.Body)
	s.Setup, s.Effects = slices.Clone(s.Setup), slices.Clone(s.Effects)
	for i, line := range s.Setup {
		s.Setup[i] = r.Script(line)
	}
	for i, effect := range s.Effects {
		s.Effects[i].Command = r.Line(effect.Command)
	}
	return s
}

func holdsHidden(value any) bool {
	text, _ := scenario.Dump(value) // These are plain values.
	return strings.Contains(string(text), secret.Mask)
}

// restoreSecrets takes what is hidden in a stored spec from the user's own file.
func (s *Spec) restoreSecrets() error {
	original, unread := Load(s.SecretsFrom)
	if unread == nil {
		if !s.CommandGiven {
			restore(&s.Command, original.Command)
		}
		restore(&s.Setup, original.Setup)
		restore(&s.Effects, original.Effects)
		restore(&s.Message.Body, original.Message.Body)
		restoreEach(s.Env, original.Env)
		restoreEach(s.Message.Headers, original.Message.Headers)
	}
	const leftOut = "a value that may be a secret was left out of this run's settings, where they say " + secret.Mask
	rest := *s
	rest.Command = nil
	switch {
	case !holdsHidden(s):
		return nil
	case !holdsHidden(rest):
		return s.errorf("command", "%s: give the consumer's command again, as in: checker replay RUN -- COMMAND", leftOut)
	case unread != nil && s.SecretsFrom != "":
		return s.errorf("secrets_from", "%s, and the file that has it cannot be read: %v", leftOut, unread)
	}
	return s.errorf("", "%s, and your file no longer has it: run your own checker verify command again, with --case", leftOut)
}

// restore takes the original of a setting that has a secret hidden in it, if there is one.
func restore[T any](stored *T, original T) {
	if holdsHidden(*stored) && !reflect.ValueOf(original).IsZero() {
		*stored = original
	}
}

func restoreEach(stored, original map[string]string) {
	for name, value := range stored {
		if own, has := original[name]; has && holdsHidden(value) {
			stored[name] = own
		}
	}
}
