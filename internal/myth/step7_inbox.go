package myth

import (
	"context"

	"github.com/oncecheck/oncecheck/results"
)

var inboxHolds = step{
	number: 7,
	title:  "Exactly-once processing holds anyway",
	claim: "A handler that keeps each message's id in an inbox, in the same transaction as its effect, " +
		"applies that effect once however often the message is delivered.",
	method: "Consumers compete on four replicas that lag by 100 ms and are split. They stall past their leases and crash, and sends are repeated. " +
		"The control is the same handler without its inbox.",
	model:   true,
	measure: measureInbox,
}

func measureInbox(ctx context.Context, l *lab) error {
	runs, err := l.runOnAnyStore(ctx, trial{label: "with an inbox", scenario: "sqs-replica-inbox"}, trial{label: "without one", scenario: "sqs-replica-no-inbox"})
	if err == nil {
		judgeInbox(l, runs[0], runs[1])
	}
	return err
}

func judgeInbox(l *lab, with, without results.Summary) {
	l.chart(repeatsChart("handler", []string{"with an inbox", "without one"}, []results.Summary{with, without}))
	for _, c := range []struct {
		claim  string
		run    results.Summary
		agrees bool
	}{
		{"With an inbox, many deliveries make one effect.", with, redeliveries(with) > 0 && once(rowsOf(with))},
		{"Without it, they make many.", without, repeatedRows(without) > 0},
	} {
		rows, messages := rowsOf(c.run), c.run.Counts.Delivered
		l.find(c.claim, c.agrees, "%d messages, in %d deliveries, left %d rows: %d repeated and %d lost.",
			messages, messages+redeliveries(c.run), rows.Committed, rows.Duplicated, rows.Lost)
	}
}
