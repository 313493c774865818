package verify

import (
	"strings"
	"testing"
)

func TestAStatementsShapeIsTheSameForEveryMessage(t *testing.T) {
	for statement, want := range map[string]string{
		"INSERT INTO t2 (a, b)\n  VALUES ('it''s -- 1', 2.5, $3); -- note": "INSERT INTO t2 (a, b) VALUES (?, ?, $3)",
		`/* trace 7 */ RELEASE SAVEPOINT "s140_x12"`:                       "RELEASE SAVEPOINT",
		"-- ping": "",
	} {
		if got := shapeOf(statement); got != want {
			t.Errorf("%q: got %q, want %q", statement, got, want)
		}
	}
}

// A case's name becomes a file's name and a word of a command.
func FuzzAStepsNameIsPlain(f *testing.F) {
	f.Add("COMMIT")
	f.Add("SELECT '../$(x)' FROM \"é\" WHERE a = 1")
	f.Fuzz(func(t *testing.T, statement string) {
		slug := step{action: action{what: shapeOf(statement)}}.slug()
		if strings.Trim(slug, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || len(slug) > 60 {
			t.Errorf("%q is named %q", statement, slug)
		}
	})
}
