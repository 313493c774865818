package secret

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
)

const (
	// shortest keeps values such as "1" from being masked everywhere.
	shortest = 4
	// distinctive is the length from which a word is unlikely to be part of another.
	distinctive = 8
	// longestEscaped bounds the values that are also sought in escaped forms.
	longestEscaped = 2048
)

// Set holds known secrets. Its zero value is empty, and it is safe for concurrent use.
type Set struct {
	mu     sync.Mutex
	values map[string]*known
	// keys numbers those that HideKey has masked.
	keys map[string]int
}

// known is one secret, and how to find it.
type known struct {
	value string
	// anchor is a part that no escaping changes, and so a quick test.
	anchor string
	// wholeWord keeps a short word or a number from being found inside another.
	wholeWord bool
	escaped   func() *regexp.Regexp
	encoded   []string
}

var (
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]+`)
	oneKind      = regexp.MustCompile(`^(?:[a-z]+|[A-Z]+|[0-9]+)$`)
)

// Add adds values.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if len(value) < shortest || s.values[value] != nil {
			continue
		}
		k := &known{value: value, wholeWord: len(value) < distinctive && oneKind.MatchString(value), encoded: inBase64(value)}
		for _, run := range alphanumeric.FindAllString(value, -1) {
			if len(run) > len(k.anchor) {
				k.anchor = run
			}
		}
		if len(value) <= longestEscaped && k.anchor != value {
			k.escaped = sync.OnceValue(func() *regexp.Regexp { return anyEscaping(value) })
		}
		if s.values == nil {
			s.values = map[string]*known{}
		}
		s.values[value] = k
	}
}

// anyEscaping matches a value as JSON, a URL, HTML, a shell or a language's own
// quoting writes it, also where one is nested in another.
func anyEscaping(value string) *regexp.Regexp {
	var pattern strings.Builder
	for _, r := range value {
		text := string(r)
		if alphanumeric.MatchString(text) {
			pattern.WriteString(text)
			continue
		}
		var percent, bytes, units string
		for _, b := range []byte(text) {
			percent += fmt.Sprintf(`%%(?:25)*%02x`, b)
			bytes += fmt.Sprintf(`\\+(?:x%02x|%03o)`, b, b)
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			units += fmt.Sprintf(`\\+u%04x`, unit)
		}
		own := map[rune]string{'\n': `|\\+n|\r\n`, '\r': `|\\+r`, '\t': `|\\+t`, ' ': `|\+`, '\'': `|'\\+''|'\\*"'\\*"'|''`, '"': `|""`}[r]
		fmt.Fprintf(&pattern, `(?i:\\*%s|%s|%s|%s|\\+(?:x%02x|U%08x)|(?:&|\\+u0026)(?:#0*%d|#x0*%x|amp|quot|apos|lt|gt);%s)`,
			regexp.QuoteMeta(text), percent, bytes, units, r, r, r, r, own)
	}
	compiled := regexp.MustCompile(pattern.String())
	compiled.Longest()
	return compiled
}

// inBase64 returns the characters that a value alone decides, wherever it stands
// in a longer text that is encoded.
func inBase64(value string) (forms []string) {
	for offset := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			if form := text[(8*offset+5)/6 : 8*(offset+len(value))/6]; len(form) >= distinctive-1 && !slices.Contains(forms, form) {
				forms = append(forms, form)
			}
		}
	}
	return forms
}

// AddURL adds a URL's password.
func (s *Set) AddURL(u *url.URL) {
	password, _ := u.User.Password()
	s.Add(password, u.Query().Get("password"))
}

// AddWritten adds those that [Hide] finds in a text.
func (s *Set) AddWritten(text string) {
	for _, match := range written.FindAllStringSubmatch(text, -1) {
		decoded, _ := url.PathUnescape(match[2])
		s.Add(match[2], decoded, match[5])
	}
}

// span is a part of a text, from one byte up to another.
type span struct{ from, to int }

func occurrences(text, part string) (spans []span) {
	for from := 0; ; from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return spans
		}
		from += i
		spans = append(spans, span{from, from + len(part)})
	}
}

// escapeAtEnd matches an escape whose last character looks like part of a word.
var escapeAtEnd = regexp.MustCompile(`(?:\\[nrt]|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\[[0-9;]*m)$`)

func (k *known) find(text string) (spans []span) {
	for _, form := range k.encoded {
		spans = append(spans, occurrences(text, form)...)
	}
	if !strings.Contains(text, k.anchor) {
		return spans
	}
	for _, at := range occurrences(text, k.value) {
		before, after := text[max(at.from-12, 0):at.from], text[at.to:min(at.to+1, len(text))]
		inWord := alphanumeric.MatchString(after) || alphanumeric.MatchString(before[max(len(before)-1, 0):]) && !escapeAtEnd.MatchString(before)
		if !k.wholeWord || !inWord {
			spans = append(spans, at)
		}
	}
	if k.escaped != nil {
		for _, at := range k.escaped().FindAllStringIndex(text, -1) {
			spans = append(spans, span{at[0], at[1]})
		}
	}
	return spans
}

// HideKnown masks the secrets of the set, also where they are escaped or in base64.
func (s *Set) HideKnown(text string) string {
	if len(text) < shortest {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	spans := occurrences(text, Mask) // A secret such as "secret" must not mask these again.
	for _, k := range s.values {
		spans = append(spans, k.find(text)...)
	}
	return mask(text, spans)
}

// Hide masks those, and the ones that [Hide] does.
func (s *Set) Hide(text string) string { return Hide(s.HideKnown(text)) }

// HideKey is like HideKnown, but keys that differ still do afterwards.
func (s *Set) HideKey(key string) string {
	masked := s.HideKnown(key)
	if masked == key {
		return key
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys == nil {
		s.keys = map[string]int{}
	}
	if s.keys[key] == 0 {
		s.keys[key] = len(s.keys) + 1
	}
	return fmt.Sprintf("%s #%d", masked, s.keys[key])
}

// mask puts one mask in the place of each run of overlapping spans.
func mask(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var masked strings.Builder
	done := 0
	for _, at := range spans {
		if at.from >= done {
			masked.WriteString(text[done:at.from] + Mask)
		}
		done = max(done, at.to)
	}
	return masked.String() + text[done:]
}
