package jepsen

import (
	"strings"
)

// names keeps the printed values of a history's messages or processes.
type names struct {
	text strings.Builder
	ends []int
}

func (n *names) add(name string) (id int) {
	n.text.WriteString(name)
	n.ends = append(n.ends, n.text.Len())
	return len(n.ends)
}

// of returns the name that has an id, without allocating.
func (n *names) of(id int) string {
	start := 0
	if id > 1 {
		start = n.ends[id-2]
	}
	return n.text.String()[start:n.ends[id-1]]
}

// interner numbers distinct values from 1, in order of appearance, and keeps a
// T for each.
type interner[T any] struct {
	names *names
	state []T
	// Values are nearly always a counter, which a slice serves much faster than
	// a map.
	byCounter []int32
	byName    map[string]int32
}

func newInterner[T any]() interner[T] {
	return interner[T]{names: new(names), byName: map[string]int32{}}
}

// intern returns a value's id and its state, which is valid until the next call.
func (in *interner[T]) intern(form []byte) (int, *T) {
	id := int(in.lookUp(form))
	if id > len(in.state) {
		in.state = append(in.state, *new(T))
	}
	return id, &in.state[id-1]
}

func (in *interner[T]) lookUp(form []byte) int32 {
	n, isCounter := integer(form)
	// The bound keeps the slice in proportion to the number of values.
	isCounter = isCounter && n >= 0 && n < int64(4*len(in.state)+1<<16)
	if isCounter && int(n) < len(in.byCounter) && in.byCounter[n] != 0 {
		return in.byCounter[n]
	}
	if id, ok := in.byName[string(form)]; ok {
		return id
	}
	name := canonical(form)
	if id, ok := in.byName[name]; ok {
		return id
	}
	id := int32(in.names.add(name))
	if !isCounter {
		in.byName[name] = id
		return id
	}
	if missing := int(n) + 1 - len(in.byCounter); missing > 0 {
		in.byCounter = append(in.byCounter, make([]int32, missing)...)
	}
	in.byCounter[n] = id
	return id
}
