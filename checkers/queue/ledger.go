package queue

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// latestTime leaves room to compute with the times of a history.
const latestTime = 1 << 62

// ledger is what one pass over a history keeps of it. Nothing is judged during
// the pass, because a later event can always excuse an earlier one: a reply may
// have been held up, or a connection may turn out to have been dead. The rows
// are small and free of pointers, so the garbage collector never reads them.
type ledger struct {
	// lastTraffic is when a message of the workload was last in motion.
	lastTraffic time.Duration

	head history.Header
	routing

	messages    column[message]
	messageIDs  index
	attempts    column[attempt]
	deliveries  column[delivery]
	deliveryIDs index
	groups      map[string]ref
	// copies holds Event.Copy by delivery, where it is known.
	copies column[int64]
	// overtaken holds the attempts that were still open when the next began.
	overtaken map[attemptKey]ref
	// untagged holds the first few deliveries that name no message, by row.
	untagged map[ref]history.Event

	settlements
	observations
	clients  clients
	faults   faults
	timeline timeline
	outages  outages

	events int
	now    time.Duration
	// end is the history's End event, or nil if it was cut off.
	end *history.Event
	// openReceives counts the receives that have had no definite outcome.
	openReceives int

	// sought is the name that Tell asks for, and labelled the row that bears it.
	sought   string
	labelled ref
}

// nameless is the row that holds the deliveries which name no message.
const nameless ref = 1

type message struct {
	// origin is what its latency counts from.
	origin time.Duration
	// attempt is the latest, which links to earlier ones.
	attempt ref
	// route indexes the ledger's routes.
	group, route ref
	// events counts those that name it, up to manyEvents.
	events uint16
	flags  flags
}

const manyEvents = math.MaxUint16

// flags are facts about a message or a delivery.
type flags uint8

const (
	isSentinel flags = 1 << iota
	isAcknowledged
	// isDelivered marks the deliveries at a destination from the first intact one on.
	isDelivered
	isProcessed
	isCorrupt
	isDead
	isUntagged
	// isOutOfTurn marks a message whose row was made before its send began.
	isOutOfTurn
)

func (f flags) has(anyOf flags) bool { return f&anyOf != 0 }

// outcome is a compact [history.Phase].
type outcome uint8

const (
	notBegun outcome = iota
	pending
	unknown
	failed
	succeeded
)

// readLedger makes the pass. It looks out for the label sought, if any.
func readLedger(src history.Reader, sought string) (*ledger, error) {
	head := src.Header()
	observed, err := newObservations(head)
	if err != nil {
		return nil, err
	}
	l := &ledger{
		observations: observed,
		head:         head,
		sought:       sought,
		groups:       map[string]ref{},
		overtaken:    map[attemptKey]ref{},
		untagged:     map[ref]history.Event{},
		settlements:  newSettlements(),
		clients:      clients{byName: map[string]*client{}},
		faults:       faults{byID: map[int]*fault{}},
		timeline:     newTimeline(),
		outages:      newOutages(),
	}
	if err := l.addDestinations(); err != nil {
		return nil, err
	}
	l.messages.add(message{})
	err = src.Scan(func(batch []history.Event) error {
		for i := range batch {
			l.events++
			if err := l.record(&batch[i]); err != nil {
				return &checkers.ContradictionError{Number: l.events, Event: batch[i], Problem: err.Error()}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.faults.finish(&l.clients)
	return l, nil
}

func (l *ledger) record(e *history.Event) error {
	switch {
	case l.end != nil:
		return errors.New("it comes after the end of the history")
	case e.Time < l.now:
		return fmt.Errorf("time runs backwards, from %v", l.now)
	case e.Time > latestTime:
		return errors.New("its time is more than a century into the run")
	case e.Msg < 0 || e.Delivery < 0 || e.Attempt < 0 || e.Attempt >= math.MaxInt32:
		return errors.New("its message, delivery or attempt number is out of range")
	}
	l.now = e.Time
	l.timeline.advance(e.Time)
	if e.Msg != 0 && e.Op != history.Effect && (!l.drainBegun || e.Op == history.Deliver && !l.isSentinel(e.Msg)) {
		l.lastTraffic = e.Time
	}

	switch e.Op {
	case history.Deliver:
		l.observation.LastWork = e.Time
		return l.deliver(e)
	case history.Process:
		l.observation.LastWork = e.Time
		return l.process(e)
	case history.Effect:
		return l.effect(e)
	case history.Step, history.Advise, history.Case:
		return errors.New(`only a history with a "sweep" in its header has this operation`)
	case history.Disconnect:
		l.clients.disconnect(e)
		return nil
	case history.End:
		l.end = new(*e)
		return nil
	}
	return l.recordSpan(e)
}

func (l *ledger) isSentinel(msg int64) bool {
	r := l.messageIDs.get(msg)
	return r != 0 && l.messages.at(r).flags.has(isSentinel)
}

// recordSpan records the start or the end of an operation.
func (l *ledger) recordSpan(e *history.Event) error {
	var is outcome
	switch e.Phase {
	case history.Start:
		is = pending
	case history.OK:
		is = succeeded
	case history.Fail:
		is = failed
	case history.Unknown:
		is = unknown
	default:
		return fmt.Errorf("%q is not a phase: use start, ok, fail or unknown", e.Phase)
	}
	switch e.Op {
	case history.Send:
		return l.send(e, is)
	case history.Receive:
		l.receive(e, is)
	case history.Ack:
		return l.settle(e, acking, is)
	case history.Release:
		return l.settle(e, releasing, is)
	case history.Reject:
		return l.settle(e, rejecting, is)
	case history.Extend:
		return l.settle(e, extending, is)
	case history.Connect:
		l.connect(e, is)
	case history.Inject:
		return l.faults.record(e, is, &l.clients)
	case history.Drain:
		return l.recordDrain(e)
	case history.Observe:
		return l.observe(e)
	default:
		return errors.New("there is no such operation")
	}
	return nil
}

// mention returns the row of the message that an event names, adding it if new.
func (l *ledger) mention(e *history.Event) (ref, *message) {
	r := nameless
	if e.Msg != 0 {
		if r = l.messageIDs.get(e.Msg); r == 0 {
			r = l.messages.add(message{})
			l.messageIDs.put(e.Msg, r)
			if e.Op != history.Send {
				l.messages.at(r).flags |= isOutOfTurn
			}
		}
	}
	m := l.messages.at(r)
	if m.events < manyEvents {
		m.events++
	}
	if l.sought != "" && e.Label == l.sought && l.labelled == 0 {
		l.labelled = r
	}
	return r, m
}

// soughtMessage returns the row of the message that Tell asks for, or 0.
func (l *ledger) soughtMessage() ref {
	if l.labelled != 0 {
		return l.labelled
	}
	id, err := strconv.ParseInt(l.sought, 10, 64)
	if err != nil {
		return 0
	}
	return l.messageIDs.get(id)
}
