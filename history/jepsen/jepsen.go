// Package jepsen imports the histories of Jepsen's queue workload, which are
// written in EDN. docs/history-format.md says how operations become events.
package jepsen

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/oncecheck/oncecheck/history"
)

const batchSize = 512

var errOtherWorkload = errors.New("the history holds no queue operations (:enqueue, :dequeue or :drain)")

// File is an imported history, held in memory in a compact form. It is safe
// for concurrent use.
type File struct {
	journal           journal
	values, processes *names
	// enqueued says of each message, by id-1, whether it was ever sent.
	enqueued   []bool
	faults     []fault
	drainDoubt string
}

// Open reads the whole history at path. Bad input, which includes the history
// of another workload, is a [*history.FormatError].
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file, path, windowSize)
}

func read(source io.Reader, path string, window int) (*File, error) {
	text := transform.NewReader(bufio.NewReaderSize(source, window), unicode.BOMOverride(transform.Nop))
	r := reader{source: text, window: window}
	t := newTranslator()
	var op operation
	var err error
	for err == nil {
		if err = r.next(&op); err == nil {
			err = t.translate(&op)
		}
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, fmt.Errorf("read the history: %w", err)
	}
	if !errors.Is(err, io.EOF) {
		return nil, &history.FormatError{Path: path, Line: r.line(), Err: err}
	}
	if t.sawAny && !t.sawQueue {
		return nil, &history.FormatError{Path: path, Err: errOtherWorkload}
	}

	drainDoubt := t.finish()
	enqueued := make([]bool, len(t.messages.state))
	for i, m := range t.messages.state {
		enqueued[i] = m.attempts > 0
	}
	return &File{
		journal: t.journal, values: t.messages.names, processes: t.processes.names,
		enqueued: enqueued, faults: t.nemesis.faults, drainDoubt: drainDoubt,
	}, nil
}

// Header implements [history.Reader]. Jepsen's dequeue takes a message for
// good, and its history tells of no other promise.
func (f *File) Header() history.Header {
	return history.Header{Format: history.Format, Version: history.Version, Destinations: []history.Destination{{Contract: history.Contract{AutoAck: true}}}}
}

// Scan implements [history.Reader].
func (f *File) Scan(visit func([]history.Event) error) error { return f.scan(nil, visit) }

// ScanMessages implements [history.Selector].
func (f *File) ScanMessages(ids []int64, visit func([]history.Event) error) error {
	wanted := make([]bool, 1+len(f.enqueued))
	for _, id := range ids {
		if id >= 0 && id < int64(len(wanted)) {
			wanted[id] = true
		}
	}
	return f.scan(wanted, visit)
}

// scan visits the events of the messages that are wanted, by id. Nil wants all.
func (f *File) scan(wanted []bool, visit func([]history.Event) error) error {
	batch := make([]history.Event, 0, batchSize)
	ends := make([]int, len(f.faults))
	for r := range f.journal.all() {
		msg := r.subject
		if r.op == opInject {
			msg = 0
		}
		if wanted != nil && !wanted[msg] {
			continue
		}
		if r.op == opInject && r.phase != started {
			if ends[r.subject-1]++; ends[r.subject-1] < f.faults[r.subject-1].ends {
				continue
			}
		}
		if len(batch) == batchSize {
			if err := visit(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
		batch = append(batch, history.Event{})
		f.expand(r, &batch[len(batch)-1])
	}
	if len(batch) == 0 {
		return nil
	}
	return visit(batch)
}

func (f *File) expand(r *record, e *history.Event) {
	e.Time, e.Op, e.Phase, e.Attempt = r.time, ops[r.op], phases[r.phase], r.attempt
	if r.process != 0 {
		e.Client = f.processes.of(r.process)
	}
	switch r.op {
	case opSend, opDeliver:
		e.Msg = int64(r.subject)
		if r.phase == started || !f.enqueued[r.subject-1] {
			e.Label = f.values.of(r.subject)
		}
	case opInject:
		fault := f.faults[r.subject-1].Fault
		if r.phase != started {
			fault.Hits = 1 // Jepsen does not count what a fault touched
		}
		e.Fault = &fault
	case opDrain:
		if r.phase == unknown {
			e.Error = f.drainDoubt
		}
	}
}
