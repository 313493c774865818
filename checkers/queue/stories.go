package queue

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// storyteller tells stories: their summaries from the ledger, and their steps
// from a second reading of the history.
type storyteller struct {
	*ledger
	messageLogs map[ref]*messageLog
}

var errSeenAll = errors.New("every event that was sought has been seen")

func newStoryteller(src history.Reader, l *ledger, examples []evidence) (*storyteller, error) {
	n := &storyteller{ledger: l, messageLogs: map[ref]*messageLog{}}
	var highest ref
	for _, ev := range examples {
		for _, r := range []ref{ev.message, ev.rival} {
			if r > nameless {
				n.messageLogs[r] = &messageLog{open: map[operationKey]*operation{}}
				highest = max(highest, r)
			}
		}
	}
	if len(n.messageLogs) == 0 {
		return n, nil
	}
	byID := map[int64]*messageLog{}
	awaited, known := 0, !l.idsAlone
	for id, r := range l.messageIDs.all() {
		if r > highest || n.messageLogs[r] == nil {
			continue
		}
		byID[id] = n.messageLogs[r]
		byID[id].id = id
		awaited += int(l.messages.at(r).events)
		known = known && l.messages.at(r).events < manyEvents
	}
	if !known {
		awaited = -1
	}
	if err := n.collect(src, byID, awaited); err != nil && !errors.Is(err, errSeenAll) {
		return nil, err
	}
	return n, nil
}

// collect reads the events of the messageLogs. It stops early once it has the
// number awaited, unless that is negative.
func (n *storyteller) collect(src history.Reader, byID map[int64]*messageLog, awaited int) error {
	ids := slices.Sorted(maps.Keys(byID))
	byDelivery := map[int64]*messageLog{}
	visit := func(batch []history.Event) error {
		for i := range batch {
			e := &batch[i]
			c := byID[e.Msg]
			if e.Msg == 0 && e.Delivery != 0 {
				c = byDelivery[e.Delivery]
			}
			if c == nil || !concernsMessage(e.Op) {
				continue
			}
			if n.idsAlone && e.Op == history.Deliver {
				byDelivery[e.Delivery] = c
			}
			c.add(e)
			if awaited--; awaited == 0 {
				return errSeenAll
			}
		}
		return nil
	}
	if fast, ok := src.(history.Selector); ok && !n.idsAlone {
		return fast.ScanMessages(ids, visit)
	}
	return src.Scan(visit)
}

func concernsMessage(op history.Op) bool {
	switch op {
	case history.Send, history.Deliver, history.Process, history.Ack, history.Release, history.Reject, history.Extend, history.Effect:
		return true
	default:
		return false
	}
}

func (c *messageLog) name() string { return cmp.Or(c.label, strconv.FormatInt(c.id, 10)) }

func (n *storyteller) story(q *destination, ev evidence) checkers.Story {
	c := n.messageLogs[ev.message]
	if ev.message == nameless {
		e := n.untagged[ev.delivery]
		c = &messageLog{label: cmp.Or(e.Label, "(untagged)")}
		c.add(&e)
	}
	t := &summary{destination: q, messageLogs: n.messageLogs, evidence: ev, sends: n.attemptsOf(n.messages.at(ev.message), nil), named: map[int]bool{}}
	s := checkers.Story{Message: c.name(), Summary: t.text(), Steps: []checkers.Step{}, Omitted: c.omitted}
	for _, op := range c.operations {
		s.Steps = append(s.Steps, op.step(n.hasSeveral()))
	}
	for _, f := range n.faults.all {
		overlaps := func(op *operation) bool {
			// A subscription can be much older than the message that it delivers.
			from := max(cmp.Or(op.event.Since, op.event.Time), c.operations[0].event.Time)
			return f.overlaps(op.event.Client, from, op.end)
		}
		if t.named[f.ID] || slices.ContainsFunc(c.operations, overlaps) {
			s.Faults = append(s.Faults, f.ID)
		}
	}
	return s
}
