//go:build integration && unix

// Package bench_test measures the harness under load, beside clients that use
// the brokers' SDKs directly and record nothing.
package bench_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/results"
)

const rounds = 3

// BenchmarkLoad runs the scenarios of examples/load, with the whole history
// recorded, in turns with their baselines on one server. Every client has a proxy
// of its own. A rate counts from the first send to the last acknowledgement of
// the last message, and each figure is the median of the rounds.
//
// The targets are 0.7 for x-bare and 5 for x-jepsen. The processor time is this
// process's, so it includes the proxies and a simulator, but not RabbitMQ.
func BenchmarkLoad(b *testing.B) {
	for _, c := range []struct {
		broker    string
		runtime   servers.Runtime
		baselines []baseline
	}{
		{"rabbitmq", servers.Native, []baseline{{"jepsen", jepsenStyle}, {"bare", pipelined(rabbitProducer, rabbitConsumer)}}},
		{"sqs", servers.Builtin, []baseline{{"bare", pipelined(sqsProducer, sqsConsumer)}}},
		{"servicebus", servers.Builtin, []baseline{{"bare", pipelined(serviceBusProducer, serviceBusConsumer)}}},
	} {
		b.Run(c.broker, func(b *testing.B) {
			s, err := scenario.Load(filepath.Join("..", "..", "examples", "load", c.broker+".yaml"))
			must(b, err)
			l := lab{b, s, servers.Where{Runtime: c.runtime}, servicestest.Start(b, servers.Spec{Service: c.broker, Runtime: c.runtime})}
			figures := map[string][]float64{}
			for range rounds {
				for unit, value := range l.round(c.baselines) {
					figures[unit] = append(figures[unit], value)
				}
			}
			for unit, values := range figures {
				b.ReportMetric(slices.Sorted(slices.Values(values))[rounds/2], unit)
			}
			b.Logf("x-bare by round: %.2f", figures["x-bare"])
			b.ReportMetric(0, "ns/op")
		})
	}
}

// lab is a scenario and the server that all its contestants use.
type lab struct {
	b        *testing.B
	scenario scenario.Scenario
	where    servers.Where
	server   servers.Server
}

// measurement is what it took to send, receive and acknowledge some messages.
type measurement struct {
	messages  int64
	took, cpu time.Duration
}

func (m measurement) rate() float64 { return float64(m.messages) / m.took.Seconds() }

// round measures each baseline, and then the harness on as many messages as the last one moved.
func (l lab) round(baselines []baseline) map[string]float64 {
	measured := map[string]measurement{}
	// The label tells the contestants apart in a profile.
	measure := func(name string, run func(context.Context) measurement) measurement {
		runtime.GC()
		pprof.Do(l.b.Context(), pprof.Labels("client", name), func(ctx context.Context) { measured[name] = run(ctx) })
		return measured[name]
	}
	var last measurement
	for _, base := range baselines {
		last = measure(base.name, func(ctx context.Context) measurement { return l.runBaseline(ctx, base) })
	}
	ours := measure("ours", func(ctx context.Context) measurement { return l.runHarness(ctx, last) })

	figures := map[string]float64{}
	for name, m := range measured {
		figures[name+"-msgs/s"] = m.rate()
		figures[name+"-cpu-µs/msg"] = float64(m.cpu.Microseconds()) / float64(m.messages)
	}
	for _, base := range baselines {
		figures["x-"+base.name] = ours.rate() / measured[base.name].rate()
	}
	return figures
}

func (l lab) runHarness(ctx context.Context, like measurement) measurement {
	s := l.scenario
	s.Producers.Messages, s.Duration = like.messages, 2*like.took
	run, err := runner.New(ctx, s, l.where, filepath.Join(l.b.TempDir(), "run"))
	must(l.b, err)
	run.Shared = l.server

	loadCPU := make(chan time.Duration, 1)
	run.OnReady = func(history.Server) {
		before := cpuTime()
		time.AfterFunc(s.Duration, func() { loadCPU <- cpuTime() - before })
	}
	summary, err := run.Execute(ctx)
	must(l.b, err)
	if counts := summary.Counts; summary.Verdict != checkers.Pass || counts.Delivered != counts.Acknowledged {
		l.b.Fatalf("%v with %+v: %q", summary.Verdict, counts, summary.Reasons)
	}
	took, err := busySpan(summary.Path, summary.Drain.Start)
	must(l.b, err)
	return measurement{int64(summary.Counts.Delivered), took, <-loadCPU}
}

// busySpan is the time from a history's first send to the last acknowledgement
// of a message that was sent before the drain.
func busySpan(path string, drain time.Duration) (time.Duration, error) {
	source, err := results.Open(path)
	if err != nil {
		return 0, err
	}
	var first, last time.Duration
	sentinels := map[int64]bool{}
	err = source.Scan(func(events []history.Event) error {
		for _, e := range events {
			switch {
			case e.Op == history.Send && first == 0:
				first = e.Time
			case e.Op == history.Send && e.Time > drain:
				sentinels[e.Msg] = true
			case e.Op == history.Ack && !sentinels[e.Msg]:
				last = e.Time
			}
		}
		return nil
	})
	return last - first, err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(fmt.Sprint("read the processor time: ", err))
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
