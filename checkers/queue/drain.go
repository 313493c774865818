package queue

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// drain follows the final read of the queue. A history from elsewhere may hold
// several; then the last to end must be OK, and none may be left open.
type drain struct {
	// open holds the start of each drain under way, by client.
	open map[string]time.Duration
	// Span reaches from the first start to the last end.
	checkers.Span
	// provenFrom is the latest start of a drain that ended OK.
	provenFrom time.Duration
	last       outcome
	problem    string
	remaining  int
	// inDoubt says that some drain has an unknown outcome.
	inDoubt bool
}

func (d *drain) record(e *history.Event, is outcome) error {
	if is == pending {
		if d.last == notBegun {
			d.Start, d.last = e.Time, pending
		}
		d.inDoubt = d.inDoubt || d.isRunBy(e.Client)
		d.open[e.Client] = e.Time
		return nil
	}
	client := e.Client
	if client == "" && len(d.open) == 1 {
		client = slices.Collect(maps.Keys(d.open))[0]
	}
	start, ok := d.open[client]
	if !ok {
		return errNeverStarted
	}
	if e.Remaining < 0 {
		return errors.New("fewer than no messages remain")
	}
	delete(d.open, client)
	d.End, d.last, d.problem = e.Time, is, e.Error
	d.inDoubt = d.inDoubt || is == unknown
	if is == succeeded {
		d.provenFrom, d.remaining = max(d.provenFrom, start), e.Remaining
	}
	return nil
}

func (d *drain) isRunBy(client string) bool {
	if len(d.open) == 0 {
		return false
	}
	_, ok := d.open[client]
	return ok
}

// drainGap says in a sentence why the history does not prove that the queue
// was read to its end. It is empty if there is that proof.
func (l *ledger) drainGap() string {
	d := &l.drain
	switch {
	case d.last == notBegun:
		return "There was no final drain, so messages may still be in the queue."
	case len(d.open) > 0:
		return "The final drain never ended, so messages may still be in the queue."
	case d.last != succeeded:
		return "The final drain did not complete" + words.Aside(d.problem) + ", so messages may still be in the queue."
	}
	for _, f := range l.faults.all {
		if !f.Healed || f.End > d.provenFrom {
			return "The final drain began before " + f.phrase() + " was healed, so it may have missed messages."
		}
	}
	return ""
}
