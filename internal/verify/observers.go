package verify

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"strings"

	"github.com/oncecheck/oncecheck/internal/sink"
	"github.com/oncecheck/oncecheck/internal/subject"
)

// effectReader reads one kind of effect.
type effectReader interface {
	// Read returns every effect so far.
	Read(ctx context.Context) ([]sighting, error)
}

// flusher is an [effectReader] whose readings can trail the truth.
type flusher interface {
	// Flush returns once Read would show all that had happened before the call.
	Flush(ctx context.Context) error
}

// sighting is a row, a line or a body that may name messages.
type sighting struct {
	Text string
	// Path is that of a request to the sink.
	Path string
	// Key names what was made, where the observer can tell.
	Key string
	// Amount is a counter's or a sum's value. It is nil for a single effect.
	Amount *big.Rat
}

// parseAmount reads a decimal number.
func parseAmount(text string) (*big.Rat, error) {
	text = strings.TrimSpace(text)
	// A long exponent would take all memory.
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(exponent) <= 3 && !strings.ContainsAny(text, "pP") {
		if amount, ok := new(big.Rat).SetString(text); ok {
			return amount, nil
		}
	}
	return nil, fmt.Errorf("%.60q is not a number", text)
}

// keyOf returns the value at a dotted path in a JSON body.
func keyOf(body, path string) (string, error) {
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

// commandReader observes effects by running a program that prints a line for each, or
// else one number, their total.
type commandReader struct {
	Program subject.Program
	Total   bool
}

// maxCommandOutput is some hundreds of thousands of ids.
const maxCommandOutput = 16 << 20

// Read implements [effectReader].
func (c commandReader) Read(ctx context.Context) ([]sighting, error) {
	output, complaints := &subject.Output{Limit: maxCommandOutput / 2}, new(subject.Output)
	if err := c.Program.Run(ctx, output, complaints); err != nil {
		return nil, fmt.Errorf("%w%s", err, strings.Join(append([]string{""}, subject.LastLines(complaints.String())...), ": "))
	}
	if output.Dropped() > 0 {
		return nil, fmt.Errorf("it printed more than the limit of %d MiB", maxCommandOutput>>20)
	}
	if c.Total {
		amount, err := parseAmount(output.String())
		return []sighting{{Amount: amount}}, err
	}
	var sightings []sighting
	for line := range strings.Lines(output.String()) {
		sightings = append(sightings, sighting{Text: line})
	}
	return sightings, nil
}

// sinkReader observes the effects that are posted to the sink.
type sinkReader struct{ *sink.Sink }

// Read implements [effectReader].
func (s sinkReader) Read(context.Context) ([]sighting, error) {
	posts, err := s.Posts()
	sightings := make([]sighting, len(posts))
	for i, post := range posts {
		sightings[i] = sighting{Text: post.Body, Path: post.Path}
	}
	return sightings, err
}
