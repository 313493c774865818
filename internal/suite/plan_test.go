package suite

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/results"
)

func planOf(t rapid.TB, s Suite) plan {
	t.Helper()
	p, err := s.plan()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func axes(t *testing.T, texts ...string) (matrix [][]scenario.Setting) {
	t.Helper()
	for _, text := range texts {
		axis, err := scenario.ParseAxis(text)
		if err != nil {
			t.Fatal(err)
		}
		matrix = append(matrix, axis)
	}
	return matrix
}

func TestShardsDivideASuiteEvenlyInAnyOrderOfScenarios(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := Suite{Seeds: rapid.IntRange(1, 9).Draw(t, "seeds")}
		durations := rapid.SliceOfN(rapid.IntRange(1, 60), 1, 4).Draw(t, "durations")
		for i, seconds := range durations {
			s.Scenarios = append(s.Scenarios, scenario.Scenario{Name: fmt.Sprint("s", i/2), Duration: time.Duration(seconds) * time.Second})
		}
		whole, count := planOf(t, s), rapid.IntRange(1, 5).Draw(t, "shards")
		var merged []results.SuiteCase
		var sizes, loads []int
		for i := range count {
			s.Shard, s.Scenarios = results.Shard{Index: i + 1, Count: count}, rapid.Permutation(s.Scenarios).Draw(t, "order")
			p, load := planOf(t, s), 0
			if p.record.ID != whole.record.ID {
				t.Fatalf("shard %v has the id %s, and the whole %s", s.Shard, p.record.ID, whole.record.ID)
			}
			for _, c := range p.record.Cases {
				load += int(p.variants[p.variantOf(c)].Duration.Seconds())
			}
			merged, sizes, loads = append(merged, p.record.Cases...), append(sizes, len(p.record.Cases)), append(loads, load)
		}
		slices.SortFunc(merged, func(a, b results.SuiteCase) int { return a.Number - b.Number })
		if diff := cmp.Diff(whole.record.Cases, merged); diff != "" {
			t.Fatalf("cases (-whole +merged):\n%s", diff)
		}
		if slices.Max(sizes)-slices.Min(sizes) > 1 || slices.Max(loads)-slices.Min(loads) > slices.Max(durations) {
			t.Fatalf("the shards have %v cases and %v seconds", sizes, loads)
		}
	})
}

func TestQueueCrossesTheMatrixAndTakesBreadthFirst(t *testing.T) {
	t.Parallel()
	base, _ := scenario.Parse("s", []byte("{broker: sqs, seed: 7}"))
	e := execution{plan: planOf(t, Suite{Scenarios: []scenario.Scenario{base}, Seeds: 2, Matrix: axes(t, "queue.type=standard,fifo", "duration=1s,2s")})}
	var got []string
	for _, c := range e.queue() {
		v := e.variants[e.variantOf(*c)]
		if want := fmt.Sprintf("s duration=%v queue.type=%s", v.Duration, v.Queue["type"]); c.Variant() != want {
			t.Errorf("the case %s runs %s", c.Variant(), want)
		}
		got = append(got, fmt.Sprint(c.Seed, v.Duration, " ", v.Queue["type"]))
	}
	want := []string{"7 2s standard", "7 2s fifo", "7 1s standard", "7 1s fifo", "8 2s standard", "8 2s fifo", "8 1s standard", "8 1s fifo"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("queue (-want +got):\n%s", diff)
	}
}

func TestWhateverChangesThePlanChangesItsID(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for i, change := range []func(*Suite){
		func(*Suite) {},
		func(s *Suite) { s.Seeds = 2 },
		func(s *Suite) { s.Scenarios[0].Seed = new(uint64(2)) },
		func(s *Suite) { s.Scenarios[0].Consumers.Count++ },
		func(s *Suite) { s.Where.Runtime = "builtin" },
		func(s *Suite) { s.Matrix = axes(t, "queue.lease=1s") },
	} {
		base, _ := scenario.Load("sqs-standard")
		s := Suite{Scenarios: []scenario.Scenario{base}, Seeds: 1}
		change(&s)
		id := planOf(t, s).record.ID
		if earlier, same := seen[id]; same {
			t.Errorf("changes %d and %d give the same id", earlier, i)
		}
		seen[id] = i
	}
}

func TestMatricesThatAreRefused(t *testing.T) {
	t.Parallel()
	var huge []string
	for i := range 70 {
		huge = append(huge, fmt.Sprintf("key%d=a,b", i))
	}
	for want, matrix := range map[string][]string{"limit of 100000 cases": huge, "has this key twice": {"duration=1s", "duration=2s"}} {
		_, err := Suite{Scenarios: make([]scenario.Scenario, 1), Seeds: 1, Matrix: axes(t, matrix...)}.plan()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
