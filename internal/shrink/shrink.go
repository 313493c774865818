// Package shrink reduces a run to the smallest scenario that still shows one of
// its anomalies, by running smaller and smaller ones.
package shrink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/results"
)

const (
	// quiet is the fault-free time that a candidate keeps around each fault.
	quiet = 300 * time.Millisecond
	// shortest is the least duration of a candidate.
	shortest = time.Second
	// mostSuspects is how many of the faults in a finding's stories are tried alone.
	mostSuspects = 4
)

// Shrinker holds the settings of one search.
type Shrinker struct {
	Where servers.Where
	// Budget bounds the search together with the measurement of its result.
	Budget time.Duration
	// Trials is how many runs in a row a smaller scenario must show the anomaly
	// in to be taken, and how many more then measure the result.
	Trials int
	// Parallel is the number of runs at a time.
	Parallel int
	// OnStep, if set, is told of each smaller scenario that is taken.
	OnStep func(scenario.Scenario)
}

// WithDefaults sets what is left open. A run on the simulator costs little,
// whereas any other needs a real server.
func (s Shrinker) WithDefaults() Shrinker {
	budget, trials, parallel := 10*time.Minute, 4, 2
	if s.Where.Runtime == servers.Builtin {
		budget, trials, parallel = 2*time.Minute, 10, 10
	}
	s.Budget, s.Trials, s.Parallel = cmp.Or(s.Budget, budget), cmp.Or(s.Trials, trials), cmp.Or(s.Parallel, parallel)
	return s
}

// Result is the smallest scenario found.
type Result struct {
	Scenario scenario.Scenario
	// Reproduced counts those of the Trials fresh runs that showed the anomaly.
	Reproduced, Trials int
	// OutOfTime says that the budget, or an interrupt, ended the search.
	OutOfTime bool
}

// search is the state of one call of [Shrinker.Shrink].
type search struct {
	Shrinker
	finding  checkers.Finding
	deadline time.Time
	plan     runner.Plan
	// scratch holds the trials' folders and the logs of the servers in pool.
	scratch string
	pool    *runner.Pool
	best    scenario.Scenario
	// overhead is what a run takes beyond its duration.
	overhead  time.Duration
	outOfTime bool
}

// Shrink reduces a scenario whose faults are all pinned, as a stored run's are.
// The finding is from that run.
func (s Shrinker) Shrink(ctx context.Context, original scenario.Scenario, finding checkers.Finding) (Result, error) {
	plan, err := runner.Prepare(ctx, original, s.Where)
	if err != nil {
		return Result{}, err
	}
	scratch, err := process.NewFolder()
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(scratch)
	z := &search{
		Shrinker: s, finding: finding, deadline: time.Now().Add(s.Budget), plan: plan, best: original,
		scratch: scratch, pool: &runner.Pool{Logs: scratch},
	}
	defer z.pool.Close()
	var shown, made int
	err = z.dropFaults(ctx)
	if err == nil {
		err = z.dropClients(ctx)
	}
	if err == nil {
		err = z.dropMessages(ctx)
	}
	if err == nil {
		// The runs that chose a candidate were lucky ones, so the rate needs new ones.
		measuring, cancel := context.WithDeadline(ctx, z.deadline)
		defer cancel()
		shown, made, err = z.measure(measuring, z.best, s.Trials, false)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		return Result{}, err
	}
	return Result{Scenario: z.describe(shown, made), Reproduced: shown, Trials: made, OutOfTime: z.outOfTime || made < s.Trials}, nil
}

// Rate says in a sentence how often the result showed the anomaly.
func (r Result) Rate() string {
	if r.Trials == 0 {
		return "There was no time left to measure how often it shows."
	}
	return fmt.Sprintf("It showed in %d of %d replays.", r.Reproduced, r.Trials)
}

// Size says in words what there is to shrink in a scenario.
func Size(s scenario.Scenario) string {
	rate := fmt.Sprintf("%v messages/s", s.Producers.Rate)
	if s.Producers.Rate == 0 {
		rate = "full speed"
	}
	return fmt.Sprintf("%s, %s, %s, %s for %v", words.Count(len(s.Nemesis.Faults), "fault"),
		words.Count(s.Producers.Count, "producer"), words.Count(s.Consumers.Count, "consumer"), rate, s.Duration)
}

// Save writes the scenario to a new file in a folder.
func (r Result) Save(folder results.Folder, file string) error {
	text, err := r.Scenario.YAML()
	if err != nil {
		return err
	}
	return folder.Put(file, text)
}

func (z *search) describe(shown, made int) scenario.Scenario {
	s := z.best
	s.Description = fmt.Sprintf("Shrunk from a run of %s", s.Name)
	s.Name += "-shrunk"
	s.Runtimes = append(s.Runtimes[:0:0], z.plan.Host.Runtime)
	s.Expect = scenario.Expect{DeadLetters: s.Expect.DeadLetters, Outcome: scenario.Outcome{
		Verdict: checkers.Pass, Causes: []checkers.Cause{z.finding.Cause}, Fix: z.finding.Advice,
		Why: z.finding.Explanation + " " + Result{Reproduced: shown, Trials: made}.Rate(),
	}}
	if z.finding.Fails {
		s.Expect.Verdict = checkers.Fail
	}
	return s
}

// dropFaults first tries what the finding's own stories point to, which as a
// rule is enough, and then falls back on delta debugging.
func (z *search) dropFaults(ctx context.Context) error {
	if taken, err := z.tryFaults(ctx, z.suspects(), true); taken || err != nil {
		return err
	}
	// An anomaly that needs time to build up does not survive compaction.
	for _, compact := range []bool{true, false} {
		for parts := 2; len(z.best.Nemesis.Faults) > 1 && !z.outOfTime; {
			faults := nemesis.Schedule(z.best.Nemesis.Faults)
			parts = min(parts, len(faults))
			taken, err := z.tryFaults(ctx, faults.Subsets(parts), compact)
			if err != nil {
				return err
			}
			if !taken && parts == len(faults) {
				break
			}
			if parts *= 2; taken {
				parts = 2
			}
		}
	}
	return nil
}

// suspects returns no faults at all, and then each fault that overlapped the
// finding's examples, alone. Aimed forms come first: they reproduce best.
func (z *search) suspects() []nemesis.Schedule {
	mentions := map[int]int{}
	var ids []int
	for _, story := range z.finding.Examples {
		for _, id := range story.Faults {
			if mentions[id]++; mentions[id] == 1 && id >= 1 && id <= len(z.plan.Schedule) {
				ids = append(ids, id)
			}
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(mentions[b], mentions[a]) })

	candidates := []nemesis.Schedule{nil}
	for _, id := range ids[:min(len(ids), mostSuspects)] {
		fault := z.plan.Schedule[id-1]
		if !z.plan.Host.Encrypted() {
			for _, aimed := range fault.Aimings(z.plan.Cast, z.plan.Service.Broker.Protocol) {
				candidates = append(candidates, nemesis.Schedule{aimed})
			}
		}
		candidates = append(candidates, nemesis.Schedule{fault})
	}
	return candidates
}

func (z *search) tryFaults(ctx context.Context, schedules []nemesis.Schedule, compact bool) (bool, error) {
	candidates := make([]scenario.Scenario, len(schedules))
	for i, schedule := range schedules {
		candidates[i] = z.best
		if compact {
			schedule = schedule.Compact(quiet)
			candidates[i].Duration = min(max(schedule.End()+quiet, shortest), z.best.Duration)
		}
		candidates[i].Nemesis.Faults = schedule
	}
	return z.takeFirst(ctx, candidates)
}

func (z *search) dropClients(ctx context.Context) error {
	var candidates []scenario.Scenario
	had := [2]int{z.best.Producers.Count, z.best.Consumers.Count}
	tried := map[[2]int]bool{had: true}
	for _, counts := range [][2]int{{1, 1}, {1, 2}, {1, had[1]}, {had[0], 1}, {had[0], 2}} {
		if counts[1] = min(counts[1], had[1]); tried[counts] {
			continue
		}
		tried[counts] = true
		s := z.best
		s.Producers.Count, s.Consumers.Count = counts[0], counts[1]
		smaller := nemesis.Cast{Producers: s.Producers.Names(), Consumers: s.Consumers.Names()}
		s.Nemesis.Faults = nemesis.Schedule(s.Nemesis.Faults).Recast(z.plan.Cast, smaller)
		candidates = append(candidates, s)
	}
	_, err := z.takeFirst(ctx, candidates)
	return err
}

func (z *search) dropMessages(ctx context.Context) error {
	var candidates []scenario.Scenario
	for _, rate := range []float64{5, 20, 100, 1000} {
		if s := z.best; rate < s.Producers.Rate || s.Producers.Rate == 0 {
			s.Producers.Rate = rate
			candidates = append(candidates, s)
		}
	}
	_, err := z.takeFirst(ctx, candidates)
	return err
}
