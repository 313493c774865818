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
	all := judgeLedger(l, 0)
	for id, r := range l.messageIDs.all() {
		if word, sent := all.fateOf(r); sent {
			fates = append(fates, checkers.Fate{Message: id, Word: word})
		}
	}
	slices.SortFunc(fates, func(a, b checkers.Fate) int { return cmp.Compare(a.Message, b.Message) })
	return fates, nil
}

// fateOf gives the fate that a message met everywhere, or else names the
// destinations where it was other than delivered once.
func (all *judgement) fateOf(r ref) (word string, sent bool) {
	var unusual []string
	alike := true
	for _, j := range all.judges {
		own, owed := j.fateOf(r)
		if !owed && own == checkers.NeverAccepted {
			continue
		}
		alike = alike && (word == "" || own == word)
		word, sent = own, sent || owed
		if own != checkers.DeliveredOnce && all.hasSeveral() {
			unusual = append(unusual, own+" in "+j.name)
		}
	}
	if !alike {
		word = strings.Join(unusual, "; ")
	}
	return word, sent
}

// fateOf judges a message again, and sees what that adds to the counts.
func (j *judge) fateOf(r ref) (word string, sent bool) {
	for _, t := range j.tallies {
		t.count = 0
	}
	before, missing := j.counts, j.missing.last
	j.judgeMessage(r)
	var kinds []string
	for _, t := range j.tallies {
		if t.count > 0 {
			kinds = append(kinds, string(t.kind))
		}
	}
	if j.missing.last > missing {
		kinds = append(kinds, checkers.Missing)
	}
	switch slices.Sort(kinds); {
	case len(kinds) > 0:
		word = strings.Join(slices.Compact(kinds), ", ")
	case j.counts.Delivered > before.Delivered:
		word = checkers.DeliveredOnce
	default:
		word = checkers.NeverAccepted
	}
	return word, j.counts.Attempted > before.Attempted
}
