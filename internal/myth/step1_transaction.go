package myth

import (
	"context"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/results"
)

var oneTransaction = step{
	number: 1,
	title:  "Exactly once is possible in one case",
	claim: "If the receive commits in the same distributed transaction as the handler's writes, each message takes effect exactly once, whatever fails. " +
		"MSMQ and SQL Server do this under DTC.",
	method: "Those run only on Windows, so this is the same design on three real PostgreSQL servers: a queue table and two databases, " +
		"joined by PREPARE TRANSACTION and a coordinator's log. Servers are killed and cut off, and coordinators crash between the phases. " +
		"The control commits the rows and the receive one after the other.",
	measure: measureTransaction,
}

func measureTransaction(ctx context.Context, l *lab) error {
	runs, err := l.run(ctx, 2, trial{label: "one transaction", scenario: "postgres-two-phase"}, trial{label: "separate commits", scenario: "postgres-separate-commits"})
	if err == nil {
		judgeTransaction(l, runs[0], runs[1], l.recovered[0].Committed, l.recovered[0].RolledBack)
	}
	return err
}

func judgeTransaction(l *lab, together, apart results.Summary, committed, rolledBack int) {
	l.chart(repeatsChart("how the handler commits", []string{"one transaction", "separate commits"}, []results.Summary{together, apart}))
	rows := rowsOf(together)
	faults := len(slices.DeleteFunc(slices.Clone(together.Faults), func(f checkers.Fault) bool { return f.Hits == 0 }))
	l.find("In one transaction, no effect is repeated and none is lost.", once(rows),
		"%d messages left %d rows in two databases under %d faults: %d repeated and %d lost.", together.Counts.Acknowledged, rows.Committed, faults, rows.Duplicated, rows.Lost)
	l.find("Transactions that a fault leaves in doubt are recovered.", committed > 0 && rolledBack > 0 && once(rows),
		"Recovery found %d prepared transactions, committed %d and rolled back %d.", committed+rolledBack, committed, rolledBack)
	l.find("With separate commits it fails.", !once(rowsOf(apart)),
		"%d messages left %d rows: %d repeated and %d lost.", apart.Counts.Acknowledged, rowsOf(apart).Committed, rowsOf(apart).Duplicated, rowsOf(apart).Lost)
}
