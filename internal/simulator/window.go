package simulator

import "time"

// window remembers values for a while. It forgets as it is used, so it holds
// no more than was put in during one span.
type window[V any] struct {
	values map[string]*memory[V]
	byAge  []*memory[V]
}

type memory[V any] struct {
	key   string
	value V
	since time.Time
}

// get finds what was put under key less than span ago.
func (w *window[V]) get(key string, now time.Time, span time.Duration) (value V, ok bool) {
	for len(w.byAge) > 0 && now.Sub(w.byAge[0].since) >= span {
		if old := w.byAge[0]; w.values[old.key] == old {
			delete(w.values, old.key)
		}
		w.byAge[0] = nil
		w.byAge = w.byAge[1:]
	}
	if m := w.values[key]; m != nil {
		return m.value, true
	}
	return value, false
}

func (w *window[V]) put(key string, value V, now time.Time) {
	if w.values == nil {
		w.values = map[string]*memory[V]{}
	}
	m := &memory[V]{key, value, now}
	w.values[key] = m
	w.byAge = append(w.byAge, m)
}
