package simulator

import "container/heap"

// slot is an item's place in a heap, counted from 1. Zero means in none.
type slot int

func (s *slot) place() *slot { return s }

type heapItem[T any] interface {
	before(T) bool
	place() *slot
}

// indexedHeap is a priority queue whose items can be moved or removed in
// O(log n). The least is at index 0.
type indexedHeap[T heapItem[T]] []T

// put adds an item, or moves one whose key has changed.
func (h *indexedHeap[T]) put(item T) {
	if at := *item.place(); at != 0 {
		heap.Fix(h, int(at)-1)
		return
	}
	heap.Push(h, item)
}

// drop removes an item if it is there.
func (h *indexedHeap[T]) drop(item T) {
	if at := *item.place(); at != 0 {
		heap.Remove(h, int(at)-1)
	}
}

func (h indexedHeap[T]) Len() int           { return len(h) }
func (h indexedHeap[T]) Less(i, j int) bool { return h[i].before(h[j]) }

func (h indexedHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	*h[i].place(), *h[j].place() = slot(i+1), slot(j+1)
}

func (h *indexedHeap[T]) Push(item any) {
	*h = append(*h, item.(T))
	*item.(T).place() = slot(len(*h))
}

func (h *indexedHeap[T]) Pop() any {
	last := len(*h) - 1
	item := (*h)[last]
	clear((*h)[last:])
	*h = (*h)[:last]
	*item.place() = 0
	return item
}
