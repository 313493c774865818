package checkers

import (
	"fmt"
	"strings"
)

// Verdict is the outcome of a run. The zero value is [Inconclusive], so that
// nothing passes by default.
type Verdict int

// Verdicts.
const (
	Inconclusive Verdict = iota
	Pass
	Fail
)

// Verdicts lists every verdict.
func Verdicts() []Verdict { return []Verdict{Pass, Fail, Inconclusive} }

func (v Verdict) String() string {
	switch v {
	case Pass:
		return "pass"
	case Fail:
		return "fail"
	default:
		return "inconclusive"
	}
}

// MarshalText implements [encoding.TextMarshaler].
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (v *Verdict) UnmarshalText(text []byte) error {
	for _, known := range Verdicts() {
		if strings.EqualFold(string(text), known.String()) {
			*v = known
			return nil
		}
	}
	return fmt.Errorf("%q is not a verdict: use pass, fail or inconclusive", text)
}
