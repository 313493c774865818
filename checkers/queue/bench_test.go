package queue_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/history/jepsen"
)

// benchMessages is the size of the histories: ONCECHECK_BENCH_MESSAGES, or a million.
func benchMessages(b *testing.B) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("ONCECHECK_BENCH_MESSAGES"), "1000000"))
	if err != nil || n < 1000 || n%1000 != 0 {
		b.Fatal("ONCECHECK_BENCH_MESSAGES must be a positive multiple of 1000")
	}
	return n
}

// BenchmarkCheck times a whole check, from the file to the stories. The metric
// x-baseline is its speed as a multiple of one goroutine's that merely decodes
// the same events with encoding/json. The targets for a typical history are 6
// (plain), 4 (zstd) and 3 (EDN), and a peak-MB of 200 for a million messages.
func BenchmarkCheck(b *testing.B) {
	n := benchMessages(b)
	for _, kind := range []struct {
		name  string
		every int
	}{{"typical", 100}, {"anomalous", 1}} {
		src := synthetic{messages: n, every: kind.every}
		for _, format := range []string{"plain", "zstd", "edn"} {
			b.Run(kind.name+"/"+format, func(b *testing.B) {
				open := storeAs(b, format, src)
				baseline, events := timeBaseline(b, open())
				measure(b, open, events, n/kind.every)
				b.ReportMetric(baseline.Seconds()*float64(b.N)/b.Elapsed().Seconds(), "x-baseline")
			})
		}
	}
}

// BenchmarkJudge times the checker alone, on events that are made up in memory.
func BenchmarkJudge(b *testing.B) {
	n := benchMessages(b)
	for _, c := range []struct {
		name       string
		src        history.Reader
		duplicates int
	}{
		{"typical", synthetic{messages: n, every: 100}, n / 100},
		{"anomalous", synthetic{messages: n, every: 1}, n},
		{"one-message", synthetic{messages: n, every: n, oneMessage: true}, n - 1},
		{"locked-groups", synthetic{messages: n, every: 100, locks: true}, n / 100},
		{"three-destinations", fannedOut{synthetic{messages: n, every: 100}, 3}, 3 * n / 100},
		{"thirty-destinations", fannedOut{synthetic{messages: n / 10, every: 100}, 30}, 30 * (n / 10_000 * 10)},
	} {
		b.Run(c.name, func(b *testing.B) {
			events := 0
			must(b, c.src.Scan(func(batch []history.Event) error { events += len(batch); return nil }))
			measure(b, func() history.Reader { return c.src }, events, c.duplicates)
		})
	}
}

// storeAs writes a history in a format, and returns what opens it.
func storeAs(b *testing.B, format string, src synthetic) func() history.Reader {
	path := filepath.Join(b.TempDir(), map[string]string{"plain": "h.jsonl", "zstd": "h.jsonl.zst", "edn": "h.edn"}[format])
	if format == "edn" {
		writeEDN(b, path, src)
	} else {
		writeJSON(b, path, src)
	}
	return func() (opened history.Reader) {
		var err error
		if format == "edn" {
			opened, err = jepsen.Open(path)
		} else {
			opened, err = history.Open(path)
		}
		must(b, err)
		return opened
	}
}

// timeBaseline returns how long encoding/json would take to decode a history's
// events from JSON Lines. It times the first half a million, from memory; both
// shortcuts favour the baseline.
func timeBaseline(b *testing.B, src history.Reader) (took time.Duration, events int) {
	const sample = 500_000
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	must(b, src.Scan(func(batch []history.Event) error {
		for i := range batch {
			if events++; events <= sample {
				must(b, encoder.Encode(&batch[i]))
			}
		}
		return nil
	}))

	began := time.Now()
	for line := range bytes.Lines(text.Bytes()) {
		var e history.Event
		if err := json.Unmarshal(line, &e); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(began) / time.Duration(min(events, sample)) * time.Duration(events), events
}

func measure(b *testing.B, open func() history.Reader, events, duplicates int) {
	var peak uint64
	for b.Loop() {
		b.StopTimer()
		debug.FreeOSMemory()
		stop := watchMemory()
		b.StartTimer()
		r, err := judge.Check(open(), "")
		peak = max(peak, stop())
		if err != nil || r.Counts.Duplicated != duplicates || r.Counts.Delivered != r.Counts.Acknowledged {
			b.Fatalf("got %+v, %v; want %d duplicates", r.Counts, err, duplicates)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
}

// watchMemory samples all the memory that the process holds from the system,
// garbage included, until stop returns the most that it saw.
func watchMemory() (stop func() uint64) {
	done, result := make(chan struct{}), make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		tick := time.NewTicker(5 * ms)
		defer tick.Stop()
		var peak uint64
		for running := true; running; {
			select {
			case <-done:
				running = false
			case <-tick.C:
			}
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		}
		result <- peak
	}()
	return func() uint64 {
		close(done)
		return <-result
	}
}
