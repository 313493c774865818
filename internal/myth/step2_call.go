package myth

import (
	"context"

	"github.com/oncecheck/oncecheck/results"
)

var callInside = step{
	number:  2,
	title:   "An HTTP call cannot roll back",
	claim:   "The guarantee covers only what takes part in the transaction. A call that is made inside it is made again when the message comes back.",
	method:  "The handler of step 1 writes one row and calls a local service. Its coordinator crashes between the phases, again and again.",
	measure: measureCall,
}

func measureCall(ctx context.Context, l *lab) error {
	runs, err := l.run(ctx, 1, trial{label: "a call inside", scenario: "postgres-two-phase-http"})
	if err == nil {
		judgeCall(l, runs[0])
	}
	return err
}

func judgeCall(l *lab, run results.Summary) {
	rows, calls := rowsOf(run), callsOf(run)
	l.chart(results.MythChart{
		Title: "What the same messages left behind", Unit: "count", Variable: "kind", Settings: []string{"messages", "rows", "HTTP calls"}, Bars: true,
		Series: []results.MythSeries{{Name: "Count", Values: []float64{float64(run.Counts.Delivered), float64(rows.Committed), float64(calls.Committed)}}},
	})
	l.find("The row is still written once.", once(rows), "%d messages, in %d deliveries, left %d rows.",
		run.Counts.Delivered, run.Counts.Delivered+run.Counts.Redelivered, rows.Committed)
	l.find("The call is repeated.", calls.Duplicated > 0, "The same messages made %d calls, %d of them repeats.", calls.Committed, calls.Duplicated)
}
