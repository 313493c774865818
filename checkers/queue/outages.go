package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

const (
	// shortestOutage keeps ordinary slowness out of the list.
	shortestOutage = 500 * time.Millisecond
	// longestPause is how long clients may wait between tries before an outage
	// counts as over for lack of evidence.
	longestPause = 2 * time.Second
)

// outages watches each kind of operation for windows without a success.
type outages struct{ send, receive, ack availability }

func newOutages() outages {
	return outages{
		send:    availability{op: history.Send, from: never},
		receive: availability{op: history.Receive, from: never},
		ack:     availability{op: history.Ack, from: never},
	}
}

// connectFailed prolongs the outages under way: a client that cannot connect
// cannot try.
func (o *outages) connectFailed(t time.Duration) {
	for _, a := range []*availability{&o.send, &o.receive} {
		if a.failing {
			a.lastFailure = t
		}
	}
}

func (o *outages) report(end time.Duration) []checkers.Outage {
	list := []checkers.Outage{}
	for _, a := range []*availability{&o.send, &o.receive, &o.ack} {
		if a.unanswered > 0 {
			a.close(end)
		} else {
			a.close(a.lastFailure)
		}
		list = append(list, a.windows...)
	}
	slices.SortStableFunc(list, func(a, b checkers.Outage) int { return cmp.Compare(a.Start, b.Start) })
	return list
}

// availability watches one kind of operation.
type availability struct {
	op                       history.Op
	lastSuccess, lastFailure time.Duration
	// from is since when it has been tried without success, or never.
	from    time.Duration
	failing bool
	// unanswered counts the operations begun since from that have not ended.
	unanswered int
	windows    []checkers.Outage
}

func (a *availability) begin(t time.Duration) {
	if a.failing && a.unanswered == 0 && t-a.lastFailure > longestPause {
		a.close(a.lastFailure)
	}
	a.from = min(a.from, t)
	a.unanswered++
}

func (a *availability) end(start, t time.Duration, is outcome) {
	if start >= a.lastSuccess && a.unanswered > 0 {
		a.unanswered--
	}
	a.from = min(a.from, max(start, a.lastSuccess))
	if is == succeeded {
		a.close(t)
	} else {
		a.failing, a.lastFailure = true, t
	}
}

func (a *availability) close(t time.Duration) {
	// A slow receive that succeeds is only a long poll.
	if t-a.from >= shortestOutage && (a.failing || a.op != history.Receive) {
		a.windows = append(a.windows, checkers.Outage{Span: checkers.Span{Start: a.from, End: t}, Op: a.op})
	}
	a.lastSuccess, a.from, a.failing, a.unanswered = t, never, false, 0
}
