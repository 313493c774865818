package history

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const benchMessages = 100_000

// recordTraffic records the life of each of a number of messages, one event a
// call, and returns how many events that made.
func recordTraffic(r *Recorder, messages int64) (events int) {
	var producers, consumers, groups [8]string
	for i := range producers {
		producers[i], consumers[i], groups[i] = fmt.Sprint("p", i), fmt.Sprint("c", i), fmt.Sprint("g", i)
	}
	for msg := int64(1); msg <= messages; msg++ {
		p, c := producers[msg%5], consumers[msg%7]
		since := r.Record(Event{Op: Send, Phase: Start, Client: p, Msg: msg, Attempt: 1, Group: groups[msg%8], Seq: msg/8 + 1})
		r.Record(Event{Op: Send, Phase: OK, Client: p, Msg: msg, Attempt: 1})
		r.Record(Event{Op: Deliver, Client: c, Msg: msg, Attempt: 1, Delivery: msg, Since: since, Count: 1})
		r.Record(Event{Op: Ack, Phase: Start, Client: c, Msg: msg, Delivery: msg})
		r.Record(Event{Op: Ack, Phase: OK, Client: c, Msg: msg, Delivery: msg})
	}
	r.Record(Event{Op: End, Phase: OK})
	return int(5*messages + 1)
}

func writeTraffic(tb testing.TB, name string, messages int64) (path string, events int) {
	tb.Helper()
	path = filepath.Join(tb.TempDir(), name)
	r, err := Create(path, Header{})
	if err != nil {
		tb.Fatal(err)
	}
	events = recordTraffic(r, messages)
	if err := r.Close(); err != nil {
		tb.Fatal(err)
	}
	return path, events
}

func benchmarkRate(b *testing.B, name string, events int, run func() error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := run(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(events*b.N)/b.Elapsed().Seconds()/1e6, "Mevents/s")
	})
}

func BenchmarkRecord(b *testing.B) {
	for _, name := range fileNames {
		benchmarkRate(b, name, 5*benchMessages, func() error {
			path, _ := writeTraffic(b, name, benchMessages)
			return os.Remove(path)
		})
	}
}

// BenchmarkRead sets the reader beside its baseline: one goroutine decoding the
// same lines with encoding/json.
func BenchmarkRead(b *testing.B) {
	var ids []int64
	for id := int64(1); id < benchMessages; id += benchMessages / 200 {
		ids = append(ids, id)
	}
	discard := func([]Event) error { return nil }
	for _, name := range fileNames {
		path, events := writeTraffic(b, name, benchMessages)
		f, err := Open(path)
		if err != nil {
			b.Fatal(err)
		}
		if filepath.Ext(name) != ".zst" {
			benchmarkRate(b, "baseline", events, func() error { return decodeWithStandardLibrary(path) })
		}
		benchmarkRate(b, "Scan/"+name, events, func() error { return f.Scan(discard) })
		benchmarkRate(b, "ScanMessages/"+name, events, func() error { return f.ScanMessages(ids, discard) })
	}
}

func decodeWithStandardLibrary(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	var e Event
	for lines.Scan() {
		e = Event{}
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			return err
		}
	}
	return lines.Err()
}
