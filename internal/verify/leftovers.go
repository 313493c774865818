package verify

import (
	"context"
	"crypto/rand"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
)

// leftovers is the [rig.Reader] of what a consumer has left in its queue.
type leftovers struct {
	queue    adapters.Queue
	messages *messages
	// overdue says that the consumer was given all the time allowed.
	overdue bool
	// taken holds the bodies so far.
	taken map[string]bool
}

func (l *leftovers) Read(ctx context.Context, node adapters.Endpoint, from adapters.Source, use func(take func() (int, bool, error)) error) error {
	dial, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	consumer, err := l.queue.Consumer(dial, node, from)
	if err != nil {
		return err
	}
	defer consumer.Close()
	if err := use(func() (int, bool, error) { return l.take(ctx, consumer, from) }); err != nil {
		return err
	}
	farewell, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	return adapters.Finish(farewell, consumer)
}

func (l *leftovers) take(ctx context.Context, consumer adapters.Consumer, from adapters.Source) (n int, news bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	deliveries, err := consumer.Receive(ctx, l.queue.MaxBatch, adapters.Poll)
	for _, d := range deliveries {
		e := history.Event{Op: history.Deliver, Client: sweep.Drainer, Dead: from == adapters.DeadLetterQueue, Reason: d.DeadReason}
		if !e.Dead && l.overdue {
			e.Reason = sweep.Overdue
		}
		body := string(d.Body)
		for _, m := range l.messages.namedIn(body) {
			e.Msg, news = m.number, news || !l.taken[body]
			l.messages.journal.Record(e)
		}
		l.taken[body] = true
	}
	if len(deliveries) > 0 {
		consumer.Ack(ctx, deliveries) // One that fails only comes round again.
	}
	return len(deliveries), news, err
}

func (l *leftovers) SendSentinel(ctx context.Context, node adapters.Endpoint) (arrived func() bool, _ error) {
	sentinel := rand.Text()
	return func() bool { return l.taken[sentinel] }, sendSentinel(ctx, l.queue, node, sentinel)
}

// sendSentinel sends a text in a group of its own, which no stuck group holds back.
func sendSentinel(ctx context.Context, queue adapters.Queue, at adapters.Endpoint, text string) error {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	producer, err := queue.Producer(ctx, at)
	if err != nil {
		return err
	}
	defer producer.Close()
	sentinel := adapters.Message{ID: text, Body: []byte(text)}
	if queue.Grouped {
		sentinel.Group = text
	}
	return producer.Send(ctx, []adapters.Message{sentinel})[0]
}
