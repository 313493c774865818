package queue

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// seconds writes an instant or a length of time to the millisecond.
func seconds(t time.Duration) string {
	return strconv.FormatFloat(float64(t.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64) + " s"
}

// lowerFirst is for our own wording, which begins in ASCII.
func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }

// phrase names a fault within a sentence.
func (f *fault) phrase() string {
	kind := strings.ReplaceAll(f.Kind, "-", " ")
	if f.OnlySlows || kind == "" {
		kind = strings.TrimSpace(kind + " fault")
	}
	return fmt.Sprintf("the %s at %s", kind, seconds(f.Start))
}
