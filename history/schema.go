package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// schema holds the rules for events that depend on the header. The recorder and
// the reader share them, so that what one writes the other accepts.
type schema struct {
	destinations Destinations
	// traitsOf is set for format 1, whose faults have only names.
	traitsOf func(kind string) Traits
}

func newSchema(h *Header) (s *schema, err error) {
	s = new(schema)
	if h.Version == 1 {
		if s.traitsOf = TraitsInRun; h.Sweep != nil {
			s.traitsOf = TraitsInSweep
		}
	}
	if h.Sweep != nil {
		for i := range h.Sweep.Cases {
			if c := &h.Sweep.Cases[i]; c.Fault != NoFault {
				if err := s.admitTraits(c.Fault, &c.Traits); err != nil {
					return nil, fmt.Errorf("case %d: %w", i+1, err)
				}
			}
		}
	}
	if s.destinations, err = h.ResolveDestinations(); err != nil {
		return nil, err
	}
	return s, h.validate()
}

// admit checks an event that is valid by itself, and brings one of format 1 up to date.
func (s *schema) admit(e *Event) error {
	// Nearly every event of a single queue has nothing to check.
	if e.Destination == "" && e.To == nil && e.Fault == nil && len(s.destinations.List) == 1 {
		return nil
	}
	if err := s.destinations.admit(e); err != nil || e.Fault == nil {
		return err
	}
	return s.admitTraits(e.Fault.Kind, &e.Fault.Traits)
}

func (s *schema) admitTraits(kind string, traits *Traits) error {
	traits.Target = Target(strings.ToLower(string(traits.Target)))
	switch {
	case s.traitsOf != nil && *traits != Traits{}:
		return errors.New(`a fault's target and traits need "version":2 in the header`)
	case s.traitsOf != nil:
		*traits = s.traitsOf(kind)
	case traits.Target == "":
		return fmt.Errorf(`a fault needs a "target", one of %q`, Targets())
	case !slices.Contains(Targets(), traits.Target):
		return unknownValue("target", traits.Target, Targets())
	}
	return nil
}
