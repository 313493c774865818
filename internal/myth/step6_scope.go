package myth

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/oncecheck/oncecheck/results"
)

var narrowerScope = step{
	number: 6,
	title:  "A narrower scope makes it rarer",
	claim: "Consumers that are confined to a few of the replicas, as those of a Service Bus namespace are said to be, " +
		"reach different ones less often, and so hold the same message less often.",
	method: fmt.Sprintf("The consumers of step 4 reach 1 to %d of the four replicas, at %d messages a second with a lag of %s. "+
		"The queue is the same standard SQS queue: Service Bus itself promises an exclusive lock.", widestScope, scopeLoad, inMilliseconds(scopeLag)),
	model:   true,
	measure: measureScope,
}

// The load and the lag are high enough for the counts to tell the scopes apart.
const (
	widestScope = 4
	scopeLoad   = 150
	scopeLag    = 3 * time.Millisecond
)

func measureScope(ctx context.Context, l *lab) error {
	var trials []trial
	for scope := 1; scope <= widestScope; scope++ {
		trials = append(trials, race{load: scopeLoad, lag: scopeLag, scope: scope}.trial())
	}
	runs, err := l.run(ctx, racesAbreast, trials...)
	if err == nil {
		judgeScope(l, runs)
	}
	return err
}

func judgeScope(l *lab, runs []results.Summary) {
	var scopes []string
	for i := range runs {
		scopes = append(scopes, strconv.Itoa(i+1))
	}
	chart := raceChart("Duplicates against scope", "replicas that consumers reach", scopes, runs)
	chart.Bars = true
	l.chart(chart)

	byScope := concurrent(runs...)
	l.find("The fewer replicas consumers reach, the rarer it is.", byScope[1:].grow(),
		"%v in 100 messages, on 2 to %d replicas.", byScope[1:], len(runs))
	l.find("On one replica it does not happen.", byScope[0].events == 0,
		"It happened %d times among %d messages.", byScope[0].events, byScope[0].messages)
}
