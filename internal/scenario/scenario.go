// Package scenario reads and checks the description of a run. docs/scenarios.md
// lists every key.
package scenario

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/workloads"
)

// Version is the format that this package writes.
const Version = 1

// Scenario is a run's server, traffic, faults and expected outcome.
type Scenario struct {
	Version int `yaml:"version"`
	// Extends names a bundled scenario whose settings are the defaults.
	Extends     string `yaml:"extends,omitempty"`
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`
	Broker      string `yaml:"broker"`
	// Runtimes lists those that the scenario can use; none means all.
	Runtimes  []servers.Runtime `yaml:"runtimes,omitempty,flow"`
	Guarantee history.Guarantee `yaml:"guarantee"`
	// Seed is drawn at random when it is not set.
	Seed     *uint64       `yaml:"seed,omitempty"`
	Duration time.Duration `yaml:"duration"`

	Server    Server            `yaml:"server,omitempty"`
	Queue     Queue             `yaml:"queue,omitempty"`
	Producers Producers         `yaml:"producers"`
	Consumers Consumers         `yaml:"consumers"`
	Effects   workloads.Effects `yaml:"effects,omitempty"`
	Nemesis   nemesis.Settings  `yaml:"nemesis"`
	Drain     Drain             `yaml:"drain"`
	Expect    Expect            `yaml:"expect"`

	source source
}

// Server picks and configures the server.
type Server struct {
	Name  string `yaml:"name,omitempty"`
	Image string `yaml:"image,omitempty"`
	Nodes int    `yaml:"nodes,omitempty"`
	// Partitions is how a cluster handles one, in the broker's own word.
	Partitions string   `yaml:"partitions,omitempty"`
	Bugs       []string `yaml:"bugs,omitempty,flow"`
	// Replicas turns the simulator into a set of masters that lag one another.
	Replicas *simulator.Replicas `yaml:"replicas,omitempty"`
}

// Producers adds the settings that only the adapter sees to the workload's.
type Producers struct {
	workloads.Producers `yaml:",inline"`
	Confirms            bool `yaml:"confirms"`
	Persistent          bool `yaml:"persistent"`
}

// Consumers adds the settings that only the adapter sees to the workload's.
type Consumers struct {
	workloads.Consumers `yaml:",inline"`
	Prefetch            int `yaml:"prefetch,omitempty"`
}

// Drain configures the final drain.
type Drain struct {
	// Patience is how long it goes on without progress before it gives up.
	Patience time.Duration `yaml:"patience"`
}

// Expect is what a scenario should come to.
type Expect struct {
	Outcome `yaml:",inline"`
	// DeadLetters says that dead-lettered messages do not fail the run.
	DeadLetters bool `yaml:"dead_letters,omitempty"`
	// Recovery says that transactions in doubt must be seen to be committed, and
	// others to be rolled back.
	Recovery bool `yaml:"recovery,omitempty"`
	// Servers holds another outcome for each server that is known to deviate.
	Servers map[string]Outcome `yaml:"servers,omitempty"`
}

// Outcome is a verdict and the anomalies that should lead to it.
type Outcome struct {
	Verdict checkers.Verdict `yaml:"verdict"`
	// Anomalies and Causes must each occur, and the kinds in Absent must not.
	Anomalies []checkers.Kind  `yaml:"anomalies,omitempty,flow"`
	Causes    []checkers.Cause `yaml:"causes,omitempty,flow"`
	Absent    []checkers.Kind  `yaml:"absent,omitempty,flow"`
	// LeaderMoves says that a fault on the leader must be seen to unseat it.
	LeaderMoves bool   `yaml:"leader_moves,omitempty"`
	Why         string `yaml:"why,omitempty"`
	// Fix says what to change in a set-up that fails.
	Fix string `yaml:"fix,omitempty"`
}

// OutcomeOf returns a result's verdict and the causes that made it fail.
func OutcomeOf(result checkers.Result) Outcome {
	outcome := Outcome{Verdict: result.Verdict}
	for _, finding := range result.Findings {
		if finding.Fails {
			outcome.Causes = append(outcome.Causes, finding.Cause)
		}
	}
	return outcome
}

// On returns the outcome expected of the named server.
func (e Expect) On(server string) Outcome {
	if outcome, deviates := e.Servers[server]; deviates {
		return outcome
	}
	return e.Outcome
}

// Foresees says whether the outcome is a failure by this finding, among others.
func (o Outcome) Foresees(f checkers.Finding) bool {
	return o.Verdict == checkers.Fail && (slices.Contains(o.Causes, f.Cause) || len(o.Causes) == 0 && slices.Contains(o.Anomalies, f.Kind))
}

// unaccountable says that no setting explains a finding, so that it must not hide
// behind a failure that is expected.
func unaccountable(f checkers.Finding) bool {
	return slices.Contains([]checkers.Kind{checkers.Unexpected, checkers.Corrupted, checkers.DeliveredAfterRefusal, checkers.Stuck}, f.Kind) ||
		f.Cause == queue.CauseUnexplainedLoss || f.Cause == queue.CauseUnexplainedEffect
}

// Surprises says in what ways a result differs from the outcome.
func (o Outcome) Surprises(result checkers.Result) []string {
	var surprises []string
	if result.Verdict != o.Verdict {
		surprises = append(surprises, "expected the verdict "+o.Verdict.String())
	}
	for _, kind := range o.Anomalies {
		if result.Anomalies[kind] == 0 {
			surprises = append(surprises, "expected "+string(kind)+" messages")
		}
	}
	for _, cause := range o.Causes {
		if !slices.ContainsFunc(result.Findings, func(f checkers.Finding) bool { return f.Cause == cause }) {
			surprises = append(surprises, "expected a finding with the cause "+string(cause))
		}
	}
	for _, f := range result.Findings {
		if o.Verdict == checkers.Fail && len(o.Causes)+len(o.Anomalies) > 0 && f.Fails && !o.Foresees(f) && unaccountable(f) {
			surprises = append(surprises, "expected no finding with the cause "+string(f.Cause))
		}
	}
	for _, kind := range o.Absent {
		if result.Anomalies[kind] > 0 {
			surprises = append(surprises, "expected no "+string(kind)+" messages")
		}
	}
	if o.LeaderMoves && !slices.ContainsFunc(result.Faults, func(f checkers.Fault) bool { return f.NewLeader != "" }) {
		surprises = append(surprises, "expected another node to take over from the leader")
	}
	return surprises
}

// Allows says whether the scenario can use a runtime.
func (s Scenario) Allows(runtime servers.Runtime) bool {
	return runtime == servers.Auto || len(s.Runtimes) == 0 || slices.Contains(s.Runtimes, runtime)
}

// YAML returns the scenario as a file that [Parse] reads back.
func (s Scenario) YAML() ([]byte, error) { return Dump(s) }

// Dump returns a value as YAML that [ReadInto] reads back.
func Dump(value any) ([]byte, error) {
	return yaml.Dump(value, yaml.WithIndent(2), yaml.WithLineWidth(110))
}

func defaults() Scenario {
	return Scenario{
		Version:   Version,
		Guarantee: history.AtLeastOnce,
		Duration:  10 * time.Second,
		Producers: Producers{
			Producers: workloads.Producers{Count: 2, Rate: 100, Size: 64, Batch: 1, Retries: 10, Timeout: time.Second},
			Confirms:  true, Persistent: true,
		},
		Consumers: Consumers{
			Consumers: workloads.Consumers{Count: 3, Batch: 10, Processing: 5 * time.Millisecond, Ack: workloads.AckAfter, Timeout: time.Second},
		},
		Nemesis: nemesis.Settings{Gap: 300 * time.Millisecond},
		Drain:   Drain{Patience: 30 * time.Second},
		Expect:  Expect{Outcome: Outcome{Verdict: checkers.Pass}},
	}
}
