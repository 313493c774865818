package jepsen

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// fault is a pair of nemesis operations.
type fault struct {
	history.Fault
	// ends counts its records that end it. Only the last one is true.
	ends int
}

// nemesis pairs the operations that begin and end faults, by their names.
// Jepsen records each twice, at its invocation and at its completion, with
// nothing to tell the two apart. So a fault lasts from the first that begins it
// to the last, in a row, that ends it.
type nemesis struct {
	faults []fault
	open   map[string]int // the ids of the faults not yet ended, by kind
	// previous is the latest operation's function, and ended the id of the
	// fault that it ended, or 0.
	previous string
	ended    int
}

// unnamedKind is the kind of fault that a bare :start begins.
const unnamedKind = "nemesis"

func (n *nemesis) observe(op *operation, now time.Duration, j *journal) {
	function := strings.ToLower(strings.TrimPrefix(string(op.function), ":"))
	if function != n.previous {
		n.previous, n.ended = function, n.endedBy(function)
	}
	if n.ended != 0 {
		n.end(n.ended, now, j)
		return
	}
	kind := kindBegunBy(function)
	if kind == "" {
		return
	}
	if n.open[kind] == 0 {
		n.faults = append(n.faults, fault{Fault: history.Fault{ID: len(n.faults) + 1, Kind: kind, Traits: history.TraitsInRun(kind)}})
		n.open[kind] = len(n.faults)
		j.add(record{time: now, op: opInject, phase: started, subject: len(n.faults)})
	}
	if value := orNil(op.value); !bytes.Equal(value, nilForm) {
		n.faults[n.open[kind]-1].Detail = fmt.Sprintf("%.200s", value)
	}
}

func kindBegunBy(function string) string {
	switch function {
	case "start":
		return unnamedKind
	case "kill", "pause":
		return function
	}
	if kind, ok := strings.CutPrefix(function, "start-"); ok {
		return kind
	}
	return ""
}

// endedBy returns the id of the open fault that function ends, or 0.
func (n *nemesis) endedBy(function string) int {
	switch function {
	case "stop":
		return n.open[unnamedKind]
	case "start", "restart":
		return n.open["kill"]
	case "resume":
		return n.open["pause"]
	}
	if kind, ok := strings.CutPrefix(function, "stop-"); ok {
		return n.open[kind]
	}
	return 0
}

func (n *nemesis) end(id int, now time.Duration, j *journal) {
	f := &n.faults[id-1]
	f.ends++
	delete(n.open, f.Kind)
	j.add(record{time: now, op: opInject, phase: succeeded, subject: id})
}

// finish ends the faults that are still open.
func (n *nemesis) finish(now time.Duration, j *journal) {
	for _, id := range slices.Sorted(maps.Values(n.open)) {
		n.end(id, now, j)
	}
}
