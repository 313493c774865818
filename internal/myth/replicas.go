package myth

import (
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/results"
)

// The consumers of the replica sweeps can handle 600 messages a second.
const (
	raceConsumers  = 12
	raceProcessing = 20 * time.Millisecond
	raceDuration   = 8 * time.Second
	moderateLoad   = 100
	// racesAbreast can be more than one because these loads leave the machine mostly idle.
	racesAbreast = 2
)

// Evenly paced sends would beat against the fixed processing time, so that
// consumers come back always, or never, just after a claim. A random delay on
// each send, of up to most of its producer's period, scatters them.
const (
	sendsPerProducer = 5 // a second
	scatter          = 90 * time.Millisecond
)

// race is one setting of the replica model.
type race struct {
	load  int // messages a second
	lag   time.Duration
	scope int // 0 is all
}

func (r race) trial() trial {
	label := fmt.Sprintf("%d a second, lag %s", r.load, inMilliseconds(r.lag))
	if r.scope > 0 {
		label += fmt.Sprintf(", scope %d", r.scope)
	}
	return trial{label, "sqs-replica-lag", func(s *scenario.Scenario) {
		s.Duration, s.Producers.Rate = raceDuration, float64(r.load)
		s.Consumers.Count, s.Consumers.Processing = raceConsumers, raceProcessing
		s.Server.Replicas.Lag, s.Server.Replicas.Scope = r.lag, r.scope
		s.Producers.Count = r.load / sendsPerProducer
		s.Nemesis.Faults = []nemesis.Fault{{
			Kind: nemesis.Latency, Target: []string{"producers"}, Direction: nemesis.ToBroker,
			At: new(time.Duration(0)), For: raceDuration, Delay: scatter, Jitter: scatter,
		}}
		s.Expect.Causes = nil // Whether there are any is the question.
	}}
}

func inMilliseconds(d time.Duration) string {
	return fmt.Sprintf("%g ms", float64(d)/float64(time.Millisecond))
}

// raceChart shows the duplicates of one run for each setting.
func raceChart(title, variable string, settings []string, runs []results.Summary) results.MythChart {
	return results.MythChart{
		Title: title, Unit: "deliveries of a message that another consumer holds, per 100 messages", Variable: variable, Settings: settings,
		Series: []results.MythSeries{concurrent(runs...).series("Per 100 messages")},
	}
}
