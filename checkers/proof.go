package checkers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// Drain follows the final read of one destination. A history from elsewhere may
// hold several; then the last to end must be OK, and none may be left open.
type Drain struct {
	// Span reaches from the first start to the last end.
	Span
	// ProvenFrom is the latest start of a drain that ended OK.
	ProvenFrom time.Duration
	// Remaining is what the broker still counted then.
	Remaining int
	// InDoubt says that some drain has an unknown outcome.
	InDoubt bool

	// open holds the start of each drain under way, by client.
	open    map[string]time.Duration
	last    history.Phase
	problem string
}

// Record takes in an event of the drain.
func (d *Drain) Record(e *history.Event) error {
	if e.Phase == history.Start {
		if d.last == "" {
			d.Start, d.last, d.open = e.Time, history.Start, map[string]time.Duration{}
		}
		d.InDoubt = d.InDoubt || d.IsRunBy(e.Client)
		d.open[e.Client] = e.Time
		return nil
	}
	client := e.Client
	if client == "" && len(d.open) == 1 {
		client = slices.Collect(maps.Keys(d.open))[0]
	}
	start, ok := d.open[client]
	if !ok {
		return ErrNeverStarted
	}
	if e.Remaining < 0 {
		return errors.New("fewer than no messages remain")
	}
	delete(d.open, client)
	d.End, d.last, d.problem = e.Time, e.Phase, e.Error
	d.InDoubt = d.InDoubt || e.Phase == history.Unknown
	if e.Phase == history.OK {
		d.ProvenFrom, d.Remaining = max(d.ProvenFrom, start), e.Remaining
	}
	return nil
}

// UnderWay says that some drain has started and not ended.
func (d *Drain) UnderWay() bool { return len(d.open) > 0 }

// IsRunBy says that a client has a drain under way.
func (d *Drain) IsRunBy(client string) bool {
	_, ok := d.open[client]
	return ok
}

func (d *Drain) gap(of string, faults []Fault) string {
	const so = ", so messages may still be in the queue"
	switch {
	case d.last == "":
		return "there was no final drain" + of + so
	case d.UnderWay():
		return "the final drain" + of + " never ended" + so
	case d.last != history.OK:
		return "the final drain" + of + " did not complete" + words.Aside(d.problem) + so
	}
	for _, f := range faults {
		if !f.Healed || f.End > d.ProvenFrom {
			return "the final drain" + of + " began before " + f.Phrase() + " was healed, so it may have missed messages"
		}
	}
	return ""
}

// Observation follows the final reading of the effects.
type Observation struct {
	Span
	// LastWork is when any message was last delivered or processed.
	LastWork time.Duration

	phase   history.Phase
	problem string
}

// Record takes in an event of the observation.
func (o *Observation) Record(e *history.Event) error {
	switch starts := e.Phase == history.Start; {
	case starts && o.phase != "":
		return errors.New("the effects have been observed before")
	case starts:
		o.Start = e.Time
	case o.phase != history.Start:
		return ErrNeverStarted
	}
	o.phase, o.End, o.problem = e.Phase, e.Time, e.Error
	return nil
}

// AdmitEffect returns an error if it is too late for one.
func (o *Observation) AdmitEffect() error {
	if o.phase != "" && o.phase != history.Start {
		return errors.New("it comes after the end of the observation")
	}
	return nil
}

func (o *Observation) gap(drained time.Duration) string {
	const so = ", so effects may have gone unseen"
	switch {
	case o.phase == "":
		return "the effects were never observed" + so
	case o.phase == history.Start:
		return "the observation never ended" + so
	case o.phase != history.OK:
		return "the observation failed" + words.Aside(o.problem) + so
	case o.Start < drained || o.Start < o.LastWork:
		return "the observation began before the consumers and the drain had finished" + so
	default:
		return ""
	}
}

// Proof is what a history proves of the messages that one destination lacks.
type Proof struct {
	// Undrained says in a clause why the destination was not surely read to its
	// end, and Unobserved why effects can have gone unseen. Each may be empty.
	Undrained, Unobserved string

	drain *Drain
	of    string
}

// NewProof weighs a destination's drain against the faults, and against the
// observation, which is nil if it has no effects. The name is for sentences, and
// may be empty.
func NewProof(name string, drain *Drain, faults []Fault, observation *Observation) Proof {
	p := Proof{drain: drain}
	if name != "" {
		p.of = " of " + name
	}
	if p.Undrained = drain.gap(p.of, faults); observation != nil {
		p.Unobserved = observation.gap(drain.End)
	}
	return p
}

// Trace is the last that was seen of a message: its last delivery, or else the
// acknowledgement of its send.
type Trace struct {
	At                      time.Duration
	Acknowledged, Delivered bool
}

// Absence is what can be said of a message that was not processed.
type Absence int

// Absences.
const (
	// NotOwed was neither acknowledged nor delivered, so it may never have arrived.
	NotOwed Absence = iota
	// Undrained and Unobserved lack that part of the proof.
	Undrained
	Unobserved
	// TooLate was still on its way when the drain ran.
	TooLate
	// MaybeHeld is gone, unless it is among those that the broker still counts.
	MaybeHeld
	// Gone is a proven loss.
	Gone
)

// Absence judges a message that was not processed.
func (p *Proof) Absence(last Trace) Absence {
	switch {
	case !last.Acknowledged && !last.Delivered:
		return NotOwed
	case p.Undrained != "":
		return Undrained
	case p.Unobserved != "":
		return Unobserved
	case !last.Delivered && last.At >= p.drain.ProvenFrom, last.At > p.drain.End:
		return TooLate
	case p.drain.Remaining > 0:
		return MaybeHeld
	default:
		return Gone
	}
}

// Doubts lists, in clauses, what the proof lacks for a pass. stuck is how many
// known messages account for the broker's count. A count alone convicts nobody:
// it may only lag.
func (p *Proof) Doubts(stuck int) []string {
	doubts := []string{p.Undrained, p.Unobserved}
	if p.Undrained == "" && p.drain.Remaining > 0 && stuck == 0 {
		doubts = append(doubts, fmt.Sprintf("after the drain%s the broker still counted %s that it did not hand out, but its count may only lag",
			p.of, words.Count(p.drain.Remaining, "message")))
	}
	return slices.DeleteFunc(doubts, func(doubt string) bool { return doubt == "" })
}
