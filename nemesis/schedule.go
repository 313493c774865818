package nemesis

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// MaxFaults is the most faults in one schedule.
const MaxFaults = 100_000

// Settings holds the faults of a scenario, before a seed has placed them.
type Settings struct {
	// Gap is the mean quiet time between the faults that have no time of their own.
	Gap    time.Duration `yaml:"gap"`
	Faults []Fault       `yaml:"faults"`
}

// Schedule is a list of faults in order of time, each with its time and its
// targets' names.
type Schedule []Fault

// Planned lists the faults in the schedule by kind and aim, for a history's header.
func (s Schedule) Planned() []string {
	var planned []string
	for _, fault := range s {
		if name := (history.Fault{Kind: string(fault.Kind), Aim: string(fault.On)}).PlannedName(); !slices.Contains(planned, name) {
			planned = append(planned, name)
		}
	}
	return planned
}

// Schedule places the plan's valid faults in a run of the given duration. Those
// without a time take turns, one at a time, in shuffled rounds. Every one of
// them happens at least once: a first round that does not fit is shortened, and
// the scale says by how much (1 if not at all).
func (s Settings) Schedule(seed uint64, duration time.Duration, cast Cast) (schedule Schedule, scale float64, err error) {
	rng := newRand(seed)
	var pinned Schedule
	var floating []Fault
	for _, fault := range s.Faults {
		if fault.At == nil {
			floating = append(floating, fault)
		} else {
			pinned = append(pinned, s.expand(fault, *fault.At, cast, rng)...)
		}
		if len(pinned) > 0 && *pinned[len(pinned)-1].At >= duration {
			return nil, 0, fmt.Errorf("the %s fault would still be starting at %v, after the run's duration of %v", fault.Kind, *pinned[len(pinned)-1].At, duration)
		}
		if len(pinned) > MaxFaults {
			return nil, 0, errTooManyFaults
		}
	}

	schedule, now := s.round(floating, 0, cast, rng)
	scale = 1
	if needed := now + s.Gap/2; len(floating) > 0 && needed > duration {
		scale = float64(duration) / float64(needed)
		for i, fault := range schedule {
			schedule[i].At = new(scaled(*fault.At, scale))
			if fault.For > 0 {
				schedule[i].For = max(scaled(fault.For, scale), time.Millisecond)
			}
		}
	}
	for len(floating) > 0 && now < duration && len(schedule) <= MaxFaults {
		var next Schedule
		next, now = s.round(floating, now, cast, rng)
		schedule = append(schedule, slices.DeleteFunc(next, func(f Fault) bool { return f.end()+s.Gap/2 > duration })...)
	}

	if schedule = append(schedule, pinned...); len(schedule) > MaxFaults {
		return nil, 0, errTooManyFaults
	}
	slices.SortStableFunc(schedule, func(a, b Fault) int { return cmp.Compare(*a.At, *b.At) })
	return schedule, scale, nil
}

var errTooManyFaults = fmt.Errorf("the schedule would hold more than %d faults: widen nemesis.gap or shorten the run", MaxFaults)

// round places each fault once, in random order, from the given time on.
func (s Settings) round(faults []Fault, now time.Duration, cast Cast, rng *rand.Rand) (Schedule, time.Duration) {
	var round Schedule
	for _, i := range rng.Perm(len(faults)) {
		gap := max(scaled(s.Gap, 0.5+rng.Float64()), time.Millisecond)
		round = append(round, s.expand(faults[i], now+gap, cast, rng)...)
		now = round[len(round)-1].end()
		if len(round) > MaxFaults {
			break // It will be refused, and the rest could fill the memory.
		}
	}
	return round, now
}

// expand resolves a fault's targets and writes out its repetitions.
func (s Settings) expand(fault Fault, at time.Duration, cast Cast, rng *rand.Rand) Schedule {
	turns := [][]string{cast.resolve(fault, rng)}
	if slices.Contains(fault.Target, eachNode) {
		turns = slices.Collect(slices.Chunk(turns[0], 1))
	}
	var out Schedule
	for _, targets := range slices.Repeat(turns, max(fault.Repeat, 1)) {
		one := fault
		one.At, one.Target, one.Repeat = new(at), targets, 0
		out = append(out, one)
		at += fault.For + cmp.Or(fault.For, s.Gap)
	}
	return out
}

func (f Fault) end() time.Duration { return *f.At + f.For }

func scaled(d time.Duration, by float64) time.Duration {
	return time.Duration(float64(d) * by).Truncate(time.Millisecond)
}
