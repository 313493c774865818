package jepsen

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// maxTime leaves room to count on from the latest time that is allowed.
const maxTime = 1 << 62

var nilForm = []byte("nil")

type message struct {
	attempts int32
	// drainsBefore counts the drains invoked before its first acknowledgement.
	drainsBefore            int32
	acknowledged, delivered bool
}

type process struct {
	// sending and attempt identify its open enqueue, if any.
	sending, attempt int
	// receiving says that it has a receive open, and draining that a drain
	// opened it.
	receiving, draining bool
	// drain numbers its latest drain, from 1 in order of invocation, until that
	// completes.
	drain int32
}

// translator turns Jepsen's operations into records.
type translator struct {
	journal   journal
	now       time.Duration
	messages  interner[message]
	processes interner[process]
	nemesis   nemesis

	sawAny, sawQueue bool

	drains int32
	// latestGoodDrain is the highest number of a drain that ended :ok.
	latestGoodDrain  int32
	lastDrainOutcome phaseCode
	// drainCrashed says that a drain may have taken messages that it never told of.
	drainCrashed bool
}

func newTranslator() *translator {
	return &translator{
		messages:  newInterner[message](),
		processes: newInterner[process](),
		nemesis:   nemesis{open: map[string]int{}},
	}
}

// is compares a form with a keyword of lower-case letters, in any letter case.
func is(form []byte, keyword string) bool {
	if len(form) != len(keyword) {
		return false
	}
	for i, c := range form {
		if c|0x20 != keyword[i] {
			return false
		}
	}
	return true
}

func (t *translator) translate(op *operation) error {
	phase, err := phaseOf(op.kind)
	if err != nil {
		return err
	}
	if err := t.advance(op.time); err != nil {
		return err
	}
	t.sawAny = true
	isDrain := is(op.function, ":drain")
	switch {
	case is(op.process, ":nemesis"):
		if t.drains == 0 {
			t.nemesis.observe(op, t.now, &t.journal)
		}
		return nil
	case op.function == nil:
		return errors.New("the operation has no :f")
	case is(op.function, ":enqueue"):
		err = t.enqueue(op, phase)
	case isDrain || is(op.function, ":dequeue"):
		if phase == started {
			t.beginReceive(op, isDrain)
		} else {
			t.endReceive(op, phase, isDrain)
		}
	default:
		return nil
	}
	t.sawQueue = true
	return err
}

func phaseOf(kind []byte) (phaseCode, error) {
	switch {
	case is(kind, ":invoke"):
		return started, nil
	case is(kind, ":ok"):
		return succeeded, nil
	case is(kind, ":fail"):
		return failed, nil
	case is(kind, ":info"):
		return unknown, nil
	case kind == nil:
		return 0, errors.New("the operation has no :type")
	default:
		return 0, fmt.Errorf(":type is %.40q, which is none of :invoke, :ok, :fail and :info", kind)
	}
}

// advance moves the clock to an operation's time. Where there is none, which
// Jepsen also writes as -1, the order of the file stands in for it.
func (t *translator) advance(form []byte) error {
	nanos, ok := integer(form)
	switch {
	case ok && nanos >= 0 && nanos < maxTime:
		t.now = max(t.now, time.Duration(nanos))
	case ok && nanos < 0, form == nil, bytes.Equal(form, nilForm):
		t.now++
	default:
		return fmt.Errorf(":time is %.40q, which is not a whole number of nanoseconds below 2^62", form)
	}
	return nil
}

func orNil(form []byte) []byte {
	if form == nil {
		return nilForm
	}
	return form
}

func (t *translator) enqueue(op *operation, phase phaseCode) error {
	client, p := t.processes.intern(orNil(op.process))
	id := p.sending
	// A completion need not repeat its value.
	if value := orNil(op.value); phase == started || id == 0 || !bytes.Equal(value, nilForm) {
		id, _ = t.messages.intern(value)
	}
	m := &t.messages.state[id-1]
	if phase == started {
		m.attempts++
	}
	if m.attempts == 0 {
		return fmt.Errorf("an enqueue of %.40q completes, but none was invoked", t.messages.names.of(id))
	}
	attempt := int(m.attempts)
	switch {
	case phase == started:
		p.sending, p.attempt = id, attempt
	case id == p.sending:
		p.sending, attempt = 0, p.attempt
	}
	if phase == succeeded && !m.acknowledged {
		m.acknowledged, m.drainsBefore = true, t.drains
	}
	t.journal.add(record{time: t.now, op: opSend, phase: phase, process: client, subject: id, attempt: attempt})
	return nil
}

// Older tests record a drain as the dequeues that it is made of, in the same
// process. So a process has one receive open, and either kind of completion
// ends it.

func (t *translator) beginReceive(op *operation, isDrain bool) {
	client, p := t.processes.intern(orNil(op.process))
	withinDrain := p.draining && !isDrain
	if p.receiving && !withinDrain {
		t.drainCrashed = t.drainCrashed || p.draining
		t.receive(client, p, unknown)
	}
	if p.draining = isDrain; isDrain {
		t.beginDrain(p)
	}
	if !p.receiving {
		t.receive(client, p, started)
	}
}

func (t *translator) beginDrain(p *process) {
	if t.drains++; t.drains == 1 {
		// An :ok drain is Jepsen's word that it read the whole queue. A fault that
		// overlapped it would have the checker doubt that, on our guess alone.
		t.nemesis.finish(t.now, &t.journal)
		t.journal.add(record{time: t.now, op: opDrain, phase: started})
	}
	p.drain = t.drains
}

func (t *translator) endReceive(op *operation, phase phaseCode, isDrain bool) {
	client, p := t.processes.intern(orNil(op.process))
	if !p.receiving {
		t.receive(client, p, started)
	}
	value := orNil(op.value)
	switch {
	case phase != succeeded:
	case !isDrain:
		t.deliver(client, value)
	case isSequence(value) || isSet(value):
		for element := range elements(value) {
			t.deliver(client, element)
		}
	case is(value, ":timeout"):
		phase = unknown // it gave up, and does not say what it took
	}
	t.receive(client, p, phase)
	if isDrain {
		t.lastDrainOutcome = phase
		t.drainCrashed = t.drainCrashed || phase == unknown
		if phase == succeeded {
			t.latestGoodDrain = max(t.latestGoodDrain, p.drain)
		}
		p.drain = 0
	}
	p.draining = false
}

func (t *translator) receive(client int, p *process, phase phaseCode) {
	p.receiving = phase == started
	t.journal.add(record{time: t.now, op: opReceive, phase: phase, process: client})
}

func (t *translator) deliver(client int, value []byte) {
	id, m := t.messages.intern(value)
	m.delivered = true
	t.journal.add(record{time: t.now, op: opDeliver, process: client, subject: id})
}

// finish closes the history, and returns why its drain proves nothing, if so.
func (t *translator) finish() (drainDoubt string) {
	t.nemesis.finish(t.now, &t.journal)
	if t.drains > 0 {
		outcome := succeeded
		if drainDoubt = t.drainDoubt(); drainDoubt != "" {
			outcome = unknown
		}
		t.journal.add(record{time: t.now, op: opDrain, phase: outcome})
	}
	t.journal.add(record{time: t.now, op: opEnd, phase: succeeded})
	return drainDoubt
}

func (t *translator) drainDoubt() string {
	if t.latestGoodDrain == 0 || t.lastDrainOutcome != succeeded {
		return "the last :drain did not end :ok"
	}
	for _, p := range t.processes.state {
		t.drainCrashed = t.drainCrashed || p.draining
	}
	for _, m := range t.messages.state {
		switch {
		case !m.acknowledged || m.delivered:
		case t.drainCrashed:
			return "a :drain that crashed may have taken the missing messages"
		case m.drainsBefore >= t.latestGoodDrain:
			return "a missing message was acknowledged after the last :ok :drain began"
		}
	}
	return ""
}
