package myth

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/results"
)

// price is what a run paid for its effects. The drain has no part in it.
type price struct {
	// throughput is messages a second, from the first that left the queue to the last.
	throughput float64
	// commit is the median time from the end of a delivery's work until its
	// message was gone, which covers the commits and the acknowledgement.
	commit time.Duration
	// stalled is the longest time in which no message left the queue, and blocked
	// the longest in which the last database got no row.
	stalled, blocked time.Duration
}

func priceOf(run results.Summary) (price, error) {
	source, err := results.Open(run.Path)
	if err != nil {
		return price{}, err
	}
	// A delay, which unlike a cut is not aimed, is what was to be paid for.
	until := run.Drain.Start
	for _, f := range run.Faults {
		if f.Aim == "" {
			until = min(until, f.End)
		}
	}
	return readPrice(source, until)
}

func readPrice(source history.Reader, until time.Duration) (price, error) {
	observers := source.Header().Effects
	// lastStep holds when each delivery's work ended or was given up, which is
	// when its rows were committed, if they were. working holds each client's.
	lastStep, working := map[int64]time.Duration{}, map[string]int64{}
	var gone, commits, rows []time.Duration
	err := source.Scan(func(batch []history.Event) error {
		for _, e := range batch {
			switch last, measured := lastStep[e.Delivery]; {
			case e.Op == history.Effect && e.Label == observers[len(observers)-1].Name && measured:
				rows = append(rows, last)
			case e.Time > until:
			case e.Op == history.Deliver:
				working[e.Client] = e.Delivery
			case e.Op == history.Process, e.Op == history.Disconnect:
				lastStep[working[e.Client]] = e.Time
				delete(working, e.Client)
			case e.Op == history.Ack && e.Phase == history.OK:
				gone, commits = append(gone, e.Time), append(commits, e.Time-last)
			}
		}
		return nil
	})
	if err != nil || len(gone) < 2 {
		return price{}, cmp.Or(err, errors.New("fewer than two messages left the queue, so the machine is too busy to time them"))
	}
	slices.Sort(commits)
	slices.Sort(rows)
	return price{
		throughput: float64(len(gone)-1) / (gone[len(gone)-1] - gone[0]).Seconds(), commit: commits[len(commits)/2],
		stalled: longestGap(append(gone, until)), blocked: longestGap(append(rows, until)),
	}, nil
}

func longestGap(times []time.Duration) (gap time.Duration) {
	for i := 1; i < len(times); i++ {
		gap = max(gap, times[i]-times[i-1])
	}
	return gap
}
