package jepsen

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/history"
)

// FuzzRead checks that the result does not depend on where the window cuts the
// text, and that the events are a well-formed history.
func FuzzRead(f *testing.F) {
	for _, text := range sameHistories {
		f.Add(text, uint8(7))
	}
	for _, bad := range badHistories {
		f.Add(bad.text, uint8(2))
	}
	f.Add(edn(":nemesis info start 1", "0 invoke enqueue {1 #{2}}", "1 invoke drain", "1 ok drain [(1) 2]", ":nemesis info stop"), uint8(0))
	f.Fuzz(func(t *testing.T, text string, window uint8) {
		whole, err := read(strings.NewReader(text), "", len(text)*2+1)
		pieces, piecesErr := read(strings.NewReader(text), "", int(window)+1)
		if fmt.Sprint(err) != fmt.Sprint(piecesErr) {
			t.Fatalf("whole: %v; in pieces: %v", err, piecesErr)
		}
		if err != nil {
			if _, ok := errors.AsType[*history.FormatError](err); !ok {
				t.Fatalf("%v is no FormatError", err)
			}
			return
		}
		events := collect(t, whole.Scan)
		if diff := cmp.Diff(events, collect(t, pieces.Scan)); diff != "" {
			t.Fatal(diff)
		}
		openFaults := 0
		for i, e := range events {
			if e.Time < events[max(i-1, 0)].Time || (e.Op == history.End) != (i == len(events)-1) {
				t.Fatalf("event %d is out of order in %+v", i, events)
			}
			if e.Op == history.Inject {
				openFaults += map[history.Phase]int{history.Start: 1, history.OK: -1}[e.Phase]
			}
		}
		if openFaults != 0 {
			t.Fatalf("faults are not paired in %+v", events)
		}
	})
}
