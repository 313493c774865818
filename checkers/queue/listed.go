package queue

import (
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
)

// mostListed bounds [checkers.Finding.Messages].
const mostListed = 20_000

// list notes the message of an anomaly, if it is known which that is.
func (t *tally) list(ev evidence) {
	if n := len(t.listed); ev.message > nameless && !ev.byCount && n < mostListed && (n == 0 || t.listed[n-1] != ev.message) {
		t.listed = append(t.listed, ev.message)
	}
}

// listMessages gives each finding the ids of its messages.
func (j *judge) listMessages(findings []checkers.Finding) {
	var ids column[int64]
	for _, t := range j.tallies {
		for _, r := range t.listed {
			ids.set(r, -1)
		}
	}
	for id, r := range j.messageIDs.all() {
		if ids.get(r) != 0 {
			ids.set(r, id)
		}
	}
	for i := range findings {
		f := &findings[i]
		for _, r := range j.tallies[f.Cause].listed {
			f.Messages = append(f.Messages, ids.get(r))
		}
		slices.Sort(f.Messages)
		f.Messages = slices.Compact(f.Messages)
	}
}
