package myth

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

func TestWithoutPostgresTheRowsGoToSQLite(t *testing.T) {
	t.Parallel()
	myth, err := Argument{Runtime: servers.Builtin, Folder: results.Folder(t.TempDir())}.measure(t.Context(), []step{oneTransaction, callInside, growingPrice, inboxHolds})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range myth.Steps[:3] {
		if s.Agreement != results.LeftOut || !strings.Contains(s.Problem, "--runtime") {
			t.Errorf("step %d should be left out, and say what to do:\n%s", s.Number, s.Text())
		}
	}
	if s := myth.Steps[3]; s.Agreement != results.Agrees || !strings.Contains(s.Method, "SQLite") || myth.Verdict() != checkers.Pass {
		t.Errorf("%s\n%s", s.Method, s.Text())
	}
}

func TestTrialsAreValidScenarios(t *testing.T) {
	var trials []trial
	for _, d := range designs {
		trials = append(trials, d.atFullSpeed(networks[0], 1), d.atFullSpeed(networks[1], mostParticipants), d.cutOff(cuts[0]))
	}
	for _, q := range lateQueues {
		trials = append(trials, trial{q.name, q.scenario, stallSeveral}, trial{q.name, q.scenario + "-http", stallSeveral})
	}
	for _, trial := range trials {
		s, err := scenario.Load(trial.scenario)
		if err == nil {
			trial.adjust(&s)
			_, err = s.Resolve("test")
		}
		if err != nil {
			t.Errorf("%s: %v", trial.label, err)
		}
	}
}

func TestPriceIsReadFromTheHistory(t *testing.T) {
	const ms = time.Millisecond
	source := history.Memory{Head: history.Header{Effects: []history.Observer{{Name: "d1"}, {Name: "d2"}}}}
	// The third delivery is given up with a row in d2 alone, and the last is the drain's.
	for i, d := range []struct{ done, gone time.Duration }{{10 * ms, 12 * ms}, {20 * ms, 24 * ms}, {400 * ms, 0}, {1000 * ms, 1012 * ms}, {5000 * ms, 5001 * ms}} {
		on := func(at time.Duration, op history.Op, phase history.Phase) {
			source.Events = append(source.Events, history.Event{Time: at, Op: op, Phase: phase, Client: "c1", Delivery: int64(i + 1)})
		}
		if on(d.done-5*ms, history.Deliver, ""); d.gone == 0 {
			on(d.done, history.Disconnect, "")
			continue
		}
		on(d.done, history.Process, "")
		on(d.gone, history.Ack, history.OK)
	}
	for i := range int64(5) {
		source.Events = append(source.Events, history.Event{Time: time.Minute, Op: history.Effect, Label: "d2", Delivery: i + 1})
	}
	got, err := readPrice(source, 1100*ms)
	if want := (price{throughput: 2, commit: 4 * ms, stalled: 988 * ms, blocked: 600 * ms}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if _, err := readPrice(source, 20*ms); err == nil {
		t.Error("one message was enough for a throughput")
	}
}

// had is a run with a repeated delivery, and so many repeated rows, lost rows
// and repeated calls.
func had(repeated, lost, calls int) results.Summary {
	return results.Summary{Result: checkers.Result{
		Counts:  checkers.Counts{Redelivered: 1},
		Effects: []checkers.EffectCounts{{Name: "d1", Duplicated: repeated, Lost: lost}, {Name: "http", Duplicated: calls}},
	}}
}

// costing is runs whose every measure is in proportion to the cost.
func costing(costs ...float64) (all []price) {
	for _, cost := range costs {
		d := time.Duration(cost * float64(time.Second))
		all = append(all, price{throughput: 100 / cost, commit: d, stalled: d, blocked: d})
	}
	return all
}

func TestFindingsFollowTheEffects(t *testing.T) {
	clean, repeats, loses, calls := had(0, 0, 0), had(1, 0, 1), had(0, 1, 0), had(0, 0, 1)
	rising, flat := costing(1, 2, 3, 4), costing(1, 1, 1, 1)
	thrice := func(run results.Summary) []results.Summary { return slices.Repeat([]results.Summary{run}, 3) }
	for i, test := range []struct {
		want  string
		judge func(*lab)
	}{
		{"+++", func(l *lab) { judgeTransaction(l, clean, repeats, 1, 1) }},
		{"+--", func(l *lab) { judgeTransaction(l, clean, clean, 0, 1) }},
		{"--+", func(l *lab) { judgeTransaction(l, loses, loses, 1, 1) }},
		{"++", func(l *lab) { judgeCall(l, calls) }},
		{"--", func(l *lab) { judgeCall(l, loses) }},
		{"++--", func(l *lab) { judgeSpeed(l, []prices{{rising, flat}, {flat, flat}}) }},
		{"++", func(l *lab) { judgeBlocking(l, prices{costing(1, 2, 4), costing(1, 1, 1)}) }},
		{"--", func(l *lab) { judgeBlocking(l, prices{costing(1, 2, 2), costing(1, 2, 2)}) }},
		{"++-++", func(l *lab) { judgeLateness(l, []results.Summary{clean, clean, repeats}, thrice(calls), loses) }},
		{"-----", func(l *lab) { judgeLateness(l, thrice(loses), thrice(clean), clean) }},
		{"++", func(l *lab) { judgeInbox(l, clean, repeats) }},
		{"--", func(l *lab) { judgeInbox(l, repeats, clean) }},
	} {
		l := new(lab)
		if test.judge(l); marks(l) != test.want {
			t.Errorf("case %d: got %s, want %s:\n%s", i, marks(l), test.want, l.step.Text())
		}
	}
}

// marks writes a plus for each finding that agrees, and a minus for the others.
func marks(l *lab) (signs string) {
	for _, f := range l.step.Findings {
		signs += map[bool]string{true: "+", false: "-"}[f.Agrees]
	}
	return signs
}
