package queue

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// lastSteps is how many steps a long story keeps from its end.
const lastSteps = 10

// messageLog collects the steps of one message.
type messageLog struct {
	id    int64
	label string
	// deadLetters holds its first from each destination.
	deadLetters []history.Event
	operations  []*operation
	omitted     int
	open        map[operationKey]*operation
}

// operation is an instant, or a start together with its end.
type operation struct {
	event   history.Event
	end     time.Duration
	outcome history.Phase
	problem string
	// maker is the delivery that made an effect, if the story has it.
	maker *history.Event
}

type operationKey struct {
	op       history.Op
	client   string
	attempt  int
	delivery int64
}

func keyOfOperation(e *history.Event) operationKey {
	return operationKey{e.Op, e.Client, e.Attempt, e.Delivery}
}

func (c *messageLog) add(e *history.Event) {
	if c.label == "" && !e.Corrupt && e.Op != history.Effect {
		c.label = e.Label
	}
	if e.Dead && e.Reason != "" && c.deadReason(e.Destination) == "" {
		c.deadLetters = append(c.deadLetters, *e)
	}
	key := keyOfOperation(e)
	instant := e.Op == history.Deliver || e.Op == history.Process || e.Op == history.Effect
	if !instant && e.Phase != history.Start {
		if op := c.open[key]; op != nil {
			op.end, op.outcome, op.problem = e.Time, e.Phase, e.Error
			delete(c.open, key)
		}
		return
	}
	maker := c.makerOf(e)
	op := c.nextOperation()
	*op = operation{event: *e, end: e.Time, maker: maker}
	if !instant {
		op.outcome = history.Start
		c.open[key] = op
	}
}

// deadReason is the broker's reason for dead-lettering the message at a
// destination, which needs no name if it is the only one.
func (c *messageLog) deadReason(destination string) string {
	for _, e := range c.deadLetters {
		if destination == "" || e.Destination == destination {
			return e.Reason
		}
	}
	return ""
}

func (c *messageLog) makerOf(e *history.Event) *history.Event {
	for _, op := range c.operations {
		if e.Op == history.Effect && e.Delivery != 0 && op.event.Op == history.Deliver && op.event.Delivery == e.Delivery {
			return new(op.event)
		}
	}
	return nil
}

// nextOperation makes room for a step, if need be in place of an older one.
func (c *messageLog) nextOperation() *operation {
	if len(c.operations) < checkers.FirstSteps+lastSteps {
		c.operations = append(c.operations, new(operation))
		return c.operations[len(c.operations)-1]
	}
	op := c.operations[checkers.FirstSteps]
	if key := keyOfOperation(&op.event); c.open[key] == op {
		delete(c.open, key)
	}
	c.operations = append(slices.Delete(c.operations, checkers.FirstSteps, checkers.FirstSteps+1), op)
	c.omitted++
	return op
}

func (op *operation) step(namesDestination bool) checkers.Step {
	e := &op.event
	s := checkers.Step{Span: checkers.Span{Start: e.Time, End: op.end}, Client: e.Client, Op: e.Op, Outcome: op.outcome}
	switch e.Op {
	case history.Deliver:
		s.Text = describeDelivery(e, namesDestination)
		return s
	case history.Process:
		s.Text = "processed"
		return s
	case history.Effect:
		s.Text = words.Count(max(e.Count, 1), "effect") + " found in " + e.Label
		if op.maker != nil {
			s.Client = cmp.Or(s.Client, op.maker.Client)
			s.Text += ", from the delivery at " + words.ShortSeconds(op.maker.Time)
		}
		return s
	}
	s.Text = string(e.Op)
	if e.Op == history.Send && e.Attempt > 1 {
		s.Text = fmt.Sprintf("resend (attempt %d)", e.Attempt)
	}
	switch op.outcome {
	case history.OK:
		s.Text += " succeeded"
	case history.Fail:
		s.Text += " failed"
	case history.Unknown:
		s.Text += " has an unknown outcome"
	default:
		s.Text += " never ended"
		s.Outcome = history.Unknown
	}
	if op.problem != "" {
		s.Text += ": " + op.problem
	}
	return s
}

func describeDelivery(e *history.Event, namesDestination bool) string {
	text := "delivered"
	if e.Dead {
		text = "read from the dead-letter queue"
	}
	if namesDestination {
		text += " in " + e.Destination
	}
	var details []string
	if e.Reason != "" {
		details = append(details, e.Reason)
	}
	if e.Corrupt {
		details = append(details, "fails its checksum")
	}
	if e.Label != "" && (e.Corrupt || e.Msg == 0) {
		details = append(details, fmt.Sprintf("begins %q", e.Label))
	}
	if e.Attempt > 1 {
		details = append(details, fmt.Sprintf("from attempt %d", e.Attempt))
	}
	if e.Copy != 0 {
		details = append(details, fmt.Sprintf("copy %d", e.Copy))
	}
	if e.Count > 1 {
		details = append(details, fmt.Sprintf("delivery %d by the broker's count", e.Count))
	}
	return text + words.Aside(strings.Join(details, ", "))
}
