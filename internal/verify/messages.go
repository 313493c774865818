package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
)

var (
	placeholders = []string{"id", "number", "text", "time", "group"}
	placeholder  = regexp.MustCompile(`\{\{\s*(\w+)\s*\}\}`)
	// A message's {{id}} is a UUID, and its {{number}} has ten digits.
	idPattern     = regexp.MustCompile(`(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}`)
	numberPattern = regexp.MustCompile(`\d{10,}`)
)

const (
	producerName = "p1"
	// canaryRole marks a message that only proves the consumer to be at work.
	canaryRole = "canary"
	// firstNumber has ten digits, and leaves as many numbers below 2^31.
	firstNumber = 1_000_000_000
)

// message is one message of a case.
type message struct {
	number   int64
	role     string
	values   map[string]string
	seq      int64
	attempts int
}

// messages makes and sends those of one case, and knows them again in any text.
type messages struct {
	run      *Run
	journal  *journal
	queue    adapters.Queue
	producer adapters.Producer

	mu sync.Mutex
	// sent counts all, and canaries those that are no case's subject.
	sent, canaries int
	// named holds each that has been sent, by both its ids.
	named map[string]*message
}

func (s *messages) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

func (s *messages) subjects() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent - s.canaries
}

// compose makes a message of a group, with new ids and content.
func (s *messages) compose(role string, group int) *message {
	m := &message{number: s.run.lastMessage.Add(1), role: role}
	m.values = map[string]string{
		"id": uuid.NewString(), "number": strconv.FormatInt(firstNumber+s.run.numberBase+m.number, 10),
		"text": strings.ToLower(rand.Text()[:12]), "time": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		"group": fmt.Sprint("group-", group),
	}
	return m
}

// twinOf makes another message with the same content.
func (s *messages) twinOf(original *message, role string) *message {
	twin := s.compose(role, 0)
	for name, value := range original.values {
		if name != "id" && name != "number" && !slices.Contains(s.run.Sweep.Twin, name) {
			twin.values[name] = value
		}
	}
	return twin
}

func (m *message) fill(template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		return m.values[strings.ToLower(strings.Trim(match, "{} \t\r\n"))]
	})
}

func (s *messages) render(m *message) adapters.Message {
	t := s.run.Message
	out := adapters.Message{
		ID: cmp.Or(m.fill(t.ID), uuid.NewString()), Body: []byte(m.fill(t.Body)), Headers: maps.Clone(t.Headers),
		ContentType: t.ContentType, ContentEncoding: t.ContentEncoding, RoutingKey: m.fill(t.RoutingKey),
	}
	for name, value := range out.Headers {
		out.Headers[name] = m.fill(value)
	}
	if s.queue.Grouped {
		out.Group = m.fill(cmp.Or(t.Group, "{{group}}"))
	}
	return out
}

// send sends messages as one batch, straight to the broker. One that was sent
// before is sent again.
func (s *messages) send(ctx context.Context, sending ...*message) error {
	batch, events := make([]adapters.Message, len(sending)), make([]history.Event, len(sending))
	s.mu.Lock()
	for i, m := range sending {
		if m.attempts++; m.attempts == 1 {
			if s.sent++; m.role == canaryRole {
				s.canaries++
			}
			m.seq, s.named[idKey(m.values["id"])], s.named[m.values["number"]] = int64(s.sent), m, m
		}
		batch[i] = s.render(m)
		events[i] = history.Event{Op: history.Send, Phase: history.Start, Client: producerName, Msg: m.number, Attempt: m.attempts}
		start := events[i]
		start.Label, start.Group, start.Seq, start.Reason = m.values["id"], batch[i].Group, m.seq, m.role
		s.journal.Record(start)
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	var failure error
	for i, err := range s.producer.Send(ctx, batch) {
		if events[i].Phase = adapters.OutcomeOf(err); err != nil {
			events[i].Error, failure = err.Error(), fmt.Errorf("the broker did not take a message: %w", err)
		}
		s.journal.Record(events[i])
	}
	return failure
}

func idKey(id string) string { return strings.ToLower(strings.ReplaceAll(id, "-", "")) }

// namedIn returns the messages that some texts name, each once.
func (s *messages) namedIn(texts ...string) (found []*message) {
	for _, text := range texts {
		named := s.matching(idPattern, text)
		if len(named) == 0 {
			named = s.matching(numberPattern, text)
		}
		for _, m := range named {
			if !slices.Contains(found, m) {
				found = append(found, m)
			}
		}
	}
	return found
}

func (s *messages) matching(pattern *regexp.Regexp, text string) (found []*message) {
	tokens := pattern.FindAllString(text, -1)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, token := range tokens {
		if m := s.named[idKey(token)]; m != nil {
			found = append(found, m)
		}
	}
	return found
}
