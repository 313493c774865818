package queue

import (
	"math/bits"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/oncecheck/oncecheck/checkers"
)

const (
	maxBuckets = 256
	// firstWidth doubles into round widths: 125 ms, 250 ms, 500 ms, 1 s.
	firstWidth = time.Second / 512
	// slowest is the latency beyond which only the maximum is exact.
	slowest = 24 * time.Hour
)

// latencyKind indexes the three latencies that are measured.
type latencyKind int

const (
	sendLatency latencyKind = iota
	ackLatency
	endToEndLatency
	latencyKinds
)

// timeline gathers throughput and latency. The length of the run is not known
// until its end, so buckets are merged in pairs whenever they run out.
type timeline struct {
	width   time.Duration
	buckets []*bucket
	current *bucket
	// currentEnd is the first instant beyond the current bucket.
	currentEnd time.Duration
	totals     [latencyKinds]*hdrhistogram.Histogram
}

type bucket struct {
	sent, delivered, errors, backlogChange int
	latency                                [latencyKinds]sketch
}

func newTimeline() timeline {
	t := timeline{width: firstWidth}
	for kind := range t.totals {
		t.totals[kind] = hdrhistogram.New(1, int64(slowest), 3)
	}
	return t
}

// advance makes the bucket that holds now the current one.
func (t *timeline) advance(now time.Duration) {
	if now >= t.currentEnd {
		t.extend(now)
	}
}

func (t *timeline) extend(now time.Duration) {
	for now/t.width >= maxBuckets {
		t.width *= 2
		for i, b := range t.buckets {
			if i%2 == 0 {
				t.buckets[i/2] = b
			} else {
				t.buckets[i/2].merge(b)
			}
		}
		t.buckets = t.buckets[:(len(t.buckets)+1)/2]
	}
	for len(t.buckets) <= t.bucketOf(now) {
		t.buckets = append(t.buckets, new(bucket))
	}
	t.current = t.buckets[len(t.buckets)-1]
	t.currentEnd = time.Duration(len(t.buckets)) * t.width
}

func (t *timeline) bucketOf(at time.Duration) int { return int(at / t.width) }

func (t *timeline) observe(kind latencyKind, latency time.Duration) {
	t.current.latency[kind].add(latency)
	_ = t.totals[kind].RecordValue(int64(min(latency, slowest))) // It fails only beyond slowest.
}

func (b *bucket) merge(other *bucket) {
	b.sent += other.sent
	b.delivered += other.delivered
	b.errors += other.errors
	b.backlogChange += other.backlogChange
	for kind := range b.latency {
		b.latency[kind].merge(&other.latency[kind])
	}
}

func (t *timeline) report() (checkers.Timeline, checkers.Latencies) {
	line := checkers.Timeline{Width: t.width, Buckets: make([]checkers.Bucket, len(t.buckets))}
	backlog := 0
	for i, b := range t.buckets {
		backlog += b.backlogChange
		line.Buckets[i] = checkers.Bucket{
			Sent: b.sent, Delivered: b.delivered, Errors: b.errors, Backlog: backlog,
			Latency: latencies(func(kind latencyKind) checkers.Percentiles { return b.latency[kind].percentiles() }),
		}
	}
	return line, latencies(t.total)
}

func (t *timeline) total(kind latencyKind) checkers.Percentiles {
	var longest time.Duration
	for _, b := range t.buckets {
		longest = max(longest, b.latency[kind].longest)
	}
	h := t.totals[kind]
	return percentiles(int(h.TotalCount()), longest, func(percent int) time.Duration {
		return time.Duration(h.ValueAtPercentile(float64(percent)))
	})
}

func latencies(of func(latencyKind) checkers.Percentiles) checkers.Latencies {
	return checkers.Latencies{Send: of(sendLatency), Ack: of(ackLatency), EndToEnd: of(endToEndLatency)}
}

// percentiles reads a histogram, whose bins may reach beyond the true maximum.
func percentiles(count int, longest time.Duration, at func(percent int) time.Duration) checkers.Percentiles {
	if count == 0 {
		return checkers.Percentiles{}
	}
	return checkers.Percentiles{Count: count, P50: min(at(50), longest), P95: min(at(95), longest), P99: min(at(99), longest), Max: longest}
}

// sketch is a histogram of 4 KB that is right to within a sixteenth. The
// totals use a finer one, which would be too large to keep for every bucket.
type sketch struct {
	bins    *[64 << sketchBits]uint32
	count   int
	longest time.Duration
}

const sketchBits = 4

func (s *sketch) add(latency time.Duration) {
	if s.bins == nil {
		s.bins = new([64 << sketchBits]uint32)
	}
	shift := max(bits.Len64(uint64(latency))-sketchBits-1, 0)
	s.bins[shift<<sketchBits+int(latency>>shift)]++
	s.count++
	s.longest = max(s.longest, latency)
}

func (s *sketch) merge(other *sketch) {
	switch {
	case s.bins == nil:
		*s = *other
	case other.bins != nil:
		for i, n := range other.bins {
			s.bins[i] += n
		}
		s.count += other.count
		s.longest = max(s.longest, other.longest)
	}
}

func (s *sketch) percentiles() checkers.Percentiles {
	return percentiles(s.count, s.longest, func(percent int) time.Duration {
		bin, rank := 0, (s.count*percent+99)/100
		for ; rank > int(s.bins[bin]); bin++ {
			rank -= int(s.bins[bin])
		}
		shift := max(bin>>sketchBits-1, 0)
		return time.Duration(bin-shift<<sketchBits+1)<<shift - 1
	})
}
