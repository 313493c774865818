package queue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// Fates returns the fate of every message that was sent, in the order of their
// ids. Order is a matter between messages, and no part of any one's fate.
func Fates(src history.Reader) (fates []checkers.Fate, err error) {
	l, err := readLedger(src, "")
	if err != nil {
		return nil, err
	}
	// A guarantee decides which anomalies fail, and not which there are.
	j := judgeLedger(l, history.AtLeastOnce, 0)
	for id, r := range l.messageIDs.all() {
		if word, sent := j.fateOf(r); sent {
			fates = append(fates, checkers.Fate{Message: id, Word: word})
		}
	}
	slices.SortFunc(fates, func(a, b checkers.Fate) int { return cmp.Compare(a.Message, b.Message) })
	return fates, nil
}

// fateOf judges a message again, and sees what that adds to the counts.
func (j *judge) fateOf(r ref) (word string, sent bool) {
	for _, t := range j.tallies {
		t.count = 0
	}
	before, missing := j.counts, j.missing.last
	j.judgeMessage(r)
	var words []string
	for cause, t := range j.tallies {
		if t.count > 0 {
			words = append(words, string(kindUnder(cause, j.head)))
		}
	}
	if j.missing.last > missing {
		words = append(words, checkers.Missing)
	}
	switch slices.Sort(words); {
	case len(words) > 0:
		word = strings.Join(slices.Compact(words), ", ")
	case j.counts.Delivered > before.Delivered:
		word = checkers.DeliveredOnce
	default:
		word = checkers.NeverAccepted
	}
	return word, j.counts.Attempted > before.Attempted
}
