package runner_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// timingBug is a flaw that shows only when a fault falls in a short window.
type timingBug struct {
	name     string
	settings string
	fault    nemesis.Kind
	point    wire.Point
	cause    checkers.Cause
}

var timingBugs = []timingBug{
	{"delete-first", "broker: sqs\nconsumers: {ack: before, processing: 0s}", nemesis.Cut, wire.AckReply, queue.CauseAckBeforeProcessing},
	{"lost-delete", "broker: sqs\nconsumers: {processing: 0s}", nemesis.Cut, wire.Ack, queue.CauseAckLost},
	{"resend", "broker: sqs", nemesis.Cut, wire.SendReply, queue.CauseProducerResend},
	{"forgotten-deduplication", "broker: sqs\nqueue: {type: fifo}\nserver: {bugs: [forgets-deduplication]}", nemesis.Cut, wire.SendReply, queue.CauseNotDeduplicated},
	{"receive-and-delete", "broker: servicebus\nconsumers: {ack: auto, processing: 0s}", nemesis.Cut, wire.Delivery, queue.CauseAutoAck},
}

// BenchmarkAimedFaults compares aimed faults with randomly timed ones of the
// same kind, length, targets and rate, by how many it takes to reach the first
// anomaly. A run that reaches none counts as if its next fault would have, which
// flatters random timing. The target is a ratio of 10.
func BenchmarkAimedFaults(b *testing.B) {
	var everyAimed, everyRandom []discovery
	for _, bug := range timingBugs {
		b.Run(bug.name, func(b *testing.B) {
			aimed, random := discover(b, bug, bug.point, 4*time.Second), discover(b, bug, "", 30*time.Second)
			everyAimed, everyRandom = append(everyAimed, aimed...), append(everyRandom, random...)
			reportDiscoveries(b, aimed, random)
		})
	}
	b.Run("all", func(b *testing.B) {
		if len(everyAimed) == 0 {
			b.Fatal("no bug was run")
		}
		reportDiscoveries(b, everyAimed, everyRandom)
	})
}

// discovery is what it took to reach the first anomaly.
type discovery struct {
	faults, seconds float64
	found           bool
}

func reportDiscoveries(b *testing.B, aimed, random []discovery) {
	median := func(all []discovery, of func(discovery) float64) float64 {
		values := make([]float64, len(all))
		for i, d := range all {
			values[i] = of(d)
		}
		slices.Sort(values)
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	faults := func(d discovery) float64 { return d.faults }
	for name, all := range map[string][]discovery{"aimed": aimed, "random": random} {
		b.ReportMetric(median(all, faults), name+"-faults")
		b.ReportMetric(median(all, func(d discovery) float64 { return d.seconds }), name+"-s")
		b.ReportMetric(float64(len(slices.DeleteFunc(slices.Clone(all), func(d discovery) bool { return d.found }))), name+"-misses")
	}
	b.ReportMetric(median(random, faults)/median(aimed, faults), "ratio")
	b.ReportMetric(0, "ns/op")
}

func discover(b *testing.B, bug timingBug, aim wire.Point, duration time.Duration) []discovery {
	s, err := scenario.Parse(bug.name, []byte(bug.settings))
	if err != nil {
		b.Fatal(err)
	}
	s.Duration, s.Producers.Rate, s.Queue = duration, 50, s.Queue.With(adapters.Settings{adapters.Lease: time.Second})
	s.Nemesis = nemesis.Settings{Gap: 200 * time.Millisecond, Faults: []nemesis.Fault{{Kind: bug.fault, On: aim, Target: []string{"consumers"}}}}
	if bug.point == wire.SendReply {
		s.Nemesis.Faults[0].Target = []string{"producers"}
	}

	const seeds = 20
	discoveries, dir := make([]discovery, seeds), b.TempDir()
	var runs errgroup.Group
	// More at once would widen the very windows that are being measured.
	runs.SetLimit(10)
	for i := range discoveries {
		seeded := s
		seeded.Seed = new(uint64(i + 1))
		runs.Go(func() error {
			summary, err := runner.Once(b.Context(), seeded, servers.Where{Runtime: servers.Builtin}, filepath.Join(dir, fmt.Sprint(i)))
			discoveries[i] = firstAnomaly(summary.Result, bug.cause, duration)
			return err
		})
	}
	if err := runs.Wait(); err != nil {
		b.Fatal(err)
	}
	return discoveries
}

// firstAnomaly finds the earliest fault in the stories of a cause.
func firstAnomaly(result checkers.Result, cause checkers.Cause, duration time.Duration) discovery {
	first := discovery{faults: float64(len(result.Faults) + 1), seconds: duration.Seconds()}
	for _, finding := range result.Findings {
		for _, story := range finding.Examples {
			for _, id := range story.Faults {
				if finding.Cause == cause && float64(id) < first.faults {
					first = discovery{float64(id), result.Faults[id-1].Start.Seconds(), true}
				}
			}
		}
	}
	return first
}
