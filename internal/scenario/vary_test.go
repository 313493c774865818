package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// varied applies the last value of each axis.
func varied(base Scenario, axes ...string) (Scenario, error) {
	var settings []Setting
	for _, text := range axes {
		axis, err := ParseAxis(text)
		if err != nil {
			return Scenario{}, err
		}
		settings = append(settings, axis[len(axis)-1])
	}
	return base.With(settings...)
}

func keysOfScenario(t *testing.T, s Scenario) map[string]string {
	t.Helper()
	keys, err := s.Keys()
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestSettingsChangeTheirKeysAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, name := range Names() {
		base, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		want := keysOfScenario(t, base)
		before := keysOfScenario(t, base)
		want["queue.lease"], want["producers.confirms"], want["consumers.ack"] = "2.5s", "false", "before"
		s, err := varied(base, "queue.lease=1s, 2500 ms", "producers.confirms=False", "consumers={ack: BEFORE}")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, keysOfScenario(t, s)) + cmp.Diff(before, keysOfScenario(t, base)) + cmp.Diff(base.Expect, s.Expect); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestSettingsReachIntoLists(t *testing.T) {
	t.Parallel()
	base, _ := Load("sqs-standard")
	s, err := varied(base, "nemesis.faults[1].for=2s", "nemesis.faults[0].target=[c1],[c1, c2]")
	if err != nil {
		t.Fatal(err)
	}
	if faults := s.Nemesis.Faults; faults[1].For != 2*time.Second || len(faults[0].Target) != 2 || base.Nemesis.Faults[1].For == 2*time.Second {
		t.Errorf("got %+v from %+v", faults, base.Nemesis.Faults)
	}
}

func TestMistakesInAnAxis(t *testing.T) {
	t.Parallel()
	base, _ := Load("sqs-standard")
	for axis, want := range map[string]string{
		"queue.lease":              "not a key and its values",
		"=1s":                      "not a key and its values",
		"queue.lease=1s,[":         "not valid YAML",
		"queue.lease=1s,1s":        "queue.lease=1s is given twice",
		"queue.lease=5":            `sqs-standard: queue.lease: "5" has no unit`,
		"queue.lease=0s":           "must be more than zero",
		"queue.leese=1s":           `did you mean "lease"`,
		"guarantee=exactly-one":    `did you mean "exactly-once"`,
		"seed=1,2":                 "--seeds",
		"extends=sqs-fifo":         "cannot set extends",
		"duration.x=1":             "no keys below",
		"nemesis.faults.for=1s":    "this is a list",
		"nemesis.faults[99].for=1": "no entry [99]",
	} {
		s, err := varied(base, axis)
		if err == nil {
			_, err = s.Resolve("queue")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", axis, err, want)
		}
	}
}

func FuzzAxis(f *testing.F) {
	for _, seed := range []string{"queue.lease=1s,2s", "nemesis.faults[0]={kind: cut}", "name=&a [*a]", "a.-1=b", "queue=a]: [b"} {
		f.Add(seed)
	}
	base, _ := Load("sqs-standard")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := varied(base, text); err == nil {
			keysOfScenario(t, s)
		}
	})
}
