package checkers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/history"
)

// Fate is what became of one message, in a word or two.
type Fate struct {
	Message int64
	// Word is one of the constants below, or else names the kinds of anomaly that
	// the message had, as in "dead-lettered, duplicated".
	Word string
}

// Fates that are no [Kind].
const (
	DeliveredOnce = "delivered once"
	// NeverAccepted was neither acknowledged nor delivered.
	NeverAccepted = "never accepted"
	// Missing is lost, stuck or undecided. The history proves how many messages
	// are each, but not which.
	Missing = "missing"
)

// Fates returns the fate of every message that was sent, in the order of their
// ids. Order is a matter between messages, and no part of any one's fate.
func Fates(src history.Source) (fates []Fate, err error) {
	defer func() {
		if crash := recover(); crash != nil {
			fates, err = nil, fmt.Errorf("the checker crashed: %v", crash)
		}
	}()
	l, err := readLedger(src, "")
	if err != nil {
		return nil, err
	}
	// A guarantee decides which anomalies fail, and not which there are.
	j := judgeLedger(l, history.AtLeastOnce, 0)
	for id, r := range l.messageIDs.all() {
		if word, sent := j.fateOf(r); sent {
			fates = append(fates, Fate{id, word})
		}
	}
	slices.SortFunc(fates, func(a, b Fate) int { return cmp.Compare(a.Message, b.Message) })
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
			words = append(words, string(cause.kindUnder(j.head)))
		}
	}
	if j.missing.last > missing {
		words = append(words, Missing)
	}
	switch slices.Sort(words); {
	case len(words) > 0:
		word = strings.Join(slices.Compact(words), ", ")
	case j.counts.Delivered > before.Delivered:
		word = DeliveredOnce
	default:
		word = NeverAccepted
	}
	return word, j.counts.Attempted > before.Attempted
}
