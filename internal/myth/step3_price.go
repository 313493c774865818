package myth

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
	"github.com/oncecheck/oncecheck/results"
	"github.com/oncecheck/oncecheck/workloads"
)

var growingPrice = step{
	number: 3,
	title:  "The price grows with the participants",
	claim: "Each participant makes a distributed transaction slower, and one that is cut off blocks the rest. " +
		"A lease on the message, with an inbox in each database, costs less.",
	method: fmt.Sprintf("%d consumers work through a backlog. For each message they write a row to 1 to %d PostgreSQL servers, side by side, so that more servers add work but no round trips. "+
		"They use a two-phase commit, and then, on the same servers, a lease and inboxes; first over loopback, then with %s added to every round trip. "+
		"Last, one of two databases is cut off; the inbox handler gives up on it after its timeout and still commits to the other. All servers share this machine's processors and disk, which real ones would not.",
		priceConsumers, mostParticipants, inMilliseconds(2*oneWay)),
	measure: measurePrice,
}

const (
	mostParticipants = 4
	priceConsumers   = 4
	priceDuration    = 1500 * time.Millisecond
	oneWay           = 5 * time.Millisecond
	// noticeable is the least ratio that one short run of each can tell from 1.
	noticeable = 1.15
)

// network is what lies between the consumers and the servers.
type network struct {
	name  string
	delay time.Duration
	// backlog is about what the consumers get through. The drain takes the rest, unmeasured.
	backlog int64
}

var (
	networks = []network{{"over loopback", 0, 600}, {"with " + inMilliseconds(2*oneWay) + " round trips", oneWay, 150}}
	designs  = []design{{"Two-phase commit", workloads.TwoPhase}, {"Lease and inbox", workloads.Inbox}}
	cuts     = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
)

// design is a way to get each effect exactly once.
type design struct {
	name   string
	commit workloads.CommitPolicy
}

func (d design) trial(detail string, databases int, adjust func(*scenario.Scenario)) trial {
	return trial{strings.ToLower(d.name) + ", " + detail, "postgres-two-phase", func(s *scenario.Scenario) {
		if s.Effects.Commit, s.Effects.Databases = d.commit, databases; d.commit == workloads.Inbox {
			s.Queue = s.Queue.With(adapters.Settings{adapters.Type: pgqueue.Leased, adapters.Lease: time.Second})
		}
		s.Consumers.Count, s.Consumers.Processing = priceConsumers, 0
		s.Nemesis.Faults, s.Expect.Recovery = nil, false
		adjust(s)
	}}
}

func (d design) atFullSpeed(n network, databases int) trial {
	return d.trial(words.Count(databases, "database")+", "+n.name, databases, func(s *scenario.Scenario) {
		s.Duration, s.Consumers.Timeout = priceDuration, time.Minute
		s.Producers.Count, s.Producers.Rate, s.Producers.Batch, s.Producers.Messages, s.Producers.Timeout = 1, 0, 50, n.backlog, time.Minute
		if n.delay > 0 {
			s.Nemesis.Faults = []nemesis.Fault{
				{Kind: nemesis.Latency, Target: []string{"consumers"}, At: new(time.Duration(0)), For: priceDuration, Delay: n.delay},
				{Kind: nemesis.Lag, Target: []string{"nodes"}, At: new(time.Duration(0)), For: priceDuration, Delay: n.delay},
			}
		}
	})
}

func (d design) cutOff(length time.Duration) trial {
	const before, after = 300 * time.Millisecond, 700 * time.Millisecond
	return d.trial(fmt.Sprint("cut off for ", length), 2, func(s *scenario.Scenario) {
		s.Duration, s.Producers.Rate = before+length+after, 40
		s.Nemesis.Faults = []nemesis.Fault{{Kind: nemesis.Split, Target: []string{"d1"}, On: wire.AckReply, At: new(before), For: length}}
	})
}

// prices holds a measure of each run, by design and then by setting.
type prices [2][]price

func measurePrice(ctx context.Context, l *lab) error {
	all, err := l.startPostgres(ctx, append([]string{"queue"}, workloads.Effects{Databases: mostParticipants}.DatabaseNames()...)...)
	if err != nil {
		return err
	}
	l.queue, l.databases = all[0], all[1:]
	// Each setting's runs are next to one another, so a slow spell hits both designs.
	measure := func(into *prices, trialOf func(design) trial) error {
		for i, d := range designs {
			runs, err := l.run(ctx, 1, trialOf(d)) // One at a time: even a drain would slow another run.
			if err != nil {
				return err
			}
			p, err := priceOf(runs[0])
			if into[i] = append(into[i], p); err != nil {
				return err
			}
		}
		return nil
	}

	speeds := make([]prices, len(networks))
	for i, n := range networks {
		for databases := 1; databases <= mostParticipants; databases++ {
			if err := measure(&speeds[i], func(d design) trial { return d.atFullSpeed(n, databases) }); err != nil {
				return err
			}
		}
	}
	var blocked prices
	for _, length := range cuts {
		if err := measure(&blocked, func(d design) trial { return d.cutOff(length) }); err != nil {
			return err
		}
	}
	judgeSpeed(l, speeds)
	judgeBlocking(l, blocked)
	return nil
}

func (ps prices) series(of func(price) float64) []results.MythSeries {
	all := make([]results.MythSeries, len(designs))
	for i, d := range designs {
		all[i].Name = d.name
		for _, p := range ps[i] {
			all[i].Values = append(all[i].Values, of(p))
		}
	}
	return all
}

func judgeSpeed(l *lab, speeds []prices) {
	var counts []string
	for n := 1; n <= mostParticipants; n++ {
		counts = append(counts, strconv.Itoa(n))
	}
	for i, n := range networks {
		throughput := speeds[i].series(func(p price) float64 { return p.throughput })
		latency := speeds[i].series(func(p price) float64 { return float64(p.commit) / float64(time.Millisecond) })
		l.chart(results.MythChart{Title: "Throughput " + n.name, Unit: "messages a second", Variable: "databases", Settings: counts, Series: throughput})
		l.chart(results.MythChart{
			Title: "Commit latency " + n.name, Unit: "median ms from the last write until the message is gone", Variable: "databases", Settings: counts, Series: latency,
		})

		twoPhase, inbox, commit, last := throughput[0].Values, throughput[1].Values, latency[0].Values, mostParticipants-1
		l.find("More participants make a two-phase commit slower "+n.name+".", twoPhase[0] > noticeable*twoPhase[last] && commit[last] > noticeable*commit[0],
			"From 1 to %d databases: %s messages a second, and a commit takes %s ms.", mostParticipants, figures("%.0f", twoPhase), figures("%.1f", commit))
		l.find("A lease with inboxes is faster "+n.name+".", total(inbox) > noticeable*total(twoPhase),
			"%s messages a second, which in all is %.2f times as many; a lead counts from %.2f.", figures("%.0f", inbox), total(inbox)/total(twoPhase), noticeable)
	}
}

func judgeBlocking(l *lab, blocked prices) {
	var lengths []string
	for _, length := range cuts {
		lengths = append(lengths, fmt.Sprintf("%g s", length.Seconds()))
	}
	healthy := blocked.series(func(p price) float64 { return p.blocked.Seconds() })
	finished := blocked.series(func(p price) float64 { return p.stalled.Seconds() })
	chart := results.MythChart{Unit: "longest wait, in seconds", Variable: "one database is cut off for", Settings: lengths}
	chart.Title, chart.Series = "Time blocked: the other database gets no row", healthy
	l.chart(chart)
	chart.Title, chart.Series = "Time blocked: no message leaves the queue", finished
	l.chart(chart)

	twoPhase, inbox := healthy[0].Values, healthy[1].Values
	throughout := true
	for i, length := range cuts {
		throughout = throughout && noticeable*twoPhase[i] > length.Seconds()
	}
	l.find("A participant that is cut off blocks the others for as long as that lasts.", throughout,
		"In cuts of %s, the other database got no row for %s s.", strings.Join(lengths, ", "), figures("%.1f", twoPhase))
	l.find("With a lease and inboxes, the others are blocked for less.", total(twoPhase) > noticeable*total(inbox),
		"It got no row for %s s. A message still needs both databases, so none left the queue for %s s.", figures("%.1f", inbox), figures("%.1f", finished[1].Values))
}

func total(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func figures(format string, values []float64) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = fmt.Sprintf(format, v)
	}
	return strings.Join(words, ", ")
}
