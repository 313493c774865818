package myth

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

var lateAcknowledger = step{
	number: 5,
	title:  "The late acknowledger is refused, and can roll back",
	claim: "A consumer whose lease ran out is refused its acknowledgement. If its work is a database transaction it can then roll back; " +
		"if it is an HTTP call it cannot.",
	method: fmt.Sprintf("%d consumers each stall past a lease. Each then writes its row, acknowledges, and commits only if that succeeded; "+
		"a second handler also makes a call. The simulator follows Microsoft's documents and AWS's recorded answers where there are any. "+
		"None covers a late FIFO delete of a message that another consumer has deleted: refusing it is our model, and LocalStack accepts it.", lateConsumers),
	model:   true,
	measure: measureLateness,
}

const lateConsumers = 5

// lateQueues have one contract each. The last accepts a late acknowledgement.
var lateQueues = []struct{ name, scenario string }{
	{"Service Bus", "servicebus-late-ack"}, {"SQS FIFO", "sqs-fifo-late-ack"}, {"SQS standard", "sqs-late-ack"},
}

// stallSeveral repeats the scenario's stall, on one consumer after another.
func stallSeveral(s *scenario.Scenario) {
	stall := s.Nemesis.Faults[0]
	s.Consumers.Count, s.Nemesis.Faults = lateConsumers+2, nil
	s.Producers.Rate, s.Producers.Groups = 50, 10*s.Producers.Groups
	for i := range lateConsumers {
		stall.Target = []string{fmt.Sprint("c", i+1)}
		stall.At = new(time.Duration(i+1) * 100 * time.Millisecond)
		s.Nemesis.Faults = append(s.Nemesis.Faults, stall)
	}
}

func measureLateness(ctx context.Context, l *lab) error {
	var rollingBack, calling []trial
	for _, q := range lateQueues {
		rollingBack = append(rollingBack, trial{q.name + ", a row", q.scenario, stallSeveral})
		calling = append(calling, trial{q.name + ", a row and a call", q.scenario + "-http", stallSeveral})
	}
	crash := trial{label: "SQS FIFO, a crash after the ack", scenario: "sqs-fifo-late-ack-crash"}
	runs, err := l.runOnAnyStore(ctx, append(append(rollingBack, calling...), crash)...)
	if n := len(lateQueues); err == nil {
		judgeLateness(l, runs[:n], runs[n:2*n], runs[2*n])
	}
	return err
}

func judgeLateness(l *lab, rollingBack, calling []results.Summary, crash results.Summary) {
	var names []string
	for _, q := range lateQueues {
		names = append(names, q.name)
	}
	l.chart(results.MythChart{
		Title: "Effects that late consumers repeated", Unit: "count", Variable: "queue", Settings: names, Bars: true,
		Series: []results.MythSeries{counted("Rows", rollingBack, repeatedRows), counted("HTTP calls", calling, repeatedCalls)},
	})
	for i, run := range rollingBack {
		l.find(fmt.Sprintf("On %s the late handler is refused, and rolls its row back.", names[i]), redeliveries(run) > 0 && once(rowsOf(run)),
			"%d deliveries were repeated, and %d rows.%s", redeliveries(run), repeatedRows(run), accepted(run))
	}
	repeated := counted("", calling, repeatedCalls).Values
	l.find("An HTTP call is repeated, refusal or not.", slices.Min(repeated) > 0, "%s calls were repeated, on the three queues.", figures("%.0f", repeated))
	l.find("The rollback leaves a gap: a crash between the acknowledgement and the commit.", rowsOf(crash).Lost > 0,
		"One such crash lost %s for good.", words.Count(rowsOf(crash).Lost, "row"))
}

// accepted says in a sentence if the broker gave the handler no cause to roll back.
func accepted(run results.Summary) string {
	if slices.ContainsFunc(run.Findings, func(f checkers.Finding) bool { return f.Cause == queue.CauseEffectDespiteAck }) {
		return " The queue reported success for late acknowledgements, so there was no refusal to act on."
	}
	return ""
}
