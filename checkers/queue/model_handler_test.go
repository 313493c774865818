package queue_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
)

// handling is how a model handler turns its deliveries into effects.
type handling int

const (
	// withInbox is correct; each of the others is a planted bug.
	withInbox handling = iota
	withoutInbox
	inboxOfBrokerIDs
	inboxForTheRowAlone
	commitsIfAcked
	callsThenCommitsIfAcked
)

// handled returns a history with the effects that a handler would have had.
func handled(src history.Memory, how handling) history.Memory {
	end := src.Events[len(src.Events)-1]
	acked, deliveries := map[int64]bool{}, map[int64]history.Event{}
	for _, e := range src.Events {
		acked[e.Delivery] = acked[e.Delivery] || e.Op == history.Ack && e.Phase == history.OK || e.Client == "drain"
		if e.Op == history.Deliver {
			deliveries[e.Delivery] = e
		}
	}
	observe := span(history.Event{Time: end.Time, Op: history.Observe}, end.Time, history.OK)
	events := append(slices.Clone(src.Events[:len(src.Events)-1]), observe[0])
	inbox := map[[2]int64]bool{}
	for _, e := range src.Events {
		if e.Op != history.Process {
			continue
		}
		key := [2]int64{e.Msg}
		if how == inboxOfBrokerIDs {
			key[1] = deliveries[e.Delivery].Copy
		}
		row := !inbox[key] || how == withoutInbox
		if inbox[key] = true; how >= commitsIfAcked {
			row = acked[e.Delivery]
		}
		effect := history.Event{Time: end.Time, Op: history.Effect, Msg: e.Msg, Delivery: e.Delivery}
		if effect.Label = "db"; row {
			events = append(events, effect)
		}
		if effect.Label = "http"; row || how == inboxForTheRowAlone || how == callsThenCommitsIfAcked {
			events = append(events, effect)
		}
	}
	return history.Memory{Head: affecting(src.Head, "db", "http"), Events: append(events, observe[1], end)}
}

func TestInboxOnACorrectBrokerIsExactlyOnce(t *testing.T) {
	forSeeds(t, 1, func(t *rapid.T, d dice) {
		if r := check(t, handled(simulate(d, correct), withInbox), ""); r.Verdict != checkers.Pass {
			t.Fatalf("%q: %+v", r.Reasons, r.Findings[0].Examples[0])
		}
	})
}

func TestPlantedHandlerBugsAreCaught(t *testing.T) {
	t.Parallel()
	bugs := map[handling][]checkers.Cause{
		withoutInbox:            {queue.CauseEffectWithoutAck, queue.CauseEffectDespiteAck},
		inboxOfBrokerIDs:        {queue.CauseEffectOfResend},
		inboxForTheRowAlone:     {queue.CauseEffectWithoutAck},
		commitsIfAcked:          {queue.CauseNotCommitted, queue.CauseEffectDespiteAck},
		callsThenCommitsIfAcked: {queue.CauseNotRolledBack},
	}
	for seed := range uint64(15) {
		src := simulate(rollFrom(seed), correct)
		for how, causes := range bugs {
			for _, f := range check(t, handled(src, how), "").Findings {
				causes = slices.DeleteFunc(causes, func(c checkers.Cause) bool { return c == f.Cause && f.Fails })
			}
			bugs[how] = causes
		}
	}
	for how, unseen := range bugs {
		if len(unseen) > 0 {
			t.Errorf("handler %d never showed as %s", how, unseen)
		}
	}
}
