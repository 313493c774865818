package history

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// MaxLine is the length in bytes of the longest line that a history may have.
const MaxLine = 1 << 20

var errLongLine = fmt.Errorf("the line is longer than the limit of %d MiB", MaxLine>>20)

var (
	ops    = []Op{Send, Receive, Deliver, Process, Ack, Release, Reject, Extend, Connect, Disconnect, Inject, Drain, Effect, Observe, Step, Advise, Case, End}
	phases = []Phase{Start, OK, Fail, Unknown}
)

// validate applies the rules that concern one event alone.
func (e *Event) validate() error {
	if err := e.validatePhase(); err != nil {
		return err
	}
	if err := e.validateNumbers(); err != nil {
		return err
	}
	switch e.Op {
	case Send:
		if e.Msg == 0 {
			return errors.New(`op "send" needs "msg", from 1`)
		}
	case Process, Ack, Release, Reject, Extend:
		if e.Msg == 0 && e.Delivery == 0 {
			return fmt.Errorf(`op %q needs "msg", or "delivery" if the delivery had no "msg"`, e.Op)
		}
	case Effect:
		if e.Label == "" {
			return errors.New(`op "effect" needs a "label" that names one of the header's "effects"`)
		}
	case Case:
		if e.Case == 0 {
			return errors.New(`op "case" needs "case", from 1`)
		}
	case Inject:
		return e.Fault.validate()
	}
	if e.Fault != nil {
		return fmt.Errorf(`op %q takes no "fault"`, e.Op)
	}
	return nil
}

func (e *Event) validatePhase() error {
	switch e.Op {
	case Deliver, Process, Disconnect, Effect, Step, Advise:
		if e.Phase != "" {
			return fmt.Errorf(`op %q is an instant and takes no "is"`, e.Op)
		}
		return nil
	case Send, Receive, Ack, Release, Reject, Extend, Connect, Inject, Drain, Observe, Case:
	case End:
		if e.Phase == Start || e.Phase == "" {
			return fmt.Errorf(`op "end" needs "is", one of %q`, phases[1:])
		}
	case "":
		return errors.New(`the event has no "op"`)
	default:
		return unknownValue("op", e.Op, ops)
	}
	switch e.Phase {
	case Start, OK, Fail, Unknown:
		return nil
	case "":
		return fmt.Errorf(`op %q needs "is", one of %q`, e.Op, phases)
	default:
		return unknownValue("is", e.Phase, phases)
	}
}

func (e *Event) validateNumbers() error {
	if int64(e.Time|e.Due|e.Since)|e.Msg|e.Seq|e.Delivery|e.Copy|int64(e.Attempt|e.Count|e.Remaining|e.Case) < 0 {
		return refuseNegative(
			number{"t", int64(e.Time)}, number{"due", int64(e.Due)}, number{"since", int64(e.Since)},
			number{"msg", e.Msg}, number{"seq", e.Seq}, number{"delivery", e.Delivery}, number{"copy", e.Copy},
			number{"attempt", int64(e.Attempt)}, number{"count", int64(e.Count)}, number{"remaining", int64(e.Remaining)},
			number{"case", int64(e.Case)})
	}
	if e.Since > e.Time {
		return fmt.Errorf(`"since" (%d) is after "t" (%d)`, e.Since, e.Time)
	}
	return nil
}

func (f *Fault) validate() error {
	if f == nil || f.ID < 1 || f.Kind == "" {
		return errors.New(`op "fault" needs a "fault" with an "id", from 1, and a "kind"`)
	}
	numbers := []number{{"hits", int64(f.Hits)}}
	for _, hits := range f.Hit {
		numbers = append(numbers, number{"hit", int64(hits)})
	}
	return refuseNegative(numbers...)
}

func (h *Header) validate() error {
	if h.Guarantee != "" && !slices.Contains(Guarantees(), h.Guarantee) {
		return unknownValue("guarantee", h.Guarantee, Guarantees())
	}
	for _, d := range h.Destinations {
		if err := d.Contract.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Contract) validate() error {
	return refuseNegative(
		number{"lease", int64(c.Lease)}, number{"deduplication_window", int64(c.DeduplicationWindow)},
		number{"expiry", int64(c.Expiry)}, number{"max_length", int64(c.MaxLength)},
		number{"max_deliveries", int64(c.MaxDeliveries)})
}

// sequence applies the rules that concern the order of events.
type sequence struct {
	last  time.Duration
	ended bool
}

var errAfterEnd = errors.New(`nothing may follow the "end" event`)

func (s *sequence) admit(e *Event) error {
	if s.ended {
		return errAfterEnd
	}
	if e.Time < s.last {
		return fmt.Errorf(`"t" goes back from %d to %d: events must be in order of time`, s.last, e.Time)
	}
	s.last, s.ended = e.Time, e.Op == End
	return nil
}

type number struct {
	key   string
	value int64
}

func refuseNegative(numbers ...number) error {
	for _, n := range numbers {
		if n.value < 0 {
			return fmt.Errorf("%q is %d but may not be negative", n.key, n.value)
		}
	}
	return nil
}

func unknownValue[S ~string](key string, value S, known []S) error {
	return fmt.Errorf("%q is %.40q, which is none of %q", key, value, known)
}
