package checkers

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// quantity writes a count with the words that agree with it.
func quantity(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// seconds writes an instant or a length of time to the millisecond.
func seconds(t time.Duration) string {
	return strconv.FormatFloat(float64(t.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64) + " s"
}

// because puts a reason, if there is one, in parentheses.
func because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

// lowerFirst and upperFirst are for our own wording, which begins in ASCII.
func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }
func upperFirst(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// phrase names a fault within a sentence.
func (f *fault) phrase() string {
	kind := strings.ReplaceAll(f.Kind, "-", " ")
	if f.onlySlows() || kind == "" {
		kind = strings.TrimSpace(kind + " fault")
	}
	return fmt.Sprintf("the %s at %s", kind, seconds(f.Start))
}
