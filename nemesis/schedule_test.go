package nemesis

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

var (
	testCast     = Cast{Producers: []string{"p1", "p2"}, Consumers: []string{"c1", "c2", "c3"}, Nodes: []string{"n1", "n2", "n3"}}
	testProtocol = wire.Protocol{
		Name: "the test protocol", Points: []wire.Point{wire.Send, wire.Ack},
		Tamperings: map[wire.Tampering][]wire.Point{wire.Throttle: {wire.Send}},
	}
	testPlan = Settings{Gap: 200 * time.Millisecond, Faults: []Fault{
		{Kind: Partition, For: time.Second, Target: []string{"consumer"}},
		{Kind: Cut, Target: []string{"client"}, On: wire.Ack},
		{Kind: Restart, Target: []string{"each-node"}},
		{Kind: Split, For: 100 * time.Millisecond, Repeat: 3, Target: []string{"minority"}},
	}}
)

func TestScheduleProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		duration := time.Duration(rapid.IntRange(100, 60_000).Draw(t, "milliseconds")) * time.Millisecond
		schedule, _, err := testPlan.Schedule(seed, duration, testCast)
		if err != nil {
			t.Fatal(err)
		}
		if again, _, _ := testPlan.Schedule(seed, duration, testCast); !reflect.DeepEqual(schedule, again) {
			t.Error("one seed gave two schedules")
		}
		if kinds := schedule.Planned(); len(kinds) != len(testPlan.Faults) {
			t.Errorf("only %v were scheduled", kinds)
		}
		var free time.Duration
		for _, fault := range schedule {
			if *fault.At < free || fault.end() >= duration {
				t.Errorf("%s from %v to %v overlaps the fault before it or the end", fault.Kind, *fault.At, fault.end())
			}
			free = fault.end()
			if err := fault.Validate(testCast, testProtocol); err != nil {
				t.Errorf("the scheduled %s is not valid: %v", fault.Kind, err)
			}
		}
		replayed, _, _ := Settings{Gap: time.Second, Faults: schedule}.Schedule(seed+1, duration, testCast)
		if !reflect.DeepEqual(schedule, replayed) {
			t.Error("a stored schedule changes when it is scheduled again")
		}
	})
}

func TestSeedsGiveDifferentSchedules(t *testing.T) {
	one, _, _ := testPlan.Schedule(1, time.Minute, testCast)
	two, _, _ := testPlan.Schedule(2, time.Minute, testCast)
	if reflect.DeepEqual(one, two) {
		t.Error("seeds 1 and 2 gave the same schedule")
	}
}

func TestOverlongScheduleIsRefused(t *testing.T) {
	if _, _, err := testPlan.Schedule(1, 1000*time.Hour, testCast); err == nil {
		t.Error("a schedule of millions of faults was accepted")
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for want, fault := range map[string]Fault{
		"kind: a fault needs a kind":                       {},
		`for: this partition fault needs "for"`:            {Kind: Partition},
		`for: this cut fault needs "for"`:                  {Kind: Cut, Direction: ToBroker},
		`delay: this latency fault needs "delay"`:          {Kind: Latency, For: 1},
		`delay: this cut fault takes no "delay"`:           {Kind: Cut, Delay: 1},
		`on: this throttle fault needs "on"`:               {Kind: Throttle},
		`at: a permanent kill needs "at"`:                  {Kind: Kill, Permanent: true},
		`target: "c4" is no target`:                        {Kind: Cut, Target: []string{"c4"}},
		`target: "c1" is no target`:                        {Kind: Kill, Target: []string{"c1"}},
		"target: a split needs nodes on both sides":        {Kind: Split, For: 1, Target: []string{"nodes"}},
		`delay: this lag fault needs "delay"`:              {Kind: Lag, For: 1},
		"target: a bridge is one node":                     {Kind: Bridge, For: 1, Target: []string{"n1", "n2"}},
		"target: none of these clients ever sees a send":   {Kind: Cut, On: wire.Send, Target: []string{"c1"}},
		"kind: the test protocol has no detach fault":      {Kind: Detach, On: wire.Send},
		"on: on the test protocol, a cut fault can be aim": {Kind: Cut, On: wire.AckReply},
	} {
		if err := fault.Validate(testCast, testProtocol); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", fault, err, want)
		}
	}
}

func TestCompactKeepsOverlapsAndLengths(t *testing.T) {
	const ms = time.Millisecond
	compact := Schedule{{At: at(1000), For: 500 * ms}, {At: at(1200), For: 100 * ms}, {At: at(1550)}, {At: at(9000), For: 10 * ms}}.Compact(100 * ms)
	for i, want := range []time.Duration{100 * ms, 300 * ms, 650 * ms, 750 * ms} {
		if *compact[i].At != want {
			t.Errorf("fault %d is at %v, want %v", i, *compact[i].At, want)
		}
	}
	if compact.End() != 760*ms {
		t.Errorf("it ends at %v", compact.End())
	}
}
