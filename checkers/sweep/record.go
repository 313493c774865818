package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// run is a whole history, sorted into its cases.
type run struct {
	head  history.Header
	cases []*record
	end   *history.Event
	last  time.Duration
}

// record is what happened in one case.
type record struct {
	history.PlannedCase
	head *history.Header

	// ended, drain and reading are the latest events of those operations.
	ended, drain, reading history.Event
	messages              []*sent
	byID                  map[int64]*sent
	// totals holds the count of each effect that is not told by message.
	totals map[string]int
	// order lists, for each effect, the messages in the order of their first.
	order  map[string][]*sent
	faults []checkers.Fault
	// told holds the events that a story may include.
	told []history.Event
}

// sent is one message and what became of it.
type sent struct {
	id           int64
	label, group string
	seq          int64
	// role is the reason why it was sent, if it is not the case's subject.
	role         string
	first        time.Duration
	acknowledged bool
	// deliveries holds when each reached the consumer's connection.
	deliveries []time.Duration
	// left says that the drain found it in the queue, and overdue that the
	// consumer had been given all the time allowed.
	left, overdue bool
	dead          *history.Event
	effects       map[string]*effects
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

func read(src history.Reader, guarantee history.Guarantee) (*run, error) {
	head := src.Header()
	if head.Sweep == nil {
		return nil, ErrNoSweep
	}
	head.Guarantee = cmp.Or(guarantee, head.Guarantee, history.ExactlyOnce)
	r := &run{head: head}
	for _, planned := range head.Sweep.Cases {
		r.cases = append(r.cases, &record{
			PlannedCase: planned, head: &r.head, byID: map[int64]*sent{}, totals: map[string]int{}, order: map[string][]*sent{},
		})
	}
	number := 0
	return r, src.Scan(func(events []history.Event) error {
		for _, e := range events {
			number++
			if problem := r.add(e); problem != "" {
				return &checkers.ContradictionError{Number: number, Event: e, Problem: problem}
			}
		}
		return nil
	})
}

func (r *run) add(e history.Event) (problem string) {
	r.last = e.Time
	switch {
	case e.Op == history.End:
		r.end = &e
		return ""
	case e.Case < 1 || e.Case > len(r.cases):
		return fmt.Sprintf("the sweep has %d cases, and this is none of them", len(r.cases))
	}
	return r.cases[e.Case-1].add(e)
}

func (c *record) add(e history.Event) (problem string) {
	m := c.byID[e.Msg]
	if m == nil && e.Msg != 0 && (e.Op != history.Send || e.Phase != history.Start) {
		return "the case has not sent that message"
	}
	switch e.Op {
	case history.Case:
		c.ended = e
	case history.Drain:
		c.drain = e
	case history.Observe:
		c.reading = e
	case history.Send:
		if m == nil {
			m = &sent{id: e.Msg, label: e.Label, group: e.Group, seq: e.Seq, role: e.Reason, first: e.Time, effects: map[string]*effects{}}
			c.byID[e.Msg], c.messages = m, append(c.messages, m)
		}
		m.acknowledged = m.acknowledged || e.Phase == history.OK
	case history.Deliver:
		m.deliver(e)
	case history.Effect:
		return c.effect(m, e)
	case history.Inject:
		c.fault(e)
	case history.Step:
	default:
		return "a sweep has no such operation"
	}
	c.told = append(c.told, e)
	return ""
}

func (m *sent) deliver(e history.Event) {
	switch {
	case m == nil:
	case e.Dead:
		m.dead = &e
	case e.Client == Drainer:
		m.left, m.overdue = true, e.Reason == Overdue
	default:
		m.deliveries = append(m.deliveries, e.Time)
	}
}

func (c *record) effect(m *sent, e history.Event) (problem string) {
	i := slices.IndexFunc(c.head.Effects, func(o history.Observer) bool { return o.Name == e.Label })
	switch {
	case i < 0:
		return fmt.Sprintf("the header has no effect called %.40q", e.Label)
	case c.head.Effects[i].Total != (m == nil):
		return `a total has no "msg", and any other effect needs one`
	case m == nil:
		c.totals[e.Label] += max(e.Count, 1)
		return ""
	}
	if m.effects[e.Label] == nil {
		m.effects[e.Label], c.order[e.Label] = new(effects), append(c.order[e.Label], m)
	}
	had := m.effects[e.Label]
	had.count += max(e.Count, 1)
	if !slices.Contains(had.keys, e.Key) {
		had.keys = append(had.keys, e.Key)
	}
	return ""
}

func (c *record) fault(e history.Event) {
	i := slices.IndexFunc(c.faults, func(f checkers.Fault) bool { return f.ID == e.Fault.ID })
	if i < 0 {
		i, c.faults = len(c.faults), append(c.faults, checkers.Fault{Span: checkers.Span{Start: e.Time}})
	}
	f := &c.faults[i]
	f.Fault, f.End, f.Hits, f.Healed = *e.Fault, e.Time, e.Fault.Hits, e.Phase == history.OK
}

// struck says whether the case's fault touched anything.
func (c *record) struck() bool {
	return c.Fault == NoFault || slices.ContainsFunc(c.faults, func(f checkers.Fault) bool { return f.Hits > 0 })
}

// gap says why the case cannot prove that something is missing, if it cannot.
func (c *record) gap() string {
	switch {
	case c.ended.Phase != history.OK:
		return cmp.Or(c.ended.Error, "the history ends before the case does")
	case slices.ContainsFunc(c.faults, func(f checkers.Fault) bool { return !f.Healed }):
		return "a fault was not healed"
	case c.reading.Phase != history.OK:
		return "the effects could not be read: " + cmp.Or(c.reading.Error, "the history has no reading")
	case c.drain.Phase != history.OK:
		return "the queue could not be read: " + cmp.Or(c.drain.Error, "the history has no drain")
	case c.drain.Remaining > 0:
		return fmt.Sprintf("the broker reports %d messages that it does not hand out", c.drain.Remaining)
	}
	return ""
}
