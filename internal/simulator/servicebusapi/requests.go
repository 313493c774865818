package servicebusapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// maxPeek is the most messages in the reply to one peek, as on the service.
const maxPeek = 250

// serveRequest prepares the reply to a message sent to $cbs or to a queue's $management.
func (l *link) serveRequest(_ uint32, payload []byte) error {
	request, err := amqp10.ParseMessage(payload)
	if err != nil {
		return err
	}
	back := l.replyLink(request.Properties.ReplyTo)
	if back == nil {
		return refuse(notAllowed, "no link from %s can take the reply", l.address)
	}

	var (
		status      int32 = http.StatusOK
		description       = "OK"
		reply             = amqp10.Message{Properties: amqp10.Properties{CorrelationID: request.Properties.MessageID}}
		keys              = [...]string{"status-code", "status-description"}
	)
	if queueName, managed := strings.CutSuffix(l.address, managementSuffix); managed {
		keys = [...]string{"statusCode", "statusDescription"}
		switch body, err := l.session.manage(queueName, request); {
		case err != nil:
			refusal := wireError(err)
			status, description = statusOf(refusal.Condition), refusal.Description
			reply.ApplicationProperties = amqp10.Map{{Key: "errorCondition", Value: refusal.Condition}}
		case body == nil:
			status = http.StatusNoContent
		default:
			reply.Value = body
		}
	}
	reply.ApplicationProperties = append(reply.ApplicationProperties,
		amqp10.Pair{Key: keys[0], Value: status}, amqp10.Pair{Key: keys[1], Value: description})

	encoded := reply.Append(nil)
	back.replies = append(back.replies, encoded)
	l.session.buffered += len(encoded)
	l.replying = back
	return nil
}

// replyLink finds the other half of a link pair. Not every SDK gives it the
// target that its requests name.
func (l *link) replyLink(replyTo string) (found *link) {
	for _, other := range l.session.handles {
		if other.closed || !other.request.Receiver || other.address != l.address {
			continue
		}
		if target, ok := other.request.Target.(*amqp10.Target); ok && target.Address == replyTo {
			return other
		}
		found = other
	}
	return found
}

// manage carries out one operation. A nil body stands for "no content".
func (c *connection) manage(queueName string, request *amqp10.Message) (amqp10.Map, error) {
	queue, err := c.broker.Queue(queueName)
	if err != nil {
		return nil, err
	}
	arguments, _ := request.Value.(amqp10.Map)
	switch operation := amqp10.Text(request.ApplicationProperties.Get("operation")); operation {
	case "com.microsoft:renew-lock":
		return renewLocks(queue, arguments)
	case "com.microsoft:update-disposition":
		return updateDisposition(queue, arguments)
	case "com.microsoft:get-message-sessions":
		return listSessions(queue, arguments), nil
	case "com.microsoft:renew-session-lock":
		session, err := c.heldSession(queue, arguments)
		if err != nil {
			return nil, err
		}
		until, err := session.Renew()
		return amqp10.Map{{Key: "expiration", Value: until}}, err
	case "com.microsoft:peek-message":
		if arguments.Get("session-id") == nil {
			return peek(c.associatedSource(queue, request), arguments), nil
		}
		session, err := c.heldSession(queue, arguments)
		if err != nil {
			return nil, err
		}
		return peek(session, arguments), nil
	default:
		return nil, unsupported(fmt.Sprintf("the operation %.80q", operation))
	}
}

func (c *connection) findFeed(queue *simulator.Queue, matches func(*feed) bool) *feed {
	for _, s := range c.sessions {
		for _, l := range s.handles {
			if l.feed != nil && !l.closed && l.feed.queue == queue && matches(l.feed) {
				return l.feed
			}
		}
	}
	return nil
}

func (c *connection) heldSession(queue *simulator.Queue, arguments amqp10.Map) (*simulator.Session, error) {
	name := amqp10.Text(arguments.Get("session-id"))
	if f := c.findFeed(queue, func(f *feed) bool { return f.held != nil && f.held.Name() == name }); f != nil {
		return f.held, nil
	}
	return nil, simulator.ErrSessionLost
}

// associatedSource is what the link that a request names reads from: the Go
// SDK has no other way to peek at one session.
func (c *connection) associatedSource(queue *simulator.Queue, request *amqp10.Message) source {
	name := amqp10.Text(request.ApplicationProperties.Get("associated-link-name"))
	if f := c.findFeed(queue, func(f *feed) bool { return f.link.request.Name == name }); f != nil {
		return f.source
	}
	return queue
}

func eachToken(arguments amqp10.Map, do func(simulator.Token) error) error {
	tokens, _ := arguments.Get("lock-tokens").(amqp10.Array)
	if len(tokens) == 0 {
		return refuse(notAllowed, "the request has no array of lock-tokens")
	}
	for _, token := range tokens {
		id, _ := token.(amqp10.UUID)
		if err := do(simulator.Token(id)); err != nil {
			return err
		}
	}
	return nil
}

func renewLocks(queue *simulator.Queue, arguments amqp10.Map) (amqp10.Map, error) {
	var expirations amqp10.Array
	err := eachToken(arguments, func(token simulator.Token) error {
		until, err := queue.Extend(token, queue.Config().Lease)
		expirations = append(expirations, until)
		return err
	})
	return amqp10.Map{{Key: "expirations", Value: expirations}}, err
}

func updateDisposition(queue *simulator.Queue, arguments amqp10.Map) (amqp10.Map, error) {
	var apply verdict
	switch status := amqp10.Text(arguments.Get("disposition-status")); status {
	case "completed":
		apply = (*simulator.Queue).Ack
	case "abandoned":
		apply = (*simulator.Queue).Release
	case "suspended":
		apply = deadLetter(arguments.Get("deadletter-reason"), arguments.Get("deadletter-description"))
	default:
		return nil, unsupported(fmt.Sprintf("the disposition %.80q", status))
	}
	return amqp10.Map{}, eachToken(arguments, func(token simulator.Token) error {
		return lockError(queue, apply(queue, token))
	})
}

func peek(from source, arguments amqp10.Map) amqp10.Map {
	limit := int(min(max(amqp10.Integer(arguments.Get("message-count")), 1), maxPeek))
	var messages []any
	size := 0
	for _, stored := range from.Peek(amqp10.Integer(arguments.Get("from-sequence-number")), limit) {
		encoded := render(stored, stored.Deliveries).Append(nil)
		messages = append(messages, amqp10.Map{{Key: "message", Value: encoded}})
		if size += len(encoded); size > maxMessageSize {
			break
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return amqp10.Map{{Key: "messages", Value: messages}}
}

// listSessions pages through the sessions that have messages.
func listSessions(queue *simulator.Queue, arguments amqp10.Map) amqp10.Map {
	skip := max(amqp10.Integer(arguments.Get("skip")), 0)
	top := int(min(amqp10.Integer(arguments.Get("top")), maxPeek))
	var names amqp10.Array
	seen := map[string]bool{"": true}
	for page := queue.Peek(0, maxPeek); len(page) > 0 && len(names) < top; page = queue.Peek(page[len(page)-1].Sequence+1, maxPeek) {
		for _, stored := range page {
			if seen[stored.Group] || len(names) == top {
				continue
			}
			if seen[stored.Group] = true; skip > 0 {
				skip--
			} else {
				names = append(names, stored.Group)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return amqp10.Map{{Key: "sessions-ids", Value: names}}
}
