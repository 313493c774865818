package myth

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/results"
)

var racingReplicas = step{
	number: 4,
	title:  "A visibility timeout races",
	claim: "To scale, a broker keeps each message on several masters, and one of them hides it for a while when it hands it out. " +
		"That claim takes time to reach the others, so two consumers can hold the same message with no fault at all. " +
		"This is rare at moderate load, and grows with it.",
	method: fmt.Sprintf("Consumers compete on the simulator's four replicas, first in a run with no fault at all. "+
		"Then %d of them, which take %s a message, run under rising load, and under rising lag between the replicas. "+
		"In those sweeps a random delay on each send makes the arrivals irregular, and nothing else is disturbed. A busy machine bunches requests together, which raises the figures.", raceConsumers, inMilliseconds(raceProcessing)),
	model:   true,
	measure: measureRace,
}

const (
	// usualLag is of the order of a hop between a region's data centres.
	usualLag = time.Millisecond
	// rare is the most duplicates per 100 messages that deserve the word.
	rare = 1
)

var (
	raceLoads = []int{10, 25, 50, moderateLoad, 200}
	raceLags  = []time.Duration{100 * time.Microsecond, 300 * time.Microsecond, usualLag, 3 * time.Millisecond, 10 * time.Millisecond}
)

func measureRace(ctx context.Context, l *lab) error {
	trials := []trial{{label: "no fault", scenario: "sqs-replica-lag"}}
	for _, load := range raceLoads {
		trials = append(trials, race{load: load, lag: usualLag}.trial())
	}
	for _, lag := range raceLags {
		trials = append(trials, race{load: moderateLoad, lag: lag}.trial())
	}
	runs, err := l.run(ctx, racesAbreast, trials...)
	if err == nil {
		judgeRace(l, runs[0], runs[1:1+len(raceLoads)], runs[1+len(raceLoads):])
	}
	return err
}

func judgeRace(l *lab, faultless results.Summary, loadRuns, lagRuns []results.Summary) {
	var loads, lags []string
	for _, load := range raceLoads {
		loads = append(loads, strconv.Itoa(load))
	}
	for _, lag := range raceLags {
		lags = append(lags, inMilliseconds(lag))
	}
	l.chart(raceChart("Duplicates against load, with a lag of "+inMilliseconds(usualLag), "messages a second", loads, loadRuns))
	l.chart(raceChart(fmt.Sprintf("Duplicates against lag, at %d messages a second", moderateLoad), "lag between replicas", lags, lagRuns))

	byLoad, byLag := concurrent(loadRuns...), concurrent(lagRuns...)
	held := concurrent(faultless)[0]
	l.find("Two consumers hold one message at once, with no fault.", held.events > 0,
		"That happened %d times among %d messages in %s, whose lag is long enough to make it common.", held.events, held.messages, faultless.Scenario)

	moderate := byLoad[slices.Index(raceLoads, moderateLoad)].perHundred()
	l.find(fmt.Sprintf("It is rare at moderate load (under %d in 100 messages).", rare), moderate < rare,
		"%.1f in 100 at %d messages a second with a lag of %s, and %.1f with a lag of %s.",
		moderate, moderateLoad, inMilliseconds(usualLag), byLag[0].perHundred(), lags[0])
	l.find("It grows with the load.", byLoad.grow(), "%v in 100, from %s to %s messages a second.", byLoad, loads[0], loads[len(loads)-1])
	l.find("It grows with the lag.", byLag.grow(), "%v in 100, from %s to %s.", byLag, lags[0], lags[len(lags)-1])
}
