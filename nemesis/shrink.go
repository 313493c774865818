package nemesis

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// The methods here propose simpler schedules. None of them changes its receiver.

// Subsets cuts the schedule into n runs of faults, and returns each of them and
// then all but each of them: the candidates of one round of delta debugging.
func (s Schedule) Subsets(n int) []Schedule {
	var parts, rests []Schedule
	for i := range n {
		from, to := i*len(s)/n, (i+1)*len(s)/n
		parts = append(parts, slices.Clone(s[from:to]))
		if n > 2 {
			rests = append(rests, slices.Concat(s[:from], s[to:]))
		}
	}
	return append(parts, rests...)
}

// Compact shortens each quiet stretch before a fault to the given gap. Faults
// that overlap stay as they are to one another.
func (s Schedule) Compact(gap time.Duration) Schedule {
	compact := slices.Clone(s)
	var saved, busyUntil time.Duration
	for i, fault := range s {
		saved += max(*fault.At-busyUntil-gap, 0)
		busyUntil = max(busyUntil, fault.end())
		compact[i].At = new(*fault.At - saved)
	}
	return compact
}

// End is when the last fault is healed.
func (s Schedule) End() time.Duration {
	var end time.Duration
	for _, fault := range s {
		end = max(end, fault.end())
	}
	return end
}

// Recast moves each fault from the clients of one cast to those of a smaller one.
func (s Schedule) Recast(from, to Cast) Schedule {
	recast := slices.Clone(s)
	for i, fault := range s {
		targets := slices.Clone(fault.Target)
		for j, target := range targets {
			if k := slices.Index(from.Producers, target); k >= 0 {
				targets[j] = to.Producers[k%len(to.Producers)]
			} else if k := slices.Index(from.Consumers, target); k >= 0 {
				targets[j] = to.Consumers[k%len(to.Consumers)]
			}
		}
		slices.Sort(targets)
		recast[i].Target = slices.Compact(targets)
	}
	return recast
}

// Aimings returns the fault aimed at each point that it can be aimed at. One of
// them may do every time what the fault did once by luck.
func (f Fault) Aimings(cast Cast, protocol wire.Protocol) []Fault {
	if f.Aimed() {
		return nil
	}
	var aimed []Fault
	for _, f.On = range protocol.Points {
		if f.Validate(cast, protocol) == nil {
			one := f
			one.Target = cast.resolve(f, newRand(0))
			aimed = append(aimed, one)
		}
	}
	return aimed
}
