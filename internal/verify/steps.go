package verify

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// channel is the way that a step travels.
type channel int

const (
	viaBroker channel = iota
	viaDatabase
	viaSink
)

// What a consumer does with the broker.
const (
	delivery = "the delivery"
	ack      = "the ack"
	publish  = "the publish"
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
func (a action) isEffect() bool { return a.via != viaBroker || a.what == publish }

// step is the nth action of its kind since a message was delivered.
type step struct {
	action
	nth int
	// canFail says that the step can be answered with an error.
	canFail bool
	// unanswered marks a request that gets no answer. The instant after it is
	// struck while the request is held, and the request then goes on.
	unanswered bool
}

func (s step) String() string {
	const longest = 90
	when, what := "before ", s.what
	if s.after || s.unanswered {
		when = "after "
	}
	if len(what) > longest {
		what = strings.ToValidUTF8(what[:longest], "") + "…"
	}
	if s.nth > 1 {
		return fmt.Sprintf("%s%s (no. %d)", when, what, s.nth)
	}
	return when + what
}

var slugWord = regexp.MustCompile(`[a-z][a-z0-9_]*`)

// slug is the step's part in the name of a case.
func (s step) slug() string {
	const mostWords = 5
	when, _, _ := strings.Cut(s.String(), " ")
	what := strings.TrimPrefix(s.what, "the ")
	if !transactionEnd.MatchString(what) {
		what, _, _ = strings.Cut(what, "(")
	}
	words := slugWord.FindAllString(strings.ToLower(what), mostWords)
	if transactionEnd.MatchString(what) {
		words = words[:1]
	}
	slug := strings.Join(append([]string{when}, words...), "-")
	return slug[:min(len(slug), 60)]
}

var (
	// sqlNoise matches comments, and what varies from one message to the next.
	sqlNoise       = regexp.MustCompile(`(?is)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\$\d+|\b\d+(?:\.\d+)?\b|SAVEPOINT\s+[^\s;]+`)
	transactionEnd = regexp.MustCompile(`(?i)^(COMMIT|END|ROLLBACK)\b`)
)

// shapeOf returns a statement without its values, which also keeps them out of
// what is stored. It is empty for one that does nothing.
func shapeOf(statement string) string {
	const longest = 2000
	shape := sqlNoise.ReplaceAllStringFunc(statement, func(noise string) string {
		switch noise[0] {
		case '-', '/':
			return " "
		case '$':
			return noise
		case 's', 'S':
			return "SAVEPOINT"
		}
		return "?"
	})
	shape = strings.Trim(strings.Join(strings.Fields(shape), " "), "; ")
	return shape[:min(len(shape), longest)]
}

// statementNames names the statements of an instance's connections. A commit is
// named after the statement before it, since a consumer may have several.
type statementNames struct {
	mu     sync.Mutex
	latest map[any]struct{ shape, name string }
}

func (n *statementNames) of(connection any, statement string, isReply bool) string {
	shape := shapeOf(statement)
	n.mu.Lock()
	defer n.mu.Unlock()
	latest := n.latest[connection]
	switch {
	case isReply && latest.shape == shape:
		return latest.name
	case isReply || shape == "":
		return shape
	}
	name := shape
	if transactionEnd.MatchString(shape) && latest.shape != "" {
		words := strings.Fields(latest.shape)
		name = fmt.Sprintf("%s (of %s…)", shape, strings.Join(words[:min(len(words), 3)], " "))
	}
	latest.shape, latest.name = shape, name
	n.latest[connection] = latest
	return name
}

// pathNoise matches the ids in a URL's path.
var pathNoise = regexp.MustCompile(idPattern.String() + `|\d+`)
