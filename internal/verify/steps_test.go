package verify

import (
	"strings"
	"testing"
)

// A case's name becomes a file's name and a word of a command.
func FuzzAStepsNameIsPlain(f *testing.F) {
	f.Add("COMMIT")
	f.Add("SELECT '../$(x)' FROM \"é\" WHERE a = 1")
	f.Fuzz(func(t *testing.T, statement string) {
		slug := step{action: action{what: statement}}.slug()
		if strings.Trim(slug, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || len(slug) > 60 {
			t.Errorf("%q is named %q", statement, slug)
		}
	})
}
