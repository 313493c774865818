package history

import (
	"errors"
	"fmt"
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
	if s.destinations, err = h.ResolveDestinations(); err != nil {
		return nil, err
	}
	return s, h.validate()
}

// admit checks an event that is valid by itself, and brings one of format 1 up to date.
func (s *schema) admit(e *Event) error {
	if err := s.destinations.admit(e); err != nil || e.Fault == nil {
		return err
	}
	switch {
	case s.traitsOf == nil && e.Fault.Target == "":
		return fmt.Errorf(`a "fault" needs a "target", one of %q`, Targets())
	case s.traitsOf == nil:
	case e.Fault.Traits != Traits{}:
		return errors.New(`a fault's target and traits need "version":2 in the header`)
	default:
		e.Fault.Traits = s.traitsOf(e.Fault.Kind)
	}
	return nil
}
