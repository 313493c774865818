package myth

import (
	"fmt"
	"math"
	"strings"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/results"
)

// rate is a count of events among a run's messages.
type rate struct{ events, messages int }

func (r rate) perHundred() float64 { return 100 * float64(r.events) / float64(max(r.messages, 1)) }

// above says that r exceeds s by more than chance would: by two standard
// errors, taking the events to be independent.
func (r rate) above(s rate) bool {
	noise := func(r rate) float64 { return rate{1, r.messages}.perHundred() * math.Sqrt(float64(r.events)) }
	return r.perHundred()-s.perHundred() > 2*math.Hypot(noise(r), noise(s))
}

// rates is one measure of each run of a sweep.
type rates []rate

// concurrent measures the deliveries of a message that another consumer held.
// It stops at the drain, whose one consumer has no rival and would thin out the
// figures of a run that left a backlog.
func concurrent(runs ...results.Summary) rates {
	all := make(rates, len(runs))
	for i, run := range runs {
		for at, bucket := range run.Timeline.Buckets[:run.Drain.Start/run.Timeline.Width] {
			all[i].messages += bucket.Delivered
			for _, f := range run.Findings {
				if f.Kind != checkers.Duplicated {
					continue
				}
				all[i].messages -= f.PerBucket[at]
				if f.Cause == queue.CauseConcurrentLeases {
					all[i].events += f.PerBucket[at]
				}
			}
		}
	}
	return all
}

// grow says that the last is above the first, and none above a later one.
func (rs rates) grow() bool {
	for i, r := range rs {
		for _, later := range rs[i+1:] {
			if r.above(later) {
				return false
			}
		}
	}
	return rs[len(rs)-1].above(rs[0])
}

func (rs rates) series(name string) results.MythSeries {
	s := results.MythSeries{Name: name}
	for _, r := range rs {
		s.Values = append(s.Values, r.perHundred())
	}
	return s
}

func (rs rates) String() string {
	figures := make([]string, len(rs))
	for i, r := range rs {
		figures[i] = fmt.Sprintf("%.1f", r.perHundred())
	}
	return strings.Join(figures, ", ")
}
