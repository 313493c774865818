package queue

import "slices"

// mostListed bounds [checkers.Finding.Messages].
const mostListed = 20_000

// list notes the message of an anomaly, if it is known which that is.
func (t *tally) list(ev evidence) {
	if n := len(t.listed); ev.message > nameless && !ev.byCount && n < mostListed && (n == 0 || t.listed[n-1] != ev.message) {
		t.listed = append(t.listed, ev.message)
	}
}

// listedIDs returns, by row, the ids of the messages that some tally lists.
func (all *judgement) listedIDs() *column[int64] {
	ids := new(column[int64])
	for _, j := range all.judges {
		for _, t := range j.tallies {
			for _, r := range t.listed {
				ids.set(r, -1)
			}
		}
	}
	for id, r := range all.messageIDs.all() {
		if ids.get(r) != 0 {
			ids.set(r, id)
		}
	}
	return ids
}

func (t *tally) messages(ids *column[int64]) (list []int64) {
	for _, r := range t.listed {
		list = append(list, ids.get(r))
	}
	slices.Sort(list)
	return slices.Compact(list)
}
