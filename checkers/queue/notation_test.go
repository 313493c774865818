package queue_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

const ms = time.Millisecond

// parse reads the tests' notation. Lines end with a newline or a semicolon:
//
//	TIME[-END] CLIENT OP [MESSAGE] [OUTCOME] [FLAG | KEY=VALUE]...
//
// Times are milliseconds. An operation with an END ends OK unless it says
// otherwise; without one it never ends. The CLIENT of a fault lists those that
// it touches, or is "*". A delivery was made at most 1 ms before it was seen,
// unless it has since=. "take" is a delivery that is processed and then acked
// within 1 ms. A complete drain at 90 s and an end are added if the text has
// none; the lines "no drain" and "no end" prevent that.
func parse(head history.Header, text string) history.Memory {
	if !regexp.MustCompile(`(\d [\w*]+|no) drain`).MatchString(text) {
		text += "; 90000-91000 drain drain"
	}
	if !strings.Contains(text, " end") {
		text += "; 99000 * end ok"
	}
	var events []history.Event
	for i, line := range strings.FieldsFunc(text, func(r rune) bool { return r == ';' || r == '\n' }) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "no" {
			events = append(events, parseLine(i+1, words)...)
		}
	}
	return sorted(head, events)
}

func sorted(head history.Header, events []history.Event) history.Memory {
	slices.SortStableFunc(events, func(a, b history.Event) int { return cmp.Compare(a.Time, b.Time) })
	return history.Memory{Head: head, Events: events}
}

func number(word string) int64 {
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}

func millis(word string) time.Duration { return time.Duration(number(word)) * ms }

func parseLine(line int, words []string) []history.Event {
	from, to, ends := strings.Cut(words[0], "-")
	e := history.Event{Time: millis(from), Client: strings.Trim(words[1], "*"), Op: history.Op(words[2]), Phase: history.OK}
	if e.Op == "take" || e.Op == history.Deliver {
		e.Since = max(e.Time-ms, 0)
	}
	if e.Op == history.Inject {
		e.Fault = &history.Fault{ID: line, Hits: 1, Clients: strings.FieldsFunc(e.Client, func(r rune) bool { return r == ',' })}
		e.Client = ""
	}
	for _, word := range words[3:] {
		applyWord(&e, word)
	}
	switch e.Op {
	case history.End:
		return []history.Event{e}
	case history.Deliver, history.Process, history.Disconnect, history.Effect:
		e.Phase = ""
		return []history.Event{e}
	case "take":
		e.Op, e.Phase = history.Deliver, ""
		on := history.Event{Time: e.Time, Op: history.Process, Client: e.Client, Msg: e.Msg, Delivery: e.Delivery}
		ack := on
		ack.Op = history.Ack
		return append([]history.Event{e, on}, span(ack, e.Time+ms, history.OK)...)
	}
	if !ends {
		return span(e, 0, "")[:1]
	}
	return span(e, millis(to), e.Phase)
}

// span returns the start and the end of an operation.
func span(e history.Event, end time.Duration, outcome history.Phase) []history.Event {
	start := e
	start.Phase, start.Error, start.Remaining = history.Start, "", 0
	e.Time, e.Phase, e.To = end, outcome, nil
	return []history.Event{start, e}
}

func applyWord(e *history.Event, word string) {
	switch key, value, _ := strings.Cut(word, "="); key {
	case "ok", "fail", "unknown":
		e.Phase = history.Phase(key)
	case "corrupt":
		e.Corrupt = true
	case "dead":
		e.Dead, e.Reason = true, value
	case "error":
		e.Error = value
	case "label":
		e.Label = value
	case "in":
		e.Destination = value
	case "to":
		e.To = strings.Split(value, ",")
	case "group":
		e.Group = value
	case "since":
		e.Since = millis(value)
	case "due":
		e.Due = millis(value)
	case "attempt":
		e.Attempt = int(number(value))
	case "id":
		e.Delivery = number(value)
	case "copy":
		e.Copy = number(value)
	case "count":
		e.Count = int(number(value))
	case "remaining":
		e.Remaining = int(number(value))
	case "hits":
		e.Fault.Hits = int(number(value))
	default:
		if e.Fault != nil {
			e.Fault.Kind, e.Fault.Traits = word, history.TraitsInRun(word)
		} else {
			e.Msg = number(word)
		}
	}
}

type contract = history.Contract

// under is the header of a run whose consumers record their processing.
func under(c contract) history.Header {
	return history.Header{Destinations: []history.Destination{{Contract: c}}, RecordsProcessing: true}
}

// but returns a header with a change to its contract.
func but(head history.Header, change func(*contract)) history.Header {
	head.Destinations = slices.Clone(head.Destinations)
	change(&head.Destinations[0].Contract)
	return head
}

var (
	standard = under(contract{Lease: 2 * time.Second})
	strict   = under(contract{Lease: 2 * time.Second, ExclusiveLease: true, FinalAck: true, Ordered: true, DeduplicationWindow: 10 * time.Second})
	// locking has leases that end with a timer or a connection, subscribing only with a connection.
	locking     = under(contract{Lease: 2 * time.Second, LeaseEndsOnDisconnect: true, ExclusiveLease: true, FinalAck: true, HiddenResend: true})
	subscribing = under(contract{LeaseEndsOnDisconnect: true, ExclusiveLease: true, UnconfirmedAcks: true})
	autoAcking  = under(contract{AutoAck: true})
	dequeuing   = history.Header{Destinations: autoAcking.Destinations}
)

// fataler is what *testing.T and *rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// check judges a history, and holds the result to what is true of every result.
func check(t fataler, src history.Reader, guarantee history.Guarantee) checkers.Result {
	t.Helper()
	r, err := judge.Check(src, guarantee)
	if err != nil {
		t.Fatalf("Check: %v", err)
	}
	if len(r.Reasons) == 0 || strings.Contains(r.Reasons[0], "crashed") {
		t.Fatalf("reasons = %q", r.Reasons)
	}
	if r.Counts.Lost != r.Anomalies[checkers.Lost] || r.Counts.Duplicated != r.Anomalies[checkers.Duplicated] || r.Counts.Redelivered != r.Anomalies[checkers.Redelivered] {
		t.Fatalf("the duplicates in %+v do not each have a cause: %v", r.Counts, r.Anomalies)
	}
	for _, f := range r.Findings {
		sum := 0
		for _, n := range f.PerBucket {
			sum += n
		}
		if sum != f.Count || len(f.PerBucket) != len(r.Timeline.Buckets) {
			t.Fatalf("%s counts %d, but its %d buckets of %d hold %d", f.Cause, f.Count, len(f.PerBucket), len(r.Timeline.Buckets), sum)
		}
		if len(f.Examples) > 5 || len(f.Examples) == 0 {
			t.Fatalf("%s has %d examples", f.Cause, len(f.Examples))
		}
	}
	return r.Result
}

// digest writes a result as "verdict cause cause*count".
func digest(r checkers.Result) string {
	words := []string{r.Verdict.String()}
	for _, f := range r.Findings {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s%s*%d", f.Cause, f.Place(), f.Count), "*1"))
	}
	return strings.Join(words, " ")
}

type example struct {
	name string
	head history.Header
	text string
	// want is the digest of the result.
	want string
}

func checkExamples(t *testing.T, examples []example) {
	t.Parallel()
	for _, ex := range examples {
		t.Run(ex.name, func(t *testing.T) {
			r := check(t, parse(ex.head, ex.text), "")
			if got := digest(r); got != ex.want {
				t.Errorf("got %q, want %q: %q", got, ex.want, r.Reasons)
			}
			for _, f := range r.Findings {
				for _, story := range f.Examples {
					t.Log(story.Summary)
				}
			}
		})
	}
}
