package verify

import (
	"slices"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
)

// journal records the events of one case, and keeps them for judging it alone.
type journal struct {
	run *Run
	// number is the case's. With 0 nothing is recorded.
	number int

	mu     sync.Mutex
	events []history.Event
	// hits counts the faults that touched the consumer. Only the director uses it.
	hits int
}

// Record implements [rig.Recorder].
func (j *journal) Record(events ...history.Event) (at time.Duration) {
	if j.number == 0 {
		return 0
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, e := range events {
		e.Case, e.Error, e.Key = j.number, j.run.secrets.Hide(e.Error), j.run.secrets.HideKey(e.Key)
		e.Time = j.run.recorder.Record(e)
		j.events, at = append(j.events, e), e.Time
	}
	return at
}

// at returns an instant on the history's clock, or 0 for none.
func (j *journal) at(instant time.Time) time.Duration {
	if j.number == 0 || instant.IsZero() {
		return 0
	}
	return j.run.recorder.At(instant)
}

func (j *journal) history() history.Memory {
	j.mu.Lock()
	defer j.mu.Unlock()
	return history.Memory{Head: j.run.header, Events: slices.Clip(j.events)}
}

// inject records a fault around the call that makes it and heals it. at is the
// step that it strikes, if any.
func (j *journal) inject(kind string, at *crossing, detail string, do func() (hit bool, err error)) error {
	fault := history.Fault{ID: int(j.run.lastFault.Add(1)), Kind: kind, Traits: history.TraitsInSweep(kind), Detail: j.run.secrets.Hide(detail)}
	e := history.Event{Op: history.Inject}
	if at != nil {
		e.Client, fault.Clients, fault.Aim = at.by.Name, []string{at.by.Name}, string(at.Point)
	}
	e.Fault = new(fault)
	return rig.Span(j, e, func(end *history.Event) error {
		hit, err := do()
		if end.Fault = &fault; hit {
			fault.Hits = 1
			if fault.Target != history.OnMessage {
				j.hits++
			}
		}
		return err
	})
}
