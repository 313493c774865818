// Package words writes numbers, times and users' text for people to read.
package words

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Number writes a count with its thousands set apart.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Seconds writes a time within a run to the millisecond.
func Seconds(at time.Duration) string {
	return strconv.FormatFloat(at.Seconds(), 'f', 3, 64) + " s"
}

// ShortSeconds is [Seconds] without its trailing zeros, for use in a sentence.
func ShortSeconds(t time.Duration) string {
	return strconv.FormatFloat(float64(t.Round(time.Millisecond).Milliseconds())/1000, 'f', -1, 64) + " s"
}

// Clip shortens text to at most so many bytes, and shows that it did.
func Clip(most int, text string) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Capital begins text with a capital letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Noun returns the form of a regular noun that goes with a count.
func Noun(n int, thing string) string {
	stem, endsInY := strings.CutSuffix(thing, "y")
	switch {
	case n == 1:
		return thing
	case endsInY && strings.TrimRight(stem, "aeiou") == stem:
		return stem + "ies"
	default:
		return thing + "s"
	}
}

// Count writes a count with its noun, as in "2 deliveries".
func Count(n int, thing string) string { return strconv.Itoa(n) + " " + Noun(n, thing) }

// Were is [Count] with its verb, as in "1 fault was".
func Were(n int, thing string) string {
	if n == 1 {
		return Count(n, thing) + " was"
	}
	return Count(n, thing) + " were"
}

// Aside puts text, if there is any, in parentheses after a space.
func Aside(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// Printable makes text from a history or a server safe to show on a terminal:
// it cannot move the cursor or begin a line of its own.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s)
}

var plainShellWord = regexp.MustCompile(`^[\pL\pN_./:-]+$`)

// ShellWord quotes text so that a shell takes it as one word.
func ShellWord(s string) string {
	if plainShellWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
