package results

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/oncecheck/oncecheck/internal/words"
)

// Fates compares the messages that every run sent. Under one seed, an id stands
// for the same sender and the same place in the load in each.
type Fates struct {
	Compared int `json:"compared"`
	Differ   int `json:"differ"`
	// Groups holds the messages that differ, the largest group first.
	Groups []FateGroup `json:"groups"`
}

// FateGroup is the messages that differ in the same way.
type FateGroup struct {
	// Fates has one for each run.
	Fates    []string `json:"fates"`
	Messages []int64  `json:"messages"`
}

func compareFates(runs []ComparedRun) Fates {
	fates := Fates{Groups: []FateGroup{}}
	groups := map[string]int{}
	next, words := make([]int, len(runs)), make([]string, len(runs))
	for _, first := range runs[0].Fates {
		shared, alike := true, true
		for i, run := range runs {
			for next[i] < len(run.Fates) && run.Fates[next[i]].Message < first.Message {
				next[i]++
			}
			if shared = shared && next[i] < len(run.Fates) && run.Fates[next[i]].Message == first.Message; shared {
				words[i] = run.Fates[next[i]].Word
				alike = alike && words[i] == first.Word
			}
		}
		if !shared {
			continue
		}
		if fates.Compared++; alike {
			continue
		}
		fates.Differ++
		key := strings.Join(words, "\n")
		if _, known := groups[key]; !known {
			groups[key], fates.Groups = len(fates.Groups), append(fates.Groups, FateGroup{Fates: slices.Clone(words)})
		}
		group := &fates.Groups[groups[key]]
		group.Messages = append(group.Messages, first.Message)
	}
	slices.SortStableFunc(fates.Groups, func(a, b FateGroup) int { return len(b.Messages) - len(a.Messages) })
	return fates
}

// Sentence says how many differ.
func (f Fates) Sentence() string {
	if f.Compared == 0 {
		return "The runs have no messages in common whose fates could be compared."
	}
	return fmt.Sprintf("Of the %s that every run sent, %s met different fates.", counted(f.Compared, "message"), words.Number(f.Differ))
}

// Some lists the first few ids, and counts the rest.
func (g FateGroup) Some(most int) string { return someIDs(g.Messages, most) }

func someIDs(messages []int64, most int) string {
	var ids []string
	for _, id := range messages[:min(len(messages), most)] {
		ids = append(ids, strconv.FormatInt(id, 10))
	}
	list := strings.Join(ids, ", ")
	if rest := len(messages) - most; rest > 0 {
		list += " and " + words.Number(rest) + " more"
	}
	return list
}
