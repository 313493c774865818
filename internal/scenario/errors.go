package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a scenario.
type Error struct {
	File string
	// Line is 0, and Key empty, where the mistake has no one place.
	Line    int
	Key     string
	Problem string
}

func (e *Error) Error() string {
	const most = 2000 // A problem may quote a value of any length.
	parts := []string{e.File, e.Key, clipTo(e.Problem, most)}
	if e.Line > 0 {
		parts[0] = fmt.Sprintf("%s:%d", e.File, e.Line)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// source remembers where in which file each key stood.
type source struct {
	file  string
	lines map[string]int
}

// errorf reports a mistake at a key, or else at the nearest key above it that
// the file has.
func (s source) errorf(key, format string, args ...any) *Error {
	err := &Error{File: s.file, Key: key, Problem: fmt.Sprintf(format, args...)}
	for at := key; at != "" && err.Line == 0; at = at[:max(strings.LastIndexAny(at, ".["), 0)] {
		err.Line = s.lines[at]
	}
	return err
}

// Choose returns the valid word that equals the given one but for letter case.
// Its error suggests the nearest.
func Choose[S ~string](what, word string, valid []S) (S, error) {
	if i := slices.IndexFunc(valid, func(v S) bool { return strings.EqualFold(string(v), word) }); i >= 0 {
		return valid[i], nil
	}
	return "", fmt.Errorf("unknown %s %q%s", what, clip(word), suggest(word, valid))
}

// suggest names the valid word nearest to a wrong one, and all if they are few.
func suggest[S ~string](wrong string, valid []S) string {
	if len(valid) == 0 {
		return ""
	}
	wrong = strings.ToLower(clip(wrong))
	words := make([]string, len(valid))
	for i, word := range valid {
		words[i] = string(word)
	}
	distance := func(word string) int { return levenshtein.ComputeDistance(wrong, word) }
	nearest := slices.MinFunc(words, func(a, b string) int { return distance(a) - distance(b) })
	const few = 20
	if distance(nearest) <= max(2, len(nearest)/3) || len(words) > few {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return fmt.Sprintf("; the nearest is %q, of: %s", nearest, strings.Join(words, ", "))
}

func clip(text string) string { return clipTo(text, 60) }

func clipTo(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
