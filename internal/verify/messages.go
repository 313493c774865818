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
	"time"

	"github.com/google/uuid"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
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
	// holders names the instances that it has been delivered to.
	holders []*instance
	// republished says that the consumer has sent it somewhere.
	republished bool
}

// compose makes a message of a group, with new ids and content.
func (s *stage) compose(role string, group int) *message {
	m := &message{number: s.lastMessage.Add(1), role: role}
	m.values = map[string]string{
		"id": uuid.NewString(), "number": strconv.FormatInt(firstNumber+s.numberBase+m.number, 10),
		"text": strings.ToLower(rand.Text()[:12]), "time": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
		"group": fmt.Sprint("group-", group),
	}
	return m
}

// twinOf makes another message with the same content.
func (s *stage) twinOf(original *message, role string) *message {
	twin := s.compose(role, 0)
	for name, value := range original.values {
		if name != "id" && name != "number" && !slices.Contains(s.Sweep.Twin, name) {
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

func (s *stage) render(m *message) adapters.Message {
	t := s.Message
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
func (s *stage) send(ctx context.Context, messages ...*message) error {
	batch, events := make([]adapters.Message, len(messages)), make([]history.Event, len(messages))
	s.mu.Lock()
	for i, m := range messages {
		if m.attempts++; m.attempts == 1 {
			s.messages = append(s.messages, m)
			m.seq, s.named[idKey(m.values["id"])], s.named[m.values["number"]] = int64(len(s.messages)), m, m
		}
		batch[i] = s.render(m)
		events[i] = history.Event{Op: history.Send, Phase: history.Start, Client: producerName, Msg: m.number, Attempt: m.attempts}
		start := events[i]
		start.Label, start.Group, start.Seq, start.Reason = m.values["id"], batch[i].Group, m.seq, m.role
		s.recordLocked(start)
	}
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var failure error
	for i, err := range s.producer.Send(ctx, batch) {
		if events[i].Phase = adapters.OutcomeOf(err); err != nil {
			events[i].Error, failure = err.Error(), fmt.Errorf("the broker did not take a message: %w", err)
		}
		s.record(events[i])
	}
	return failure
}

func idKey(id string) string { return strings.ToLower(strings.ReplaceAll(id, "-", "")) }

// namedIn returns the messages that a text names, each once. Call it with the lock.
func (s *stage) namedIn(text string) (found []*message) {
	for _, pattern := range []*regexp.Regexp{idPattern, numberPattern} {
		for _, token := range pattern.FindAllString(text, -1) {
			if m := s.named[idKey(token)]; m != nil && !slices.Contains(found, m) {
				found = append(found, m)
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}
