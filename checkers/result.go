// Package checkers holds what every judgement of a history shares: its result,
// the table of what fails a run, and the proof of a loss. Package judge is the
// way in. No checker does I/O, reads a clock, or knows a broker or a fault by
// name: all it needs is in the history's header and events.
package checkers

import (
	"fmt"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// Kind names a class of anomaly.
type Kind string

// Anomalies.
const (
	Lost                  Kind = "lost"
	Stuck                 Kind = "stuck"
	DeadLettered          Kind = "dead-lettered"
	Duplicated            Kind = "duplicated"
	Reordered             Kind = "reordered"
	Unexpected            Kind = "unexpected"
	Corrupted             Kind = "corrupted"
	DeliveredAfterRefusal Kind = "delivered-after-refusal"
	// Redelivered is a repeated delivery where messages have effects. Duplicated
	// is then a repeated effect.
	Redelivered Kind = "redelivered"
	// Ghost is the announcement of an effect that does not exist, and Zombie an
	// effect that was never announced.
	Ghost  Kind = "ghost"
	Zombie Kind = "zombie"
)

// Kinds lists every kind of anomaly.
func Kinds() []Kind {
	return []Kind{Lost, Stuck, DeadLettered, Duplicated, Redelivered, Reordered, Unexpected, Corrupted, DeliveredAfterRefusal, Ghost, Zombie}
}

// CountsMessages says that a message has this anomaly or has not, however many
// destinations or effects show it. The other kinds count deliveries or effects.
func (k Kind) CountsMessages() bool {
	switch k {
	case Lost, Stuck, DeadLettered, Reordered, DeliveredAfterRefusal, Undecided:
		return true
	default:
		return false
	}
}

// Undecided is the kind of the finding that lists missing messages whose loss
// is not proven. It is no anomaly: it makes a run inconclusive.
const Undecided Kind = "undecided"

// Result is the judgement of one history. In JSON, durations are nanoseconds.
type Result struct {
	Verdict   Verdict           `json:"verdict"`
	Guarantee history.Guarantee `json:"guarantee"`
	// Reasons says why, in whole sentences, the weightiest first. It is never empty.
	Reasons []string `json:"reasons"`
	// Notes are remarks that do not bear on the verdict.
	Notes  []string `json:"notes,omitempty"`
	Counts Counts   `json:"counts"`
	// Destinations has the counts of each, where there are several.
	Destinations []DestinationCounts `json:"destinations,omitempty"`
	// Effects has the counts of each kind of effect, where messages have any.
	Effects []EffectCounts `json:"effects,omitempty"`
	// Anomalies counts each kind that occurred, allowed or not.
	Anomalies map[Kind]int `json:"anomalies"`
	// Findings groups the anomalies by kind and cause, failing ones first.
	Findings []Finding `json:"findings"`
	// Advisories leave the verdict alone, unless the history is strict.
	Advisories []Advisory `json:"advisories"`
	Faults     []Fault    `json:"faults"`
	Outages    []Outage   `json:"outages"`
	Latency    Latencies  `json:"latency"`
	// Duration is the time of the last event.
	Duration time.Duration `json:"duration"`
	// Drain is when the final drain ran; it is zero if there was none.
	Drain    Span     `json:"drain,omitzero"`
	Timeline Timeline `json:"-"`
}

// AdvisoryKind names an advisory.
type AdvisoryKind string

// Advisory is something that the guarantee allows, and a careful team would mend.
type Advisory struct {
	Kind AdvisoryKind `json:"kind"`
	// Cases names those that showed it.
	Cases       []string `json:"cases"`
	Explanation string   `json:"explanation"`
	Advice      string   `json:"advice"`
}

// Counts are exact totals, in messages unless stated. A message is delivered if
// it reached every destination that it was routed to, and lost if any lost it.
type Counts struct {
	Attempted    int `json:"attempted"`
	Acknowledged int `json:"acknowledged"`
	// Delivered counts distinct messages of this run.
	Delivered int `json:"delivered"`
	// Recovered were delivered although no send of theirs was acknowledged.
	Recovered int `json:"recovered"`
	// Duplicated counts the deliveries beyond each message's first. Where messages
	// have effects it counts the repeated effects, and Redelivered those deliveries.
	Duplicated  int `json:"duplicated"`
	Redelivered int `json:"redelivered,omitempty"`
	// Unexpected counts deliveries.
	Unexpected int `json:"unexpected"`
	Lost       int `json:"lost"`
	Undecided  int `json:"undecided"`
}

// AddMessage counts one that was sent.
func (c *Counts) AddMessage(acknowledged, delivered bool) {
	c.Attempted++
	if acknowledged {
		c.Acknowledged++
	}
	if delivered {
		c.Delivered++
	}
	if delivered && !acknowledged {
		c.Recovered++
	}
}

// DestinationCounts are the totals of the messages routed to one destination.
type DestinationCounts struct {
	Name string `json:"name"`
	Counts
}

// EffectCounts are the exact totals of one kind of effect.
type EffectCounts struct {
	Name      string `json:"name"`
	Committed int    `json:"committed"`
	// Duplicated counts those beyond each message's first, and Lost the lost
	// messages that lack it.
	Duplicated int `json:"duplicated"`
	Lost       int `json:"lost"`
}

// Finding is all the anomalies of one kind that share a cause and a destination.
type Finding struct {
	Kind  Kind  `json:"kind"`
	Cause Cause `json:"cause"`
	// Destination is empty if the history has only one.
	Destination string `json:"destination,omitempty"`
	// Count is exact, however few the examples.
	Count int `json:"count"`
	// Fails says whether it fails the run; Ruling says why or why not, as in
	// "Allowed by at-least-once".
	Fails  bool   `json:"fails"`
	Ruling string `json:"ruling"`
	// Explanation is one sentence on the cause, and Advice one on what to change.
	Explanation string  `json:"explanation"`
	Advice      string  `json:"advice"`
	Examples    []Story `json:"examples"`
	// Messages holds the ids of its first 20,000 messages, in order. It lacks
	// those of which only the number is proven.
	Messages []int64 `json:"-"`
	// PerBucket counts it in each bucket of the result's timeline.
	PerBucket []int `json:"-"`
}

// Place returns " in NAME" for a finding that has a destination.
func (f Finding) Place() string {
	if f.Destination == "" {
		return ""
	}
	return " in " + f.Destination
}

// Cause names why an anomaly happened, such as "lease-expired".
type Cause string

// Story is what happened to one message.
type Story struct {
	// Message is its id, or its label if it has one.
	Message string `json:"message"`
	// Summary tells it in one sentence.
	Summary string `json:"summary"`
	Steps   []Step `json:"steps"`
	// Omitted counts the steps left out of a long story, after its first [FirstSteps].
	Omitted int `json:"omitted,omitempty"`
	// Faults holds the IDs of the faults that overlapped its steps.
	Faults []int `json:"faults,omitempty"`
}

// FirstSteps is how many steps a long story keeps from its beginning.
const FirstSteps = 20

// Step is one operation in a story. An instant has End equal to Start.
type Step struct {
	Span
	Client  string        `json:"client,omitempty"`
	Op      history.Op    `json:"op"`
	Outcome history.Phase `json:"outcome,omitempty"`
	// Text says it in words, without the time or the client.
	Text string `json:"text"`
}

// Span is a stretch of the run's time.
type Span struct {
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
}

// Fault is one injected fault and what came of it.
type Fault struct {
	history.Fault
	Span
	// Hits repeats the embedded count so that JSON shows a zero too.
	Hits   int  `json:"hits"`
	Healed bool `json:"healed"`
	// Recovery is the time from the heal until the clients that it touched made
	// progress again. It is nil where the history does not show that.
	Recovery *time.Duration `json:"recovery,omitempty"`
}

// Phrase names the fault within a sentence.
func (f *Fault) Phrase() string {
	kind := strings.ReplaceAll(f.Kind, "-", " ")
	if f.OnlySlows || kind == "" {
		kind = strings.TrimSpace(kind + " fault")
	}
	return fmt.Sprintf("the %s at %s", kind, words.ShortSeconds(f.Start))
}

// Outage is a window in which operations of one kind were tried and none
// succeeded.
type Outage struct {
	Span
	Op history.Op `json:"op"`
}

// Latencies summarises the operations that succeeded.
type Latencies struct {
	Send     Percentiles `json:"send"`
	Ack      Percentiles `json:"ack"`
	EndToEnd Percentiles `json:"end_to_end"`
}

// Percentiles describes a distribution of Count latencies.
type Percentiles struct {
	Count int           `json:"count"`
	P50   time.Duration `json:"p50"`
	P95   time.Duration `json:"p95"`
	P99   time.Duration `json:"p99"`
	Max   time.Duration `json:"max"`
}

// Timeline divides the run into at most a few hundred buckets of equal width.
type Timeline struct {
	Width   time.Duration
	Buckets []Bucket
}

// Bucket holds what ended within one step of a timeline.
type Bucket struct {
	// Sent counts acknowledged sends, Delivered all deliveries, and Errors the
	// sends, receives and acknowledgements that did not end OK.
	Sent, Delivered, Errors int
	// Backlog is the number of messages acknowledged but not yet delivered.
	Backlog int
	Latency Latencies
}

// NewResult returns an inconclusive result with nothing in it.
func NewResult(guarantee history.Guarantee) Result {
	return Result{
		Guarantee:  guarantee,
		Anomalies:  map[Kind]int{},
		Findings:   []Finding{},
		Advisories: []Advisory{},
		Faults:     []Fault{},
		Outages:    []Outage{},
	}
}

// Fate is what became of one message, in a word or two.
type Fate struct {
	Message int64
	// Word is one of the constants below, or else names the kinds of anomaly that
	// the message had, as in "dead-lettered, duplicated".
	Word string
}

// Fates that are no [Kind].
const (
	DeliveredOnce = "delivered once"
	// NeverAccepted was neither acknowledged nor delivered.
	NeverAccepted = "never accepted"
	// Missing is lost, stuck or undecided. The history proves how many messages
	// are each, but not which.
	Missing = "missing"
)
