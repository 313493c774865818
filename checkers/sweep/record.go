package sweep

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// run is a whole history, sorted into its cases.
type run struct {
	head         history.Header
	destinations history.Destinations
	cases        []*record
	end          *history.Event
	last         time.Duration
	advised      []checkers.Advisory
}

// record is what happened in one case.
type record struct {
	history.PlannedCase
	*run

	// ended is the latest event of the case's own span.
	ended history.Event
	// drains is indexed by destination.
	drains      []checkers.Drain
	observation checkers.Observation
	messages    []*sent
	byID        map[int64]*sent
	// sentinels holds the ids of the drain's own messages, which are not judged.
	sentinels map[int64]bool
	// totals holds the count of each effect that is not told by message.
	totals map[string]int
	// order lists, for each effect, the messages in the order of their first.
	order  map[string][]*sent
	faults []checkers.Fault
	// told holds the events that a story may include.
	told []history.Event
	// judgements is indexed by destination.
	judgements []*judgement
}

// sent is one message and what became of it.
type sent struct {
	id           int64
	label, group string
	seq          int64
	// role is the reason why it was sent, if it is not the case's subject. The
	// message that a fault adds has that fault's name for its role.
	role     string
	route    history.Route
	attempts int
	first    time.Duration
	// acknowledgedAt is when a send of it first ended OK.
	acknowledged   bool
	acknowledgedAt time.Duration
	// at is indexed by destination.
	at      []passage
	effects map[string]*effects
}

// passage is a message's way through one destination.
type passage struct {
	// deliveries holds those that reached a connection of the consumer.
	deliveries []delivery
	// settled is when the first request to remove it was seen, or 0.
	settled time.Duration
	// left says that the drain found it in the queue, and overdue that the
	// consumer had been given all the time allowed.
	left, overdue, dead bool
}

// delivery was made within its span, whose start is 0 if that is not known.
type delivery struct {
	checkers.Span
	client string
}

// effects is those of one kind that one message had.
type effects struct {
	count int
	keys  []string
}

func (m *sent) effectsOf(name string) effects {
	if e := m.effects[name]; e != nil {
		return *e
	}
	return effects{}
}

func read(src history.Reader, guarantee history.Guarantee) (_ *run, err error) {
	r := &run{head: src.Header()}
	r.head.Guarantee = guarantee
	if r.destinations, err = r.head.ResolveDestinations(); err != nil {
		return nil, err
	}
	for _, planned := range r.head.Sweep.Cases {
		r.cases = append(r.cases, &record{
			PlannedCase: planned, run: r, drains: make([]checkers.Drain, len(r.destinations.List)),
			byID: map[int64]*sent{}, sentinels: map[int64]bool{}, totals: map[string]int{}, order: map[string][]*sent{},
		})
	}
	number := 0
	return r, src.Scan(func(events []history.Event) error {
		for _, e := range events {
			number++
			if err := r.add(&e); err != nil {
				return &checkers.ContradictionError{Number: number, Event: e, Problem: err.Error()}
			}
		}
		return nil
	})
}

func (r *run) add(e *history.Event) error {
	r.last = e.Time
	switch {
	case e.Op == history.End:
		r.end = new(*e)
		return nil
	case e.Case < 1 || e.Case > len(r.cases):
		return fmt.Errorf("the sweep has %d cases, and this is none of them", len(r.cases))
	}
	return r.cases[e.Case-1].record(e)
}

func (c *record) record(e *history.Event) (err error) {
	m, isNew := c.byID[e.Msg], e.Op == history.Send && e.Phase == history.Start
	switch {
	case m != nil || e.Msg == 0:
	case c.sentinels[e.Msg] || isNew && e.Client != "" && c.isDraining(e.Client):
		c.sentinels[e.Msg] = true
		return nil
	case !isNew:
		return errors.New("the case has not sent that message")
	}
	switch e.Op {
	case history.Case:
		c.ended = *e
	case history.Drain:
		var place int
		if place, err = c.destinations.Find(e.Destination); err == nil {
			err = c.drains[place].Record(e)
		}
	case history.Observe:
		err = c.observation.Record(e)
	case history.Send:
		err = c.send(m, e)
	case history.Deliver:
		err = c.deliver(m, e)
	case history.Ack, history.Reject:
		m.settle(e)
	case history.Effect:
		return c.effect(m, e)
	case history.Inject:
		c.fault(e)
	case history.Advise:
		err = c.advise(checkers.AdvisoryKind(e.Label))
	}
	c.told = append(c.told, *e)
	return err
}

func (c *record) isDraining(client string) bool {
	return client == Drainer || client != "" && slices.ContainsFunc(c.drains, func(d checkers.Drain) bool { return d.IsRunBy(client) })
}

func (c *record) send(m *sent, e *history.Event) (err error) {
	if m == nil {
		m = &sent{
			id: e.Msg, label: e.Label, group: e.Group, seq: e.Seq, role: e.Reason, first: e.Time,
			at: make([]passage, len(c.drains)), effects: map[string]*effects{},
		}
		m.route, err = c.destinations.Route(e.To)
		c.byID[e.Msg], c.messages = m, append(c.messages, m)
	}
	if e.Phase == history.Start {
		m.attempts++
	} else if e.Phase == history.OK && !m.acknowledged {
		m.acknowledged, m.acknowledgedAt = true, e.Time
	}
	return err
}

func (c *record) deliver(m *sent, e *history.Event) error {
	place, err := c.destinations.Find(e.Destination)
	if m == nil || err != nil {
		return err
	}
	switch p := &m.at[place]; {
	case e.Dead:
		p.dead = true
	case c.isDraining(e.Client):
		p.left, p.overdue = true, e.Reason == Overdue
		e.Client = Drainer
	default:
		p.deliveries = append(p.deliveries, delivery{checkers.Span{Start: e.Since, End: e.Time}, e.Client})
		c.observation.LastWork = e.Time
	}
	return nil
}

// settle notes a request to remove the message, wherever its client got it from.
func (m *sent) settle(e *history.Event) {
	if m == nil {
		return
	}
	for i := range m.at {
		if p := &m.at[i]; p.settled == 0 && slices.ContainsFunc(p.deliveries, func(d delivery) bool { return d.client == e.Client }) {
			p.settled = e.Time
		}
	}
}

func (c *record) effect(m *sent, e *history.Event) error {
	i := slices.IndexFunc(c.head.Effects, func(o history.Observer) bool { return o.Name == e.Label })
	switch late := c.observation.AdmitEffect(); {
	case i < 0:
		return fmt.Errorf("the header has no effect called %.40q", e.Label)
	case c.head.Effects[i].Total != (m == nil):
		return errors.New(`a total has no "msg", and any other effect needs one`)
	case late != nil:
		return late
	case m == nil:
		c.totals[e.Label] += max(e.Count, 1)
		return nil
	}
	if m.effects[e.Label] == nil {
		m.effects[e.Label], c.order[e.Label] = new(effects), append(c.order[e.Label], m)
	}
	had := m.effects[e.Label]
	had.count += max(e.Count, 1)
	if !slices.Contains(had.keys, e.Key) {
		had.keys = append(had.keys, e.Key)
	}
	return nil
}

func (c *record) fault(e *history.Event) {
	i := slices.IndexFunc(c.faults, func(f checkers.Fault) bool { return f.ID == e.Fault.ID })
	if i < 0 {
		i, c.faults = len(c.faults), append(c.faults, checkers.Fault{Span: checkers.Span{Start: e.Time}})
	}
	f := &c.faults[i]
	f.Fault, f.End, f.Hits, f.Healed = *e.Fault, e.Time, e.Fault.Hits, e.Phase == history.OK
}

// struck says whether the case's fault touched anything.
func (c *record) struck() bool {
	return c.Fault == history.NoFault || slices.ContainsFunc(c.faults, func(f checkers.Fault) bool { return f.Hits > 0 })
}
