package verify

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// channel is the way that a step travels: one of these, or to a store, which is
// named by its key in the file.
type channel string

const (
	viaBroker channel = "broker"
	viaSink   channel = "http"
	viaFiles  channel = "files"
)

// action is one side of a round trip.
type action struct {
	via channel
	// what names it the same way for every message.
	what string
	// after says that it has taken effect, and its answer is on the way.
	after bool
}

// isEffect says whether it is the consumer's own work, not the handling of a delivery.
func (a action) isEffect() bool { return a.via != viaBroker || a.what == wire.PublishStep }

func (a action) isDelivery() bool { return a.via == viaBroker && a.what == wire.DeliveryStep }

// step is the nth action of its kind since a message was delivered.
type step struct {
	action
	nth int
	// canFail says that the step can be answered with an error.
	canFail bool
	// onFile says that it has no connection, and coarse that others of its name may
	// be other work.
	onFile, coarse bool
	// irregular says that only one of the canaries took it.
	irregular bool
	// unanswered marks a request that gets no answer. The instant after it is
	// struck while the request is held, and the request then goes on.
	unanswered bool
}

// shortName is the action's name, cut to fit in a sentence.
func (a action) shortName() string {
	const longest = 90
	if len(a.what) > longest {
		return strings.ToValidUTF8(a.what[:longest], "") + "…"
	}
	return a.what
}

func (s step) when() string {
	if s.after || s.unanswered {
		return "after"
	}
	return "before"
}

func (s step) String() string {
	if s.nth > 1 {
		return fmt.Sprintf("%s %s (no. %d)", s.when(), s.shortName(), s.nth)
	}
	return s.when() + " " + s.shortName()
}

var slugWord = regexp.MustCompile(`[a-z][a-z0-9_]*`)

// slug is the step's part in the name of a case.
func (s step) slug() string {
	const mostWords = 5
	what, _, _ := strings.Cut(strings.TrimPrefix(s.what, "the "), "(")
	slug := strings.Join(append([]string{s.when()}, slugWord.FindAllString(strings.ToLower(what), mostWords)...), "-")
	return slug[:min(len(slug), 60)]
}
