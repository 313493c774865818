package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func decodeHeader(line []byte) (Header, error) {
	// A newer version may have keys that this one does not know, so the version
	// is judged first.
	var id struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(line, &id)
	const example = `{"format":%q,"version":%d}`
	switch {
	case err != nil:
		return Header{}, fmt.Errorf("expected a header such as "+example+": %w", Format, Version, err)
	case id.Format == "":
		return Header{}, fmt.Errorf("expected a header such as "+example, Format, Version)
	case !strings.EqualFold(id.Format, Format):
		return Header{}, fmt.Errorf("the format is %.40q, not %q", id.Format, Format)
	case id.Version < 1:
		return Header{}, errors.New(`the header needs a "version", from 1`)
	case id.Version > Version:
		return Header{}, fmt.Errorf("this is %s version %d, but this release reads only up to version %d: upgrade Oncecheck",
			Format, id.Version, Version)
	}

	var stored struct {
		Header
		// Contract is that of format 1's only destination.
		Contract *Contract `json:"contract"`
	}
	if err := decodeStrictly(line, &stored); err != nil {
		return Header{}, fmt.Errorf("in the header: %w", err)
	}
	h := stored.Header
	switch {
	case h.Version == 1 && h.Destinations != nil:
		return Header{}, errors.New(`"destinations" needs "version":2`)
	case h.Version > 1 && stored.Contract != nil:
		return Header{}, errors.New(`from version 2, a "contract" belongs in one of the "destinations"`)
	case stored.Contract != nil:
		h.Destinations = []Destination{{Contract: *stored.Contract}}
	}
	h.Format, h.Guarantee = Format, Guarantee(strings.ToLower(string(h.Guarantee)))
	for i, kind := range h.PlannedFaults {
		h.PlannedFaults[i] = strings.ToLower(kind)
	}
	return h, nil
}

// decodeStrictly serves the rare parts of a history, where speed is no concern.
func decodeStrictly(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(into)
}
