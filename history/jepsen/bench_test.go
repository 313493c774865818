package jepsen

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/oncecheck/oncecheck/history"
)

// BenchmarkImport parses a history and scans it once. Its baseline is that of
// the history package's BenchmarkRead.
func BenchmarkImport(b *testing.B) {
	const operations = 400_000
	var text bytes.Buffer
	for i := range operations {
		kind, function, value := [...]string{"invoke", "ok"}[i%2], [...]string{"enqueue", "dequeue"}[i/2%2], fmt.Sprint(i/4)
		if i%4 == 2 {
			value = "nil"
		}
		fmt.Fprintf(&text, "{:index %d, :time %d, :type :%s, :process %d, :f :%s, :value %s}\n",
			i, int64(i)*123_457, kind, i/2%10, function, value)
	}
	b.ReportAllocs()
	for b.Loop() {
		f, err := read(bytes.NewReader(text.Bytes()), "", windowSize)
		if err == nil {
			err = f.Scan(func([]history.Event) error { return nil })
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(operations*b.N)/b.Elapsed().Seconds()/1e6, "Mevents/s")
}
