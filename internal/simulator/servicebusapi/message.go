package servicebusapi

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	// batchFormat marks a message whose data sections each hold a message.
	batchFormat = 0x80013700
	// maxBatch is the service's limit on the messages of one.
	maxBatch = 4500

	lockedUntil amqp10.Symbol = "x-opt-locked-until"

	deadLetterReason      = "DeadLetterReason"
	deadLetterDescription = "DeadLetterErrorDescription"
)

func enqueue(queue *simulator.Queue, format uint32, payload []byte) error {
	messages, err := unpack(format, payload)
	if err != nil {
		return err
	}
	sent, err := queue.Send(messages...)
	if slices.ContainsFunc(sent, func(s simulator.Sent) bool { return s.Refused }) {
		return refuse(notAllowed, "the message was refused")
	}
	return err
}

func unpack(format uint32, payload []byte) ([]simulator.Message, error) {
	encoded := [][]byte{payload}
	switch format {
	case 0:
	case batchFormat:
		envelope, err := amqp10.ParseMessage(payload)
		if err != nil {
			return nil, err
		}
		if encoded = envelope.Data; len(encoded) > maxBatch {
			return nil, refuse(overLimit, "a batch of %d messages is over the limit of %d", len(encoded), maxBatch)
		}
	default:
		return nil, unsupported(fmt.Sprintf("message format %#x", format))
	}
	messages := make([]simulator.Message, len(encoded))
	for i, b := range encoded {
		m, err := amqp10.ParseMessage(b)
		if err != nil {
			return nil, err
		}
		messages[i] = toModel(m)
		messages[i].MetaSize = len(b) - len(messages[i].Body)
	}
	return messages, nil
}

func toModel(m *amqp10.Message) simulator.Message {
	message := simulator.Message{
		Meta:  m,
		Group: m.Properties.GroupID,
		TTL:   time.Duration(valueOr(m.Header.TTL, 0)) * time.Millisecond,
	}
	if len(m.Data) == 1 {
		message.Body = m.Data[0]
	}
	if id := m.Properties.MessageID; id != nil {
		message.DeduplicationID = fmt.Sprint(id)
	}
	if due, ok := m.Annotations.Get("x-opt-scheduled-enqueue-time").(time.Time); ok {
		message.Delay = max(time.Until(due), 0)
	}
	m.Annotations = slices.DeleteFunc(m.Annotations, func(p amqp10.Pair) bool { return amqp10.Text(p.Key) == string(lockedUntil) })
	return message
}

// render adds what the broker knows to a copy of the message as it was sent.
func render(stored simulator.Stored, earlierDeliveries int) *amqp10.Message {
	var m amqp10.Message
	if sent, ok := stored.Meta.(*amqp10.Message); ok {
		m = *sent
	}
	if stored.Body != nil {
		m.Data, m.Sequences, m.Value = [][]byte{stored.Body}, nil, nil
	}
	if m.Properties.MessageID == nil {
		m.Properties.MessageID = fmt.Sprintf("%032x", stored.ID)
	}
	m.Header.DeliveryCount = uint32(max(earlierDeliveries, 0))
	annotations := amqp10.Map{
		{Key: amqp10.Symbol("x-opt-sequence-number"), Value: stored.Sequence},
		{Key: amqp10.Symbol("x-opt-enqueued-time"), Value: stored.Enqueued},
	}
	if dead := stored.Dead; dead != nil {
		annotations = append(annotations, amqp10.Pair{Key: amqp10.Symbol("x-opt-deadletter-source"), Value: dead.Source})
		m.ApplicationProperties = m.ApplicationProperties.With(amqp10.Map{
			{Key: deadLetterReason, Value: dead.Reason},
			{Key: deadLetterDescription, Value: dead.Description},
		})
	}
	m.Annotations = m.Annotations.With(annotations)
	return &m
}

// A verdict is what a receiver wants done with a locked message.
type verdict func(*simulator.Queue, simulator.Token) error

// verdictOf reads a delivery's state, and reports whether that is an outcome.
func verdictOf(state any) (verdict, bool) {
	switch state := state.(type) {
	case *amqp10.Accepted:
		return (*simulator.Queue).Ack, true
	case *amqp10.Released:
		return (*simulator.Queue).ReleaseUnseen, true
	case *amqp10.Modified:
		if state.UndeliverableHere {
			return deferral, true
		}
		return (*simulator.Queue).Release, true
	case *amqp10.Rejected:
		info := valueOr(state.Error, amqp10.Error{}).Info
		return deadLetter(info.Get(deadLetterReason), info.Get(deadLetterDescription)), true
	}
	return nil, false
}

func deferral(*simulator.Queue, simulator.Token) error { return unsupported("deferral") }

func deadLetter(reason, description any) verdict {
	return func(queue *simulator.Queue, token simulator.Token) error {
		return queue.DeadLetter(token, amqp10.Text(reason), amqp10.Text(description))
	}
}

// lockError names the lock that was lost: on a queue with sessions, messages
// have none of their own.
func lockError(queue *simulator.Queue, err error) error {
	if errors.Is(err, simulator.ErrLeaseLost) && queue.Config().Ordering == simulator.Sessions {
		return simulator.ErrSessionLost
	}
	return err
}
