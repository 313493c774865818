package secret

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Redactor takes the literal values out of a user's settings. No name tells which
// are secret, so all go that are not plainly harmless. It adds them to a set, by
// which they are masked wherever else they turn up.
type Redactor struct {
	into   *Set
	dir    string
	public map[string]bool
}

// NewRedactor returns one for commands that run in dir. The words of public are
// stored anyway, and so harmless.
func NewRedactor(into *Set, dir, public string) *Redactor {
	r := &Redactor{into: into, dir: dir, public: map[string]bool{}}
	for _, word := range alphanumeric.FindAllString(strings.ToLower(public), -1) {
		r.public[word] = true
	}
	return r
}

var (
	// substitution matches what is filled in later: a variable or a placeholder.
	substitution = regexp.MustCompile(`\$\{\w+\}|\{\{\s*\w+\s*\}\}`)
	// keyLike matches the parts of a value that a program may print alone.
	keyLike = regexp.MustCompile(`[\w+-]{6,}`)
	// jsonLiteral matches a string, with the colon that makes it a key, or a bare word.
	jsonLiteral = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(\s*:)?|(?:\{\{\s*\w+\s*\}\}|[^\s"{}\[\],:])+`)
	fieldName   = regexp.MustCompile(`^[$@]?[A-Za-z_][A-Za-z_.-]{0,40}\d?$`)
)

// Value returns the value of a variable, a header or a flag as it may be stored.
func (r *Redactor) Value(name, value string) string {
	if r.hides(name, value) {
		return Mask
	}
	return value
}

// hides says whether a value has to go, and if so remembers it.
func (r *Redactor) hides(name, value string) (hidden bool) {
	for i, literal := range substitution.Split(value, -1) {
		switch {
		case literal == "" || slices.Contains(switches, strings.ToLower(literal)):
		case IsName(name) && (literal == value || alphanumeric.MatchString(literal)), Hide(literal) != literal:
			hidden = true
			r.remember(literal)
		case harmless(literal, r.public), literal == value && r.isFile(value):
		case i > 0 && literal[0] == '/' && plainWords.MatchString(literal): // A path under a folder or a URL of ours.
		default:
			hidden = true
			r.remember(literal)
		}
	}
	if Hide(value) != value {
		hidden = true
		r.into.AddWritten(value)
	}
	return hidden
}

func (r *Redactor) remember(literal string) {
	literal = strings.TrimLeft(strings.TrimSpace(literal), "/")
	r.into.Add(literal)
	r.into.AddWritten(literal)
	if json.Valid([]byte(literal)) && strings.ContainsAny(literal[:1], "{[") {
		r.Body(literal)
		return
	}
	for _, part := range keyLike.FindAllString(literal, -1) {
		if (digit.MatchString(part) || len(part) >= 2*distinctive) && !plainWords.MatchString(part) && !harmless(part, r.public) {
			r.into.Add(part)
		}
	}
	// The last part of "Bearer x" or "user:x".
	if parts := strings.FieldsFunc(literal, func(r rune) bool { return r == ':' || r == ' ' || r == '=' }); len(parts) > 1 && len(parts) <= 3 {
		if last := parts[len(parts)-1]; !harmless(last, r.public) {
			r.into.Add(last)
		}
	}
}

// isFile says whether a value names a file, a folder or a Python module.
func (r *Redactor) isFile(value string) bool {
	module, _, _ := strings.Cut(value, ":")
	module = strings.ReplaceAll(module, ".", "/")
	return slices.ContainsFunc([]string{value, module + ".py"}, func(path string) bool {
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.dir, path)
		}
		_, err := os.Stat(path)
		return err == nil
	})
}

// Body returns the template of a message's body as it may be stored. One in JSON keeps its shape.
func (r *Redactor) Body(template string) string {
	if filled := substitution.ReplaceAllString(template, "1"); !json.Valid([]byte(filled)) {
		return r.Value("", template)
	}
	var spans []span
	var key string
	for _, at := range jsonLiteral.FindAllStringSubmatchIndex(template, -1) {
		where, text := span{at[0], at[1]}, template[at[0]:at[1]]
		if quoted := at[2] >= 0; quoted {
			where = span{at[2] + 1, at[3] - 1}
			_ = json.Unmarshal([]byte(template[at[2]:at[3]]), &text) // The whole is valid.
		}
		if isKey := at[4] >= 0; isKey {
			if key = text; fieldName.MatchString(key) {
				continue
			}
		}
		if r.hides(key, text) {
			spans = append(spans, where)
		}
	}
	return mask(template, spans)
}
