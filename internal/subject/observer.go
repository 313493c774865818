package subject

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
)

// Observer reads one kind of effect.
type Observer interface {
	// Read returns every effect so far.
	Read(ctx context.Context) ([]Sighting, error)
}

// Flusher is an [Observer] whose readings can trail the truth.
type Flusher interface {
	// Flush returns once Read would show all that had happened before the call.
	Flush(ctx context.Context) error
}

// Sighting is a row, a line or a body that may name messages.
type Sighting struct {
	Text string
	// Path is that of a request to the sink.
	Path string
	// Key names what was made, where the observer can tell.
	Key string
	// Amount is a counter's or a sum's value. It is nil for a single effect.
	Amount *big.Rat
}

// ParseAmount reads a decimal number.
func ParseAmount(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	// A long exponent would take all memory.
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) <= 3 && !strings.ContainsAny(text, "pP") {
		if amount, ok := new(big.Rat).SetString(text); ok {
			return amount, nil
		}
	}
	return nil, fmt.Errorf("%.60q is not a number", text)
}

// KeyOf returns the value at a dotted path in a JSON body.
func KeyOf(body, path string) (string, error) {
	value := json.RawMessage(body)
	for name := range strings.SplitSeq(path, ".") {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil || fields[name] == nil {
			return "", fmt.Errorf("the body %.80q has no JSON field %q", body, path)
		}
		value = fields[name]
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value), nil
	}
	return text, nil
}

// Command observes effects by running a program that prints a line for each, or
// else one number, their total.
type Command struct {
	Program Program
	Total   bool
}

// maxCommandOutput is some hundreds of thousands of ids.
const maxCommandOutput = 16 << 20

// Read implements [Observer].
func (c Command) Read(ctx context.Context) ([]Sighting, error) {
	output, complaints := &Output{Limit: maxCommandOutput / 2}, new(Output)
	if err := c.Program.Run(ctx, output, complaints); err != nil {
		return nil, fmt.Errorf("%w%s", err, strings.Join(append([]string{""}, LastLines(complaints.String())...), ": "))
	}
	if output.Dropped() > 0 {
		return nil, fmt.Errorf("it printed more than the limit of %d MiB", maxCommandOutput>>20)
	}
	if c.Total {
		amount, err := ParseAmount(output.String())
		return []Sighting{{Amount: amount}}, err
	}
	var sightings []Sighting
	for line := range strings.Lines(output.String()) {
		sightings = append(sightings, Sighting{Text: line})
	}
	return sightings, nil
}
