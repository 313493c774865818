package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// flushInterval bounds how much of a run a killed process takes with it.
	flushInterval = 200 * time.Millisecond
	// The writer is woken at wakeAt pending events, and Record waits for it at
	// maxPending.
	wakeAt     = 2048
	maxPending = 8 * wakeAt
	// maxText is the length in bytes at which free text is clipped.
	maxText = 2048
)

// Recorder streams a history to a file. It is safe for concurrent use.
type Recorder struct {
	origin time.Time
	wake   chan struct{}
	failed chan struct{}
	done   chan struct{}
	err    error // set before done is closed

	mu      sync.Mutex
	room    sync.Cond // signalled when pending empties or stopped is set
	pending []Event
	stopped bool
}

// Create starts a history in a new file, compressed if path ends in ".zst".
// It never overwrites a file. The history's clock starts now.
func Create(path string, h Header) (*Recorder, error) {
	w, err := createWriter(path, h)
	if err != nil {
		return nil, fmt.Errorf("create the history: %w", err)
	}
	return startRecorder(w), nil
}

func startRecorder(w *writer) *Recorder {
	r := &Recorder{
		origin: time.Now(),
		wake:   make(chan struct{}, 1),
		failed: make(chan struct{}),
		done:   make(chan struct{}),
	}
	r.room.L = &r.mu
	go r.run(w)
	return r
}

// Record appends events, all stamped with the present time, which it returns.
// It copies what it needs, faults too. It waits if the disk falls behind.
// After a failure or Close it only tells the time.
func (r *Recorder) Record(events ...Event) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.pending) >= maxPending && !r.stopped {
		r.room.Wait()
	}
	now := time.Since(r.origin)
	if r.stopped {
		return now
	}
	before := len(r.pending)
	r.pending = append(r.pending, events...)
	for i := before; i < len(r.pending); i++ {
		r.pending[i].Time = now
		r.pending[i].detach()
	}
	if before < wakeAt && len(r.pending) >= wakeAt {
		r.wakeWriter()
	}
	return now
}

// At places an instant on the history's clock. Any instant before the history
// began is 0.
func (r *Recorder) At(t time.Time) time.Duration { return max(t.Sub(r.origin), 0) }

// Failed is closed when the history can no longer be written: the disk is
// full, say, or an event broke the format's rules. Close gives the cause.
func (r *Recorder) Failed() <-chan struct{} { return r.failed }

// Close writes what is pending, closes the file and reports the first error.
// It may be called more than once.
func (r *Recorder) Close() error {
	r.stop()
	r.wakeWriter()
	<-r.done
	return r.err
}

func (r *Recorder) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.room.Broadcast()
}

func (r *Recorder) wakeWriter() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Recorder) run(w *writer) {
	defer close(r.done)
	err := r.writeUntilStopped(w)
	r.stop()
	if closeErr := w.close(); err == nil {
		err = closeErr
	}
	if err != nil {
		r.err = fmt.Errorf("record the history: %w", err)
		close(r.failed)
	}
}

func (r *Recorder) writeUntilStopped(w *writer) error {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var batch []Event
	for {
		flush := false
		select {
		case <-r.wake:
		case <-ticker.C:
			flush = true
		}

		r.mu.Lock()
		batch, r.pending = r.pending, batch[:0]
		stopped := r.stopped
		r.room.Broadcast()
		r.mu.Unlock()

		if err := w.writeEvents(batch); err != nil || stopped {
			return err
		}
		if flush {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
}

// detach makes an event independent of its caller's memory, and small.
func (e *Event) detach() {
	e.To = slices.Clone(e.To)
	clip(&e.Label)
	clip(&e.Key)
	clip(&e.Reason)
	clip(&e.Error)
	if e.Fault != nil {
		fault := *e.Fault
		fault.Clients, fault.Hit = slices.Clone(fault.Clients), maps.Clone(fault.Hit)
		clip(&fault.Detail)
		e.Fault = &fault
	}
}

func clip(text *string) {
	if len(*text) > maxText {
		*text = strings.ToValidUTF8((*text)[:maxText], "") + "…"
	}
}
