package queue

import "iter"

// ref is the number of a row in a [column], from 1. Zero refers to nothing.
type ref uint32

const chunkRows = 1 << 11

// column is an array that grows in chunks, so that it is never copied and a
// stretch that was never written takes no memory.
type column[T any] struct {
	chunks []*[chunkRows]T
	// last is the row that add returned last.
	last ref
}

func (c *column[T]) add(value T) ref {
	c.last++
	c.set(c.last, value)
	return c.last
}

// at returns a row that has been written. The pointer stays valid.
func (c *column[T]) at(r ref) *T { return &c.chunks[r/chunkRows][r%chunkRows] }

// get returns any row: the zero value if it was never written.
func (c *column[T]) get(r ref) (value T) {
	if n := int(r / chunkRows); n < len(c.chunks) && c.chunks[n] != nil {
		return c.chunks[n][r%chunkRows]
	}
	return value
}

func (c *column[T]) set(r ref, value T) {
	n := int(r / chunkRows)
	for n >= len(c.chunks) {
		c.chunks = append(c.chunks, nil)
	}
	if c.chunks[n] == nil {
		c.chunks[n] = new([chunkRows]T)
	}
	c.chunks[n][r%chunkRows] = value
}

// index maps the ids of a history to rows. Ids that count up from 1 take four
// bytes each; the others fall back on a map.
type index struct {
	dense  column[ref]
	sparse map[int64]ref
	size   int64
}

func (x *index) get(id int64) ref {
	if id == int64(ref(id)) {
		if r := x.dense.get(ref(id)); r != 0 {
			return r
		}
	}
	return x.sparse[id]
}

func (x *index) put(id int64, r ref) {
	x.size++
	if id == int64(ref(id)) && id < 4*x.size+1<<16 {
		x.dense.set(ref(id), r)
		return
	}
	if x.sparse == nil {
		x.sparse = map[int64]ref{}
	}
	x.sparse[id] = r
}

// all yields every id with its row, in no particular order.
func (x *index) all() iter.Seq2[int64, ref] {
	return func(yield func(int64, ref) bool) {
		for id := range int64(len(x.dense.chunks)) * chunkRows {
			if r := x.dense.get(ref(id)); r != 0 && !yield(id, r) {
				return
			}
		}
		for id, r := range x.sparse {
			if !yield(id, r) {
				return
			}
		}
	}
}
