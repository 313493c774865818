package queue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// faults follows the nemesis.
type faults struct {
	// all is in order of start.
	all  []*fault
	byID map[int]*fault

	// everyone holds the faults that name no clients. Of those, server holds the
	// ones that can do more than slow traffic down.
	everyone, server faultSet
	// ofAnyKind holds all of them, restarts those that end the server's process,
	// and splits those that part its nodes.
	ofAnyKind, restarts, splits faultSet

	// senders and receivers stand in for the clients of a fault that names none.
	senders, receivers recoverer
}

type fault struct {
	checkers.Fault
	ended bool
	// awaited counts the clients that have made no progress since the heal.
	awaited int
}

// until is the last instant at which the fault can have been in force.
func (f *fault) until() time.Duration {
	if f.Healed {
		return f.End
	}
	return never
}

func (f *fault) touches(client string) bool {
	return len(f.Clients) == 0 || slices.Contains(f.Clients, client)
}

func (f *fault) overlaps(client string, from, to time.Duration) bool {
	return f.Start <= to && f.until() >= from && f.touches(client)
}

func (fs *faults) record(e *history.Event, is outcome, cs *clients) error {
	if e.Fault == nil {
		return errors.New("it describes no fault")
	}
	f := fs.byID[e.Fault.ID]
	if is == pending {
		if f != nil {
			return fmt.Errorf("fault %d has started before", f.ID)
		}
		f = &fault{Fault: checkers.Fault{Fault: *e.Fault, Span: checkers.Span{Start: e.Time}}}
		fs.byID[f.ID] = f
		fs.all = append(fs.all, f)
		return nil
	}
	if f == nil || f.ended {
		return checkers.ErrNeverStarted
	}
	f.ended, f.End, f.Healed = true, e.Time, is == succeeded
	f.Hits, f.Fault.Fault.Hits, f.Hit = e.Fault.Hits, e.Fault.Hits, e.Fault.Hit
	f.Detail, f.NewLeader = cmp.Or(e.Fault.Detail, f.Detail), e.Fault.NewLeader
	if len(f.Clients) > 0 {
		for _, name := range e.Fault.Clients {
			if !f.touches(name) {
				f.Clients = append(slices.Clip(f.Clients), name)
			}
		}
	}
	if f.Healed {
		fs.awaitRecovery(f, cs)
	}
	return nil
}

// recoverer is a client, or a class of them, whose progress ends a recovery.
type recoverer struct {
	active  bool
	awaited []*fault
}

func (r *recoverer) await(f *fault) {
	r.awaited = append(r.awaited, f)
	f.awaited++
}

// awaitRecovery waits for the clients that a fault hit, or else for those that
// it names, or else for any one sender and any one receiver.
func (fs *faults) awaitRecovery(f *fault, cs *clients) {
	for name, hits := range f.Hit {
		if c := cs.byName[name]; c != nil && hits > 0 {
			c.await(f)
		}
	}
	if f.awaited > 0 {
		return
	}
	for _, name := range f.Clients {
		cs.named(name).await(f)
	}
	for _, class := range []*recoverer{&fs.senders, &fs.receivers} {
		if class.active && len(f.Clients) == 0 {
			class.await(f)
		}
	}
}

// progress notes that a client has just sent or received with success.
func (l *ledger) progress(c *client, class *recoverer) {
	class.active = true
	if len(c.awaited)+len(class.awaited) == 0 || l.isDraining(c.name) {
		return
	}
	for _, r := range []*recoverer{&c.recoverer, class} {
		for _, f := range r.awaited {
			if f.awaited--; f.awaited == 0 {
				f.Recovery = new(l.now - f.End)
			}
		}
		r.awaited = r.awaited[:0]
	}
}

// finish sorts the faults into sets, once it is known when each ended.
func (fs *faults) finish(cs *clients) {
	for _, f := range fs.all {
		fs.ofAnyKind.add(f)
		for _, name := range f.Clients {
			cs.named(name).faults.add(f)
		}
		if len(f.Clients) == 0 {
			fs.everyone.add(f)
			if !f.OnlySlows {
				fs.server.add(f)
			}
		}
		if f.Target == history.OnServer && f.EndsProcess {
			fs.restarts.add(f)
		}
		if f.Target == history.OnServer && f.Splits {
			fs.splits.add(f)
		}
	}
}

// firstOn returns the first fault that can have touched a client within a
// stretch of time, or nil.
func (fs *faults) firstOn(c *client, from, to time.Duration) *fault {
	own, shared := c.faults.first(from, to), fs.everyone.first(from, to)
	if own == nil || shared != nil && shared.Start < own.Start {
		return shared
	}
	return own
}

// faultSet finds faults by time. They must be added in order of start.
type faultSet struct {
	// outlasting holds each fault that lasted longer than all before it. No
	// other can be the first to overlap anything.
	outlasting []*fault
}

func (s *faultSet) add(f *fault) {
	if n := len(s.outlasting); n == 0 || f.until() > s.outlasting[n-1].until() {
		s.outlasting = append(s.outlasting, f)
	}
}

// first returns the first fault that overlaps a stretch of time, or nil.
func (s *faultSet) first(from, to time.Duration) *fault {
	i := sort.Search(len(s.outlasting), func(i int) bool { return s.outlasting[i].until() >= from })
	if i == len(s.outlasting) || s.outlasting[i].Start > to {
		return nil
	}
	return s.outlasting[i]
}

// report lists the faults of a history that lasted until end.
func (fs *faults) report(end time.Duration) []checkers.Fault {
	list := make([]checkers.Fault, len(fs.all))
	for i, f := range fs.all {
		if list[i] = f.Fault; !f.ended {
			list[i].End = end
		}
	}
	return list
}
